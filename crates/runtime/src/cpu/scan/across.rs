//! Scans one block of many neighbouring rows side by side. That suits columns, and rows too short to repay a leaf
//! each. It groups elements as a [`ScanLeaf`](crate::cpu::scan_leaf::ScanLeaf) does, so the bits are the same.

use std::ops::Range;

use super::elements::{Elements, Part};
use super::rows::Progress;
use crate::call::{Call, Grouping, Operator, Scan};
use crate::cpu::code::Code;
use crate::cpu::copies::{Bytes, Spaced, room};
use crate::cpu::side_by_side::{SideBySide, Step};
use crate::cpu::stack::Stack;

/// The fewest rows that repay a step.
const LEAST_WIDTH: u64 = 24;
/// Rows are shared among threads, but no more thinly than this.
const NARROW: u64 = 128;
/// The fewest elements that repay setting their rows up.
const LEAST_ELEMENTS: u64 = 512;
/// The most bytes in one value of each row. A few such sets stay in the first cache.
const STEP_BYTES: usize = 4 << 10;

/// Each entry of a stack that it is given has a partial result for every row.
pub struct Across<'a> {
    operator: &'a Operator<'a>,
    elements: &'a Elements<'a>,
    take: SideBySide,
    scan: Scan,
    is_pairwise: bool,
    /// Rows are evenly spaced within each *line* of this many.
    pub line: u64,
    /// The most rows that go side by side.
    pub width: u64,
}

impl<'a> Across<'a> {
    /// None if the rows are better scanned one at a time.
    ///
    /// # Safety
    ///
    /// As for [`run`](crate::cpu::run), of whose call these must be the elements.
    pub unsafe fn new(
        (operator, code): (&'a Operator<'a>, &Code),
        call: &Call,
        scan: Scan,
        elements: &'a Elements<'a>,
    ) -> Option<Self> {
        let choose = code.side_by_side?;
        let line = elements.neighbouring_rows().filter(|_| call.offsets().is_none())?;
        let each_thread = (call.output_count / rayon::current_num_threads() as u64).max(NARROW);
        (line >= LEAST_WIDTH && line * call.length >= LEAST_ELEMENTS).then(|| Self {
            operator,
            elements,
            take: choose(),
            scan,
            is_pairwise: call.grouping() == Grouping::Pairwise,
            line,
            width: line.min((STEP_BYTES / operator.largest_value()).max(1) as u64).min(each_thread),
        })
    }

    /// Takes in the elements that have these places in the rows, and pushes their totals.
    ///
    /// # Safety
    ///
    /// The rows must be in one line, have those places, and be this thread's.
    pub unsafe fn scan_block(
        &self,
        rows: &mut Progress,
        places: Range<u64>,
        stores: bool,
        scratch: &mut Bytes,
    ) {
        // Each result is all of these joined. The block's own come after those of the earlier blocks.
        let (mut terms, width) = (rows.earlier.clone(), rows.width);
        if !self.is_pairwise {
            self.join_from(0, &mut terms, width);
        }
        let first_own = terms.len;
        for (taken, place) in (0u64..).zip(places) {
            let position =
                if self.scan.is_reversed { rows.range.end - 1 - place } else { rows.range.start + place };
            let (part, index) = (Part::Across(position, width), rows.first_index.wrapping_add(place));
            // SAFETY: as the caller promises. The elements are lifted before their results can replace them.
            unsafe {
                self.take(Step::Lift(self.elements.items(&part, scratch), index), terms.push(1), width);
                if stores && self.scan.is_exclusive {
                    self.store(terms.len - 1, &mut terms, index, &part, scratch);
                }
                let joins = if self.is_pairwise { taken.trailing_ones() } else { (taken > 0).into() };
                self.join_from(terms.len - 1 - joins as usize, &mut terms, width);
                if stores && !self.scan.is_exclusive {
                    self.store(terms.len, &mut terms, index.wrapping_add(1), &part, scratch);
                }
            }
        }
        self.join_from(first_own, &mut terms, width);
        // SAFETY: the entries of both stacks have one size.
        unsafe { rows.earlier.push(1).copy_from_nonoverlapping(terms.at(first_own), terms.acc_bytes) };
    }

    /// [`Stack::join_from`], for `width` rows.
    pub fn join_from(&self, first: usize, stack: &mut Stack, width: usize) {
        assert_eq!(stack.acc_bytes, width * self.operator.info.acc_size);
        // SAFETY: both entries have an accumulator for each row.
        stack.join_from(first, |left, right| unsafe { self.take(Step::Combine(right), left, width) });
    }

    /// Stores the results of the first `entries` of `terms`, which come from `count` elements of each row.
    ///
    /// # Safety
    ///
    /// `part` must lie across the rows of `terms`, and be this thread's.
    unsafe fn store(&self, entries: usize, terms: &mut Stack, count: u64, part: &Part, scratch: &mut Bytes) {
        let (top, width, bytes) = (terms.len, part.len(), self.operator.info.out_size);
        let (copies, results) = (terms.push(entries.max(1)), room(width * bytes, 1, scratch));
        // SAFETY: as the caller promises, and there is room for the copies and the results.
        unsafe {
            match entries {
                0 => self.take(Step::Identity, copies, width),
                _ => copies.copy_from_nonoverlapping(terms.at(0), entries * terms.acc_bytes),
            }
            self.join_from(top, terms, width);
            self.take(Step::Finish(results, count), terms.at(top), width);
            self.elements.store(part, Spaced { first: results, pitch: bytes as isize });
        }
        terms.len = top;
    }

    /// # Safety
    ///
    /// As for a [`SideBySide`].
    unsafe fn take(&self, step: Step, accs: *mut u8, width: usize) {
        // SAFETY: as the caller promises.
        unsafe { (self.take)(self.operator.fields(), step, accs, width) }
    }
}
