//! The loops that scan one block of a row.

use std::mem::MaybeUninit;

use redop::{DeviceValue, Reduction};

use super::copies::{Bytes, room};
use crate::call::Scan;

/// At least one element. Only they need be aligned.
pub struct Block<'a> {
    pub scan: Scan,
    pub is_pairwise: bool,
    pub elements: *const u8,
    pub len: usize,
    /// Of the element that is scanned first.
    pub first_index: u64,
    /// The subtrees before it, farthest first, and their number.
    pub earlier: (*const u8, usize),
    /// Room for a result of each element. If it is null, only the total is wanted.
    pub results: *mut u8,
    /// Room for the partial result of the block alone.
    pub total: *mut u8,
    pub scratch: &'a mut Bytes,
}

/// The pointers must have the types that the function was made for.
pub type ScanLeaf = unsafe fn(op: *const u8, block: Block);

/// # Safety
///
/// As for a [`ScanLeaf`].
pub unsafe fn scan_leaf<T: DeviceValue, Op: Reduction<T>>(op: *const u8, block: Block) {
    let Block { scan: Scan { is_exclusive, is_reversed }, len, first_index, earlier: (first, count), .. } =
        block;
    // SAFETY: as the caller promises, and every position is below `len`.
    unsafe {
        let (op, results) = (&*op.cast::<Op>(), block.results.cast::<Op::Out>());
        let (start, step) = if is_reversed { (len - 1, -1) } else { (0, 1) };
        let place = |i: usize| start.wrapping_add_signed(i as isize * step);
        let lift =
            |i: usize| op.lift(*block.elements.cast::<T>().add(place(i)), first_index.wrapping_add(i as u64));
        // Stores the result of the block's first `taken` elements.
        let store = |taken: usize, acc| {
            let result = op.finish(acc, first_index.wrapping_add(taken as u64));
            results.add(place(taken - usize::from(!is_exclusive))).write_unaligned(result);
        };
        let earlier = || (0..count).rev().map(|at| first.cast::<Op::Acc>().add(at).read_unaligned());
        let before = || earlier().reduce(|nearer, subtree| op.combine(subtree, nearer));
        let stored = if results.is_null() { 0 } else { len - usize::from(is_exclusive) };
        if is_exclusive && !results.is_null() {
            store(0, before().unwrap_or_else(|| op.identity()));
        }

        let total = if block.is_pairwise {
            let room = room(len * size_of::<Op::Acc>(), align_of::<Op::Acc>(), block.scratch);
            let prefixes = std::slice::from_raw_parts_mut(room.cast::<MaybeUninit<Op::Acc>>(), len);
            prefixes.iter_mut().enumerate().for_each(|(i, prefix)| _ = prefix.write(lift(i)));
            let prefixes = std::slice::from_raw_parts_mut(room.cast::<Op::Acc>(), len);
            let total = join_pairwise(op, prefixes);
            earlier().for_each(|subtree| join_to_each(op, subtree, &mut prefixes[..stored]));
            (1..).zip(&prefixes[..stored]).for_each(|(taken, &prefix)| store(taken, prefix));
            total
        } else {
            // The block's own prefix is kept apart, so that small elements add up before they meet a large total.
            let (before, mut own) = (before(), lift(0));
            let prefix = |own| before.map_or(own, |before| op.combine(before, own));
            for taken in 1..len {
                if stored > 0 {
                    store(taken, prefix(own));
                }
                own = op.combine(own, lift(taken));
            }
            if stored == len {
                store(len, prefix(own));
            }
            own
        };
        block.total.cast::<Op::Acc>().write_unaligned(total);
    }
}

/// Replaces each partial result with the pairwise tree of those up to it, and gives the last.
fn join_pairwise<T: DeviceValue, Op: Reduction<T>>(op: &Op, prefixes: &mut [Op::Acc]) -> Op::Acc {
    let len = prefixes.len();
    for half in (0..usize::BITS).map(|level| 1 << level).take_while(|&half| half < len) {
        for subtree in prefixes.chunks_mut(2 * half).filter(|subtree| subtree.len() > half) {
            join_to_each(op, subtree[half - 1], &mut subtree[half..]);
        }
    }
    prefixes[len - 1]
}

#[inline]
fn join_to_each<T: DeviceValue, Op: Reduction<T>>(op: &Op, left: Op::Acc, prefixes: &mut [Op::Acc]) {
    prefixes.iter_mut().for_each(|prefix| *prefix = op.combine(left, *prefix));
}
