//! The loops that take one step in each of many rows, written so that they vectorise across the rows.

use std::mem::MaybeUninit;

use redop::{DeviceValue, Reduction};

use super::tree::{PACK, of_pack};

/// The elements of each row that one step takes in.
pub const HEIGHT: usize = PACK;

/// Each pointer is to one value for each row. Elements are aligned, and nothing else need be.
#[derive(Clone, Copy)]
pub enum Step {
    Identity,
    /// Makes the partial results of the elements at this index.
    Lift(*const u8, u64),
    /// Makes those of consecutive elements from this index on, along the pairwise tree.
    Tree([*const u8; HEIGHT], u64),
    /// Takes them in with the operator's own `fold`.
    Fold([*const u8; HEIGHT], u64),
    /// Joins these partial results on, from the right.
    Combine(*const u8),
    /// Writes the results here, of so many elements each.
    Finish(*mut u8, u64),
}

/// Takes a step in the partial results of `rows` rows. The pointers must have the types that the function was chosen
/// for, and none may overlap `accs`.
pub type SideBySide = unsafe fn(op: *const u8, step: Step, accs: *mut u8, rows: usize);

/// Larger values gain nothing from this, and it is a good part of what a user's crate compiles for an operator.
pub const fn chooser<T: DeviceValue, Op: Reduction<T>>() -> Option<fn() -> SideBySide> {
    if const { size_of::<T>() <= 16 && size_of::<Op::Acc>() <= 64 } { Some(choose::<T, Op>) } else { None }
}

fn choose<T: DeviceValue, Op: Reduction<T>>() -> SideBySide {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma") {
        #[target_feature(enable = "avx2,fma")]
        unsafe fn with_avx2<T: DeviceValue, Op: Reduction<T>>(
            op: *const u8,
            step: Step,
            accs: *mut u8,
            rows: usize,
        ) {
            // SAFETY: as the caller promises.
            unsafe { erased::<T, Op>(op, step, accs, rows) }
        }
        return with_avx2::<T, Op>;
    }
    erased::<T, Op>
}

#[repr(C, packed)]
struct Unaligned<T>(MaybeUninit<T>);

/// # Safety
///
/// As for a [`SideBySide`].
#[inline(always)]
unsafe fn erased<T: DeviceValue, Op: Reduction<T>>(op: *const u8, step: Step, accs: *mut u8, rows: usize) {
    // SAFETY: as the caller promises.
    unsafe { take::<T, Op>(&*op.cast(), step, std::slice::from_raw_parts_mut(accs.cast(), rows)) }
}

/// # Safety
///
/// As for a [`SideBySide`]. `accs` must hold values, unless the step makes them.
#[inline(always)]
unsafe fn take<T: DeviceValue, Op: Reduction<T>>(op: &Op, step: Step, accs: &mut [Unaligned<Op::Acc>]) {
    // SAFETY: as the caller promises.
    unsafe {
        let element = |elements: *const u8, row: usize| elements.cast::<T>().add(row).read();
        let pack = |elements: &[*const u8; HEIGHT], row| {
            let mut pack = [T::ZERO; HEIGHT];
            for i in 0..HEIGHT {
                pack[i] = element(elements[i], row);
            }
            pack
        };
        let rows = accs.iter_mut().enumerate();
        match step {
            Step::Identity => accs.iter_mut().for_each(|acc| acc.0 = MaybeUninit::new(op.identity())),
            Step::Lift(elements, index) => {
                for (row, acc) in rows {
                    acc.0 = MaybeUninit::new(op.lift(element(elements, row), index));
                }
            }
            Step::Tree(elements, first) => {
                for (row, acc) in rows {
                    acc.0 = MaybeUninit::new(of_pack(op, pack(&elements, row), first));
                }
            }
            Step::Fold(elements, first) if const { Op::__HAS_FOLD } => {
                for (row, acc) in rows {
                    let mut so_far = acc.0.assume_init();
                    op.fold(&mut so_far, pack(&elements, row), first);
                    acc.0 = MaybeUninit::new(so_far);
                }
            }
            Step::Fold(..) => unreachable!("the operator has no `fold` of its own"),
            Step::Combine(right) => {
                for (row, acc) in rows {
                    let right = right.cast::<Op::Acc>().add(row).read_unaligned();
                    acc.0 = MaybeUninit::new(op.combine(acc.0.assume_init(), right));
                }
            }
            Step::Finish(results, count) => {
                for (row, acc) in rows {
                    results.cast::<Op::Out>().add(row).write_unaligned(op.finish(acc.0.assume_init(), count));
                }
            }
        }
    }
}
