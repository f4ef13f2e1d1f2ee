//! Reduces rows one at a time, in leaves of consecutive elements.

use std::mem::MaybeUninit;
use std::ops::Range;

use super::code::Code;
use super::copies::Bytes;
use super::leaf::Leaf;
use super::rows::{Row, Rows};
use super::stack::{Stack, TASK_ELEMENTS};
use super::store::store;
use crate::array::OutputPart;
use crate::call::{Call, Operator, reads_indices};

/// The elements that are gathered, and reduced, at once.
const LEAF_BYTES: usize = 16 << 10;
/// Interleaved rows are read this many at a time, in shorter leaves, so that they share cache lines.
const BAND: u64 = 16;

/// # Safety
///
/// As for [`run`](super::run), of whose call these must be the rows.
pub unsafe fn reduce_along(
    operator: &Operator,
    code: &Code,
    call: &Call,
    rows: &Rows,
    outputs: &[OutputPart],
) {
    let band = if rows.interleave(BAND) { BAND } else { 1 };
    let fitting = (LEAF_BYTES / operator.info.input_size / band.min(4) as usize).max(1);
    // A leaf's indices are consecutive.
    let leaf_len = if rows.gathers() && reads_indices(call.operator) { 1 } else { 1 << fitting.ilog2() };
    let job =
        Job { operator, code, leaf: (code.choose_leaf)(call.grouping()), rows, outputs, leaf_len, band };
    job.in_parallel(0..call.output_count);
}

/// Its parts are as [`reduce_along`] requires, which is why calling the code on them is sound.
struct Job<'a> {
    operator: &'a Operator<'a>,
    code: &'a Code,
    leaf: Leaf,
    rows: &'a Rows<'a>,
    outputs: &'a [OutputPart<'a>],
    leaf_len: u64,
    band: u64,
}

impl Job<'_> {
    fn in_parallel(&self, rows: Range<u64>) {
        let count = rows.end - rows.start;
        if count <= self.band || count + self.rows.elements_in(&rows) <= TASK_ELEMENTS {
            return self.reduce_rows(rows);
        }
        let middle = rows.start + (count / 2).next_multiple_of(self.band);
        rayon::join(|| self.in_parallel(rows.start..middle), || self.in_parallel(middle..rows.end));
    }

    fn reduce_rows(&self, rows: Range<u64>) {
        let (op, info) = (self.operator.fields(), &self.operator.info);
        let mut band = Vec::new();
        let mut stack = Stack::new(info.acc_size);
        let mut gathered = Bytes::new();
        let mut result: Bytes = vec![MaybeUninit::uninit(); info.out_size];
        for first in rows.clone().step_by(self.band as usize) {
            band.clear();
            band.extend((first..rows.end.min(first + self.band)).map(|number| self.rows.row(number)));
            stack.len = 0;
            let length = band[0].length;
            if length > 0 {
                self.subtree(&band, 0..length, &mut stack, &mut gathered);
            }
            for (position, row) in band.iter().enumerate() {
                // SAFETY: see `Job`. Only this task has the row.
                unsafe {
                    if length == 0 {
                        (self.code.identity)(op, stack.push(1));
                    }
                    (self.code.finish)(op, stack.at(position), length, result.as_mut_ptr().cast());
                    store(self.outputs, row.output as isize, result.as_ptr().cast());
                }
            }
        }
    }

    /// Pushes the partial result of `range` for each row of the band.
    fn subtree(&self, band: &[Row], range: Range<u64>, stack: &mut Stack, gathered: &mut Bytes) {
        let len = range.end - range.start;
        if len <= self.leaf_len {
            for row in band {
                // SAFETY: see `Job`. The range is within the row.
                unsafe {
                    let elements =
                        self.rows.elements(row, range.clone(), self.code.element_alignment, gathered);
                    let first = self.rows.index(row, range.start);
                    (self.leaf)(self.operator.fields(), elements, len as usize, first, stack.push(1));
                }
            }
            return;
        }
        let middle = range.start + (1 << (len - 1).ilog2());
        let bottom = stack.len;
        if len * band.len() as u64 > TASK_ELEMENTS {
            let mut right = Stack::new(stack.acc_bytes);
            rayon::join(
                || self.subtree(band, range.start..middle, stack, gathered),
                || self.subtree(band, middle..range.end, &mut right, &mut Bytes::new()),
            );
            stack.append(&right);
        } else {
            self.subtree(band, range.start..middle, stack, gathered);
            self.subtree(band, middle..range.end, stack, gathered);
        }
        for left in bottom..bottom + band.len() {
            // SAFETY: see `Job`. Both halves have pushed a result for each row.
            unsafe {
                (self.code.combine)(self.operator.fields(), stack.at(left), stack.at(left + band.len()))
            };
        }
        stack.len = bottom + band.len();
    }
}
