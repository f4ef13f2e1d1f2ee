//! The loops over a few thousand consecutive elements, written so that they vectorise.

use std::mem::MaybeUninit;

use redop::{DeviceValue, Reduction};

use super::tree::{PACK, of_level, of_pack};
use crate::call::Grouping;

/// The elements in a pack, or the accumulators that run side by side.
const WIDTH: usize = 64;

/// Writes to `acc`, which need not be aligned, the partial result of `len` elements. There is at least one, and
/// `first` is its index. The pointers must have the types that the function was chosen for.
pub type Leaf = unsafe fn(op: *const u8, elements: *const u8, len: usize, first: u64, acc: *mut u8);

pub fn choose<T: DeviceValue, Op: Reduction<T>>(grouping: Grouping) -> Leaf {
    // The constants keep loops that an operator cannot use from being compiled.
    if const { Op::__HAS_FOLD } && grouping != Grouping::Pairwise {
        for_this_processor::<T, Op, FOLDING>()
    } else if const { !Op::__HAS_FOLD && Op::COMMUTATIVE && size_of::<Op::Acc>() <= 32 }
        && grouping == Grouping::Any
    {
        for_this_processor::<T, Op, IN_LANES>()
    } else {
        for_this_processor::<T, Op, PAIRWISE>()
    }
}

fn for_this_processor<T: DeviceValue, Op: Reduction<T>, const LOOP: u8>() -> Leaf {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma") {
        #[target_feature(enable = "avx2,fma")]
        unsafe fn with_avx2<T: DeviceValue, Op: Reduction<T>, const LOOP: u8>(
            op: *const u8,
            elements: *const u8,
            len: usize,
            first: u64,
            acc: *mut u8,
        ) {
            // SAFETY: as the caller promises.
            unsafe { reduce::<T, Op, LOOP>(op, elements, len, first, acc) }
        }
        return with_avx2::<T, Op, LOOP>;
    }
    reduce::<T, Op, LOOP>
}

const FOLDING: u8 = 0;
const IN_LANES: u8 = 1;
const PAIRWISE: u8 = 2;

/// # Safety
///
/// As for a [`Leaf`].
#[inline(always)]
unsafe fn reduce<T: DeviceValue, Op: Reduction<T>, const LOOP: u8>(
    op: *const u8,
    elements: *const u8,
    len: usize,
    first: u64,
    acc: *mut u8,
) {
    // SAFETY: as the caller promises.
    let (op, elements) =
        unsafe { (&*op.cast::<Op>(), std::slice::from_raw_parts(elements.cast::<T>(), len)) };
    let result = match LOOP {
        FOLDING => folding(op, elements, first),
        IN_LANES => in_lanes(op, elements, first),
        _ => pairwise(op, elements, first),
    };
    // SAFETY: as above.
    unsafe { acc.cast::<Op::Acc>().write_unaligned(result) };
}

#[inline(always)]
fn one_by_one<T: DeviceValue, Op: Reduction<T>>(
    op: &Op,
    mut acc: Op::Acc,
    elements: &[T],
    first: u64,
) -> Op::Acc {
    for (index, &element) in (first..).zip(elements) {
        acc = op.combine(acc, op.lift(element, index));
    }
    acc
}

#[inline(always)]
fn folding<T: DeviceValue, Op: Reduction<T>>(op: &Op, elements: &[T], first: u64) -> Op::Acc {
    let (packs, rest) = elements.as_chunks::<WIDTH>();
    let mut acc = op.identity();
    for (number, pack) in packs.iter().enumerate() {
        op.fold(&mut acc, *pack, first + (number * WIDTH) as u64);
    }
    let mut index = first + (packs.len() * WIDTH) as u64;
    let (short_packs, rest) = rest.as_chunks::<8>();
    for pack in short_packs {
        op.fold(&mut acc, *pack, index);
        index += 8;
    }
    one_by_one(op, acc, rest, index)
}

#[inline(always)]
fn in_lanes<T: DeviceValue, Op: Reduction<T>>(op: &Op, elements: &[T], first: u64) -> Op::Acc {
    let (packs, rest) = elements.as_chunks::<WIDTH>();
    let acc = one_by_one(op, op.identity(), rest, first + (packs.len() * WIDTH) as u64);
    if packs.is_empty() {
        return acc;
    }
    let mut lanes = [op.identity(); WIDTH];
    for (number, pack) in packs.iter().enumerate() {
        for lane in 0..WIDTH {
            lanes[lane] =
                op.combine(lanes[lane], op.lift(pack[lane], first + (number * WIDTH + lane) as u64));
        }
    }
    // By halves, since one after another would take longer than a short row's elements.
    let mut half = WIDTH / 2;
    while half > 0 {
        for lane in 0..half {
            lanes[lane] = op.combine(lanes[lane], lanes[half + lane]);
        }
        half /= 2;
    }
    op.combine(acc, lanes[0])
}

#[inline(always)]
fn pairwise<T: DeviceValue, Op: Reduction<T>>(op: &Op, elements: &[T], first: u64) -> Op::Acc {
    if let [only] = elements {
        return op.lift(*only, first);
    }
    // A level of large accumulators would overflow the stack.
    if const { size_of::<Op::Acc>() > 64 } || elements.len() > BLOCK {
        let (left, right) = elements.split_at(1 << (elements.len() - 1).ilog2());
        let leaf = for_this_processor::<T, Op, PAIRWISE>();
        let subtree = |part: &[T], first| {
            let mut acc = MaybeUninit::<Op::Acc>::uninit();
            // SAFETY: the leaf was chosen for these types, and writes `acc`.
            unsafe {
                leaf(
                    std::ptr::from_ref(op).cast(),
                    part.as_ptr().cast(),
                    part.len(),
                    first,
                    acc.as_mut_ptr().cast(),
                );
                acc.assume_init()
            }
        };
        return op.combine(subtree(left, first), subtree(right, first + left.len() as u64));
    }
    by_levels(op, elements, first)
}

/// The most elements whose tree is built without recursion.
const BLOCK: usize = 1024;

/// Each pack's subtree is built in registers. Their totals are the level from which the rest is built.
#[inline(always)]
fn by_levels<T: DeviceValue, Op: Reduction<T>>(op: &Op, elements: &[T], first: u64) -> Op::Acc {
    let mut totals = [const { MaybeUninit::uninit() }; BLOCK / PACK];
    let totals = &mut totals[..elements.len().div_ceil(PACK)];
    let (packs, rest) = elements.as_chunks::<PACK>();
    for (number, (total, pack)) in totals.iter_mut().zip(packs).enumerate() {
        total.write(of_pack(op, *pack, first + (number * PACK) as u64));
    }
    if let Some(total) = totals.get_mut(packs.len()) {
        let mut lifted = [Op::Acc::ZERO; PACK];
        for i in 0..rest.len() {
            lifted[i] = op.lift(rest[i], first + (packs.len() * PACK + i) as u64);
        }
        total.write(of_level(op, &mut lifted[..rest.len()]));
    }
    // SAFETY: there is a total for each pack, and one for any rest. All have been written.
    of_level(op, unsafe { std::slice::from_raw_parts_mut(totals.as_mut_ptr().cast(), totals.len()) })
}
