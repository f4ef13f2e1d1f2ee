//! Dealing a scan's rows, and the blocks of long ones, out to rayon's threads.

use std::ops::Range;

use rayon::prelude::*;

use super::across::Across;
use super::elements::{Elements, Part};
use super::rows::{Progress, ScanRows};
use crate::array::{OutputPart, split_outputs};
use crate::call::{Call, Grouping, Operator, Scan, ScanRequest};
use crate::cpu::code::{Code, catching};
use crate::cpu::copies::{Bytes, Spaced, room};
use crate::cpu::scan_leaf::{Block, ScanLeaf};
use crate::cpu::stack::TASK_ELEMENTS;
use crate::error::Error;

/// A block's values stay in the first cache.
const BLOCK_BYTES: usize = 16 << 10;
/// The most elements in one, and so the longest chain of additions. It depends on no layout, and so neither do bits.
const MAX_BLOCK: u64 = 512;
/// Rows that may share lines of the cache take turns, this many together.
const BAND: u64 = 32;

/// Every method relies on what [`scan`] is promised.
struct Scanner<'a> {
    operator: &'a Operator<'a>,
    code: &'a Code,
    leaf: ScanLeaf,
    scan: Scan,
    is_pairwise: bool,
    elements: &'a Elements<'a>,
    /// Set if all the rows go side by side.
    across: Option<Across<'a>>,
    rows: ScanRows<'a>,
    /// In elements: a power of two.
    block: u64,
}

#[derive(Default)]
struct Scratch {
    items: Bytes,
    results: Bytes,
    of_leaf: Bytes,
}

/// # Safety
///
/// As for [`run`](crate::cpu::run), and the leaf must be of the operator's type.
pub unsafe fn scan(
    (operator, code, leaf): (&Operator, &Code, ScanLeaf),
    call: &Call,
    request: ScanRequest,
    outputs: &[OutputPart],
) -> Result<(), Error> {
    let (info, (last, prefixes)) = (&operator.info, split_outputs(outputs));
    let elements = &Elements::new(call, prefixes, code.element_alignment);
    let scanner = Scanner {
        operator,
        code,
        leaf,
        scan: request.scan,
        is_pairwise: call.grouping() == Grouping::Pairwise,
        elements,
        // SAFETY: as the caller promises.
        across: unsafe { Across::new((operator, code), call, request.scan, elements) },
        // SAFETY: as above.
        rows: unsafe { ScanRows::new(call, request, last) }?,
        block: MAX_BLOCK.min(1 << (BLOCK_BYTES / operator.largest_value()).max(2).ilog2()),
    };
    catching(info, &mut || scanner.all(call.inputs[0].layout.len() as u64))
}

