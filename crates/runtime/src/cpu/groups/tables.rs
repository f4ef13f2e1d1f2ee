//! Reduces a few groups in one pass. Each part of a row has its own table, and those are merged along the pairwise
//! tree, so results do not depend on the number of threads.

use std::ops::Range;

use rayon::prelude::*;

use super::elements::Elements;
use crate::array::OutputPart;
use crate::call::Label;
use crate::cpu::copies::{Bytes, room};
use crate::cpu::rows::Row;
use crate::cpu::stack::Stack;
use crate::cpu::store::store;
use crate::error::Error;

/// A table takes in this many elements, or this many for each group if that is more.
const LEAF_ELEMENTS: u64 = 1 << 13;
const LEAF_ELEMENTS_PER_GROUP: u64 = 16;

struct Table {
    accs: Stack,
    counts: Vec<u64>,
}

/// Of several bad keys it names the first.
///
/// # Safety
///
/// The function must give a [`Label`], and the outputs must have room for each group of each row.
pub unsafe fn in_tables(elements: &Elements, groups: u32, outputs: &[OutputPart]) -> Result<(), Error> {
    let (operator, rows) = (elements.operator, elements.rows.shape.rows());
    let reduce_row = |number| {
        let row = elements.rows.row(number);
        // SAFETY: as the caller promises.
        let mut table = unsafe { subtree(elements, &row, 0..row.length, groups) }?;
        let mut result = Bytes::new();
        let result = room(operator.info.out_size, 1, &mut result);
        for (group, &count) in table.counts.iter().enumerate() {
            // SAFETY: as the caller promises, and only this task has the row.
            unsafe {
                (elements.code.finish)(operator.fields(), table.accs.at(group), count, result);
                store(outputs, (group as u64 * rows) as isize + row.output as isize, result);
            }
        }
        Ok(())
    };
    (0..rows).into_par_iter().find_map_first(|number| reduce_row(number).err()).map_or(Ok(()), Err)
}

/// # Safety
///
/// The function must give a [`Label`], and the range must be within the row.
unsafe fn subtree(elements: &Elements, row: &Row, range: Range<u64>, groups: u32) -> Result<Table, Error> {
    let (op, len) = (elements.operator.fields(), range.end - range.start);
    if len <= LEAF_ELEMENTS.max(LEAF_ELEMENTS_PER_GROUP * u64::from(groups)) {
        // SAFETY: as the caller promises.
        return unsafe { leaf(elements, row, range, groups) };
    }
    let middle = range.start + (1 << (len - 1).ilog2());
    // SAFETY: as above.
    let half = |range| unsafe { subtree(elements, row, range, groups) };
    let (left, right) = rayon::join(|| half(range.start..middle), || half(middle..range.end));
    let (mut left, mut right) = (left?, right?);
    for (group, count) in right.counts.into_iter().enumerate().filter(|(_, count)| *count > 0) {
        left.counts[group] += count;
        // SAFETY: see `Elements`. Both tables have an accumulator for each group.
        unsafe { (elements.code.combine)(op, left.accs.at(group), right.accs.at(group)) };
    }
    Ok(left)
}

/// # Safety
///
/// As for [`subtree`].
unsafe fn leaf(elements: &Elements, row: &Row, range: Range<u64>, groups: u32) -> Result<Table, Error> {
    let Elements { operator, code, .. } = elements;
    let take_in = code.table.expect("such a call's code has the loop");
    let mut table = Table { accs: Stack::new(operator.info.acc_size), counts: vec![0; groups as usize] };
    let mut numbers = Vec::new();
    // SAFETY: as the caller promises, and see `Elements`.
    unsafe {
        (0..groups).for_each(|_| (code.identity)(operator.fields(), table.accs.push(1)));
        elements.for_each_line(row, range, |first, items, labels: &[Label]| {
            numbers.clear();
            for (position, label) in (first..).zip(labels) {
                numbers.push(label.checked(position, groups)?);
            }
            take_in(operator.fields(), items, &numbers, first, table.accs.at(0), &mut table.counts);
            Ok::<_, Error>(())
        })?;
    }
    Ok(table)
}
