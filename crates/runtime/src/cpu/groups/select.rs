//! The greatest elements of each row, or those of some ranks.

use std::cmp::Reverse;

use rayon::prelude::*;

use super::elements::Elements;
use crate::array::{OutputPart, host_vec};
use crate::call::{Grouping, Selection};
use crate::cpu::copies::{Bytes, room};
use crate::cpu::rows::Row;
use crate::cpu::store::store;
use crate::error::Error;

/// # Safety
///
/// The function must give a `u64`, the selection must be within a row, and the outputs must have room for its results.
pub unsafe fn select(
    elements: &Elements,
    selection: Selection,
    ranks: &[u32],
    outputs: &[OutputPart],
) -> Result<(), Error> {
    (0..elements.rows.shape.rows()).into_par_iter().try_for_each(|number| {
        let row = elements.rows.row(number);
        let first = row.output as isize * selection.count() as isize;
        // SAFETY: as the caller promises, and only this task has the row.
        unsafe {
            match selection {
                Selection::Top { k, .. } => top(elements, &row, k as usize, (outputs, first)),
                Selection::Ranks { .. } => of_ranks(elements, &row, ranks, (outputs, first)),
            }
        }
    })
}

/// # Safety
///
/// As for [`select`]. The row's results start at `first`.
unsafe fn top(
    elements: &Elements,
    row: &Row,
    k: usize,
    (outputs, first): (&[OutputPart], isize),
) -> Result<(), Error> {
    // Twice as many as are wanted gather, and then the lesser half is dropped.
    let most = (2 * k).min(row.length as usize);
    let (mut best, mut floor) = (host_vec::<(Reverse<u64>, u64)>(most)?, None);
    let take_in = |first_index: u64, _, keys: &[u64]| {
        for (index, &key) in (first_index..).zip(keys) {
            if Some(key) <= floor {
                continue;
            }
            if best.len() == most {
                floor = Some(best.select_nth_unstable(k - 1).1.0.0);
                best.truncate(k);
            }
            best.push((Reverse(key), index));
        }
        Ok::<_, Error>(())
    };
    // SAFETY: as the caller promises.
    unsafe { elements.for_each_line(row, 0..row.length, take_in) }?;
    best.sort_unstable();

    let Elements { operator, code, rows, .. } = elements;
    let (leaf, mut gathered, mut scratch) =
        ((code.choose_leaf)(Grouping::Pairwise), Bytes::new(), Bytes::new());
    let acc = room(operator.info.acc_size + operator.info.out_size, 1, &mut scratch);
    let result = acc.wrapping_add(operator.info.acc_size);
    for (position, &(_, index)) in (first..).zip(&best[..k]) {
        // SAFETY: as the caller promises, and see `Elements`.
        unsafe {
            let item = rows.elements(row, index..index + 1, code.element_alignment, &mut gathered);
            leaf(operator.fields(), item, 1, index, acc);
            (code.finish)(operator.fields(), acc, 1, result);
            store(outputs, position, result);
        }
    }
    Ok(())
}

/// # Safety
///
/// As for [`top`].
unsafe fn of_ranks(
    elements: &Elements,
    row: &Row,
    ranks: &[u32],
    (outputs, first): (&[OutputPart], isize),
) -> Result<(), Error> {
    let mut all = host_vec::<u64>(row.length as usize)?;
    let keep = |_, _, keys: &[u64]| {
        all.extend_from_slice(keys);
        Ok::<_, Error>(())
    };
    // SAFETY: as the caller promises.
    unsafe { elements.for_each_line(row, 0..row.length, keep) }?;
    let mut done = 0;
    for (position, &rank) in (first..).zip(ranks) {
        let key = *all[done..].select_nth_unstable_by_key(rank as usize - done, |&key| Reverse(key)).1;
        done = rank as usize;
        // SAFETY: as above.
        unsafe { store(outputs, position, std::ptr::from_ref(&key).cast()) };
    }
    Ok(())
}