impl Scanner<'_> {
    fn all(&self, len: u64) {
        self.rows
            .outside()
            .into_iter()
            .filter(|range| !range.is_empty())
            .for_each(|range| self.fill_with_none(range));
        let band = match &self.across {
            Some(across) => across.width,
            None if self.elements.may_interleave() => BAND,
            None => 1,
        };
        let count = self.rows.count;
        let each = (TASK_ELEMENTS / (len / count.max(1)).max(1)).max(1).next_multiple_of(band);
        // A row that has more than one thread's share is worth a second read.
        let share = (len / rayon::current_num_threads() as u64).max(TASK_ELEMENTS);
        (0..count.div_ceil(each)).into_par_iter().for_each_init(Scratch::default, |scratch, task| {
            let (mut row, end) = (task * each, count.min((task + 1) * each));
            while row < end {
                let first = self.rows.start(row);
                let is_short = |&next: &u64| self.rows.start(next + 1) - first <= self.block;
                let short = if self.across.is_some() { 0 } else { (row..end).take_while(is_short).count() };
                let rows = row..end.min(row + if short > 0 { short as u64 } else { band });
                row = rows.end;
                if short > 0 { self.short_rows(rows, scratch) } else { self.long_rows(rows, share, scratch) }
            }
        });
    }

    fn fill_with_none(&self, range: Range<u64>) {
        let (op, info) = (self.operator.fields(), &self.operator.info);
        let (mut acc, mut result) = (Bytes::new(), Bytes::new());
        let (acc, result) = (room(info.acc_size, 1, &mut acc), room(info.out_size, 1, &mut result));
        // SAFETY: each has room for its value, and the range is in no row.
        unsafe {
            (self.code.identity)(op, acc);
            (self.code.finish)(op, acc, 0, result);
            self.elements.store(&Part::Along(range), Spaced { first: result, pitch: 0 });
        }
    }

    /// Rows that are no longer than a block in all.
    fn short_rows(&self, rows: Range<u64>, scratch: &mut Scratch) {
        let all = self.rows.start(rows.start)..self.rows.start(rows.end);
        let mut row = Progress::new(1, self.operator.info.acc_size);
        self.with_range(all.clone(), true, scratch, |items, results, scratch| {
            for number in rows {
                self.rows.begin(number, &mut row);
                let (info, skipped) = (&self.operator.info, (row.range.start - all.start) as usize);
                let own = (
                    items.wrapping_add(skipped * info.input_size),
                    results.wrapping_add(skipped * info.out_size),
                );
                if !row.range.is_empty() {
                    let len = row.length();
                    self.scan_block(&mut row, 0..len, own, scratch);
                }
                self.end(number, &mut row, scratch);
            }
        });
    }

    /// The rows at their starts: each by itself, or with all the next ones that can go beside it.
    fn begin(&self, numbers: Range<u64>) -> Vec<Progress> {
        let (mut all, mut first) = (Vec::new(), numbers.start);
        while first < numbers.end {
            let line_end =
                self.across.as_ref().map_or(first + 1, |across| (first + 1).next_multiple_of(across.line));
            let index = self.rows.first_index(first);
            let beside =
                (first..numbers.end.min(line_end)).take_while(|&row| self.rows.first_index(row) == index);
            let mut rows = Progress::new(beside.count(), self.operator.info.acc_size);
            self.rows.begin(first, &mut rows);
            first += rows.width as u64;
            all.push(rows);
        }
        all
    }

    /// If they have more than `share` elements, threads first add up a span each, and then scan it.
    fn long_rows(&self, numbers: Range<u64>, share: u64, scratch: &mut Scratch) {
        let mut rows = self.begin(numbers.clone());
        let longest = rows.iter().map(Progress::length).max().unwrap_or(0);
        let is_shared = self.rows.start(numbers.end) - self.rows.start(numbers.start) > share;
        let spans = if is_shared { longest.div_ceil(TASK_ELEMENTS) } else { 0 };
        let span = |number: u64| number * TASK_ELEMENTS..(number + 1) * TASK_ELEMENTS;
        if spans > 1 {
            let total = |scratch: &mut Scratch, number| {
                let mut alone = rows.clone();
                alone.iter_mut().for_each(|row| row.earlier.len = 0);
                self.span(&mut alone, span(number), false, scratch);
                alone
            };
            let totals: Vec<_> = (0..spans).into_par_iter().map_init(Scratch::default, total).collect();
            let mut starts = Vec::new();
            for (number, totals) in (0..).zip(totals) {
                starts.push(rows.clone());
                for (row, total) in rows.iter_mut().zip(totals) {
                    row.earlier.append(&total.earlier);
                    if span(number).end <= row.length() {
                        self.join(row, number.trailing_ones());
                    }
                }
            }
            starts.into_par_iter().enumerate().for_each_init(
                Scratch::default,
                |scratch, (number, mut rows)| {
                    self.span(&mut rows, span(number as u64), true, scratch);
                },
            );
        } else {
            self.span(&mut rows, 0..longest, true, scratch);
        }
        let mut number = numbers.start;
        for row in &mut rows {
            self.end(number, row, &mut scratch.of_leaf);
            number += row.width as u64;
        }
    }

    /// Takes in the elements whose places in their rows are in `span`, a block of each row in turn.
    fn span(&self, rows: &mut [Progress], span: Range<u64>, stores: bool, scratch: &mut Scratch) {
        for (number, first) in (0u64..).zip(span.step_by(self.block as usize)) {
            for row in rows.iter_mut().filter(|row| first < row.length()) {
                let Range { start, end } = row.range;
                let last = (first + self.block).min(end - start);
                if let Some(across) = &self.across {
                    // SAFETY: `begin` keeps rows within a line, and only this thread has this span of them.
                    unsafe { across.scan_block(row, first..last, stores, &mut scratch.items) };
                } else {
                    let range = if self.scan.is_reversed {
                        end - last..end - first
                    } else {
                        start + first..start + last
                    };
                    self.with_range(range, stores, scratch, |items, results, scratch| {
                        self.scan_block(row, first..last, (items, results), scratch);
                    });
                }
                if last - first == self.block {
                    self.join(row, number.trailing_ones());
                }
            }
        }
    }

    /// Gives `scan` a range's items and, if it `stores`, room for their results.
    fn with_range(
        &self,
        range: Range<u64>,
        stores: bool,
        scratch: &mut Scratch,
        scan: impl FnOnce(*const u8, *mut u8, &mut Bytes),
    ) {
        let (part, bytes) = (Part::Along(range), self.operator.info.out_size);
        let results = room(part.len() * bytes, 1, &mut scratch.results);
        // SAFETY: the range is in this thread's rows, and is read before it is written.
        unsafe {
            let items = self.elements.items(&part, &mut scratch.items);
            scan(items, if stores { results } else { std::ptr::null_mut() }, &mut scratch.of_leaf);
            if stores {
                self.elements.store(&part, Spaced { first: results, pitch: bytes as isize });
            }
        }
    }

    /// Scans the elements that have these places in the row, and pushes their total.
    fn scan_block(
        &self,
        row: &mut Progress,
        places: Range<u64>,
        (elements, results): (*const u8, *mut u8),
        scratch: &mut Bytes,
    ) {
        let total = row.earlier.push(1);
        let block = Block {
            scan: self.scan,
            is_pairwise: self.is_pairwise,
            elements,
            len: (places.end - places.start) as usize,
            first_index: row.first_index.wrapping_add(places.start),
            earlier: (row.earlier.at(0), row.earlier.len - 1),
            results,
            total,
            scratch,
        };
        // SAFETY: each pointer has that many values of the operator's types.
        unsafe { (self.leaf)(self.operator.fields(), block) }
    }

    /// Joins the top of the row's stack to the entry below it, so many times.
    fn join(&self, Progress { earlier: stack, width, .. }: &mut Progress, times: u32) {
        let (op, first) = (self.operator.fields(), stack.len - 1 - times as usize);
        match &self.across {
            Some(across) => across.join_from(first, stack, *width),
            // SAFETY: both are accumulators.
            None => stack.join_from(first, |left, right| unsafe { (self.code.combine)(op, left, right) }),
        }
    }

    /// Stores the last carries of scanned rows, if they are wanted. `number` is the first's.
    fn end(&self, number: u64, row: &mut Progress, scratch: &mut Bytes) {
        if !self.rows.wants_last() {
            return;
        }
        let count = row.first_index.wrapping_add(row.length());
        // SAFETY: the stack holds accumulators, and this thread has the rows. Those side by side are not empty.
        unsafe {
            match row.earlier.len {
                0 => (self.code.identity)(self.operator.fields(), row.earlier.push(1)),
                len => self.join(row, len as u32 - 1),
            }
            for place in 0..row.width {
                let acc = row.earlier.at(0).add(place * self.operator.info.acc_size);
                self.rows.store_last(number + place as u64, acc, count, scratch);
            }
        }
    }
}
