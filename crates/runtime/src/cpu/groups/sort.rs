//! The two calls that a sort is made of.

use std::convert::Infallible;
use std::ops::Range;

use rayon::prelude::*;

use super::elements::Elements;
use crate::array::OutputPart;
use crate::call::Label;
use crate::cpu::copies::{Bytes, Spaced, copy_spaced, room};
use crate::cpu::store::store_many;
use crate::error::Error;

const DIGITS: usize = 256;

/// Stores each element's label. Of several bad keys it names the first.
///
/// # Safety
///
/// The function must give a [`Label`], and the outputs must have room for a `u32` of each element.
pub unsafe fn label(elements: &Elements, groups: u32, outputs: &[OutputPart]) -> Result<(), Error> {
    let row = elements.rows.row(0);
    let label_line = |first: u64, _, labels: &[Label]| {
        let numbers = (first..).zip(labels).map(|(position, label)| label.checked(position, groups));
        let numbers = numbers.collect::<Result<Vec<u32>, Error>>()?;
        // SAFETY: as the caller promises, and only this task has these elements.
        unsafe {
            store_many(
                outputs,
                first as isize,
                1,
                Spaced { first: numbers.as_ptr().cast(), pitch: 4 },
                numbers.len(),
            )
        };
        Ok(())
    };
    // SAFETY: as the caller promises.
    let of_task = |range| unsafe { elements.for_each_line(&row, range, label_line) }.err();
    Elements::tasks(&row).into_par_iter().find_map_first(of_task).map_or(Ok(()), Err)
}

/// Each task counts its digits. It then sorts its items in memory of its own, and stores each digit's together.
///
/// # Safety
///
/// The function must give a `u8`, always the same for an item, and the outputs must have room for `kept` items.
pub unsafe fn partition(elements: &Elements, kept: usize, outputs: &[OutputPart]) {
    let (row, bytes) = (elements.rows.row(0), elements.operator.info.input_size);
    let for_each_item = |range: &Range<u64>, visit: &mut dyn FnMut(*const u8, &[u8])| {
        // SAFETY: as the caller promises.
        let Ok(()) = unsafe {
            elements.for_each_line(&row, range.clone(), |_, items, digits| {
                visit(items, digits);
                Ok::<_, Infallible>(())
            })
        };
    };
    let count = |range: &Range<u64>| {
        let mut counts = [0; DIGITS];
        for_each_item(range, &mut |_, digits| {
            digits.iter().for_each(|&digit| counts[usize::from(digit)] += 1)
        });
        counts
    };
    let tasks = Elements::tasks(&row);
    let counts: Vec<[usize; DIGITS]> = tasks.par_iter().map(count).collect();

    let (mut starts, mut next) = (counts.clone(), 0);
    for digit in 0..DIGITS {
        for of_task in &mut starts {
            next += std::mem::replace(&mut of_task[digit], next);
        }
    }
    (tasks, counts, starts).into_par_iter().for_each_init(Bytes::new, |scratch, (range, counts, starts)| {
        let sorted = room((range.end - range.start) as usize * bytes, 1, scratch);
        let mut places = [sorted; DIGITS];
        for digit in 1..DIGITS {
            places[digit] = places[digit - 1].wrapping_add(counts[digit - 1] * bytes);
        }
        let (firsts, pitch) = (places, bytes as isize);
        for_each_item(&range, &mut |items, digits| {
            for (at, &digit) in digits.iter().enumerate() {
                let place = &mut places[usize::from(digit)];
                // SAFETY: the line has this item, and the digit's count has left room for it.
                unsafe {
                    copy_spaced(
                        Spaced { first: items.add(at * bytes), pitch: 0 },
                        Spaced { first: *place, pitch },
                        bytes,
                        1,
                    )
                };
                *place = place.wrapping_add(bytes);
            }
        });
        for digit in (0..DIGITS).filter(|&digit| starts[digit] < kept) {
            let (items, count) = (
                Spaced { first: firsts[digit].cast_const(), pitch },
                counts[digit].min(kept - starts[digit]),
            );
            // SAFETY: as the caller promises, and the counts keep the tasks' places apart.
            unsafe { store_many(outputs, starts[digit] as isize, 1, items, count) };
        }
    });
}
