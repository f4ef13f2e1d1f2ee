//! The loop that takes labelled elements into a table of their groups.

use redop::{DeviceValue, Reduction};

/// Takes in an element for each label, the first of which has index `first`. There is an accumulator and a count for
/// each group, and any other label is skipped. The pointers must have the types that the function was made for, and
/// the elements be aligned.
pub type TableLeaf = unsafe fn(
    op: *const u8,
    elements: *const u8,
    labels: &[u32],
    first: u64,
    accs: *mut u8,
    counts: &mut [u64],
);

/// # Safety
///
/// As for a [`TableLeaf`].
pub unsafe fn table_leaf<T: DeviceValue, Op: Reduction<T>>(
    op: *const u8,
    elements: *const u8,
    labels: &[u32],
    first: u64,
    accs: *mut u8,
    counts: &mut [u64],
) {
    // SAFETY: as the caller promises.
    let (op, elements) =
        unsafe { (&*op.cast::<Op>(), std::slice::from_raw_parts(elements.cast::<T>(), labels.len())) };
    for ((index, &element), &label) in (first..).zip(elements).zip(labels) {
        let Some(count) = counts.get_mut(label as usize) else { continue };
        *count += 1;
        // SAFETY: a group that has a count has an accumulator.
        unsafe {
            let acc = accs.cast::<Op::Acc>().add(label as usize);
            acc.write_unaligned(op.combine(acc.read_unaligned(), op.lift(element, index)));
        }
    }
}
