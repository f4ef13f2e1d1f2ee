//! The CPU device. Every row is cut along the pairwise tree, so results do not depend on the number of
//! threads, and no chain of additions is longer than one leaf's.

mod leaf;
mod memory;

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};

use redop::{DeviceValue, Reduction};

use crate::Error;
use crate::call::Call;
use crate::output::OutputPart;
use leaf::Leaf;
use memory::{Row, Rows};
pub use memory::{gather_all, store};

/// The elements that are gathered, and reduced, at once.
const LEAF_BYTES: usize = 16 << 10;
/// Interleaved rows are read this many at a time, in shorter leaves, so that they share cache lines.
const BAND: u64 = 16;
/// Less work than this is not worth offering to another thread.
const TASK_ELEMENTS: u64 = 1 << 16;

/// # Safety
///
/// The inputs and outputs must be host memory that has the operator's types and fits the call's shape.
pub unsafe fn run<T: DeviceValue, Op: Reduction<T>>(
    op: &Op,
    call: &Call,
    outputs: &[OutputPart],
) -> Result<(), Error> {
    // SAFETY: as the caller promises.
    let rows = unsafe { Rows::new(call, outputs) }?;
    let leaf = Leaf::choose(call.is_free(), call.is_pairwise());
    let band = if rows.interleave() { BAND } else { 1 };
    let leaf_len = 1 << (LEAF_BYTES / size_of::<T>() / band.min(4) as usize).max(1).ilog2();
    let job = Job { op, rows: &rows, leaf, leaf_len, band };
    catching(call, &mut || in_parallel(0..call.output_count, &rows, band, &|range| job.reduce_rows(range)))
}

/// Turns a panic in the operator into an error.
pub fn catching(call: &Call, work: &mut dyn FnMut()) -> Result<(), Error> {
    catch_unwind(AssertUnwindSafe(work)).map_err(|payload| {
        let text =
            payload.downcast_ref::<&str>().copied().or(payload.downcast_ref::<String>().map(String::as_str));
        Error::Panicked { operator: call.operator.name(), message: text.unwrap_or("no message").into() }
    })
}

// These two are not generic, so that rayon is compiled once and not for every operator.

fn in_parallel(range: Range<u64>, rows: &Rows, band: u64, work: &(dyn Fn(Range<u64>) + Sync)) {
    let count = range.end - range.start;
    if count <= band || count + rows.elements_in(&range) <= TASK_ELEMENTS {
        return work(range);
    }
    let middle = range.start + (count / 2).next_multiple_of(band);
    rayon::join(
        || in_parallel(range.start..middle, rows, band, work),
        || in_parallel(middle..range.end, rows, band, work),
    );
}

fn both(left: &mut (dyn FnMut() + Send), right: &mut (dyn FnMut() + Send)) {
    rayon::join(left, right);
}

struct Job<'a, T: DeviceValue, Op: Reduction<T>> {
    op: &'a Op,
    rows: &'a Rows<'a>,
    leaf: Leaf<T, Op>,
    leaf_len: u64,
    band: u64,
}

impl<T: DeviceValue, Op: Reduction<T>> Job<'_, T, Op> {
    fn reduce_rows(&self, range: Range<u64>) {
        let (mut band, mut accs, mut gathered) = (Vec::new(), Vec::new(), Vec::new());
        for first in range.clone().step_by(self.band as usize) {
            band.clear();
            band.extend((first..range.end.min(first + self.band)).map(|number| self.rows.row(number)));
            accs.clear();
            let length = band[0].length;
            match length {
                0 => accs.resize(band.len(), self.op.identity()),
                _ => self.subtree(&band, 0..length, &mut accs, &mut gathered),
            }
            for (row, acc) in band.iter().zip(&accs) {
                // SAFETY: this is the operator's result, and only this task has the row.
                unsafe { self.rows.store(row, std::ptr::from_ref(&self.op.finish(*acc, length)).cast()) };
            }
        }
    }

    /// Pushes the partial result of `range` for each row of the band.
    fn subtree(&self, band: &[Row], range: Range<u64>, accs: &mut Vec<Op::Acc>, gathered: &mut Vec<T>) {
        let len = range.end - range.start;
        if len <= self.leaf_len {
            for row in band {
                // SAFETY: `T` is the call's element type, and the range is within the row.
                let elements = unsafe { self.rows.elements(row, range.clone(), gathered) };
                accs.push(self.leaf.reduce(self.op, elements, range.start));
            }
            return;
        }
        let middle = range.start + (1 << (len - 1).ilog2());
        let start = accs.len();
        if len * band.len() as u64 > TASK_ELEMENTS {
            let mut right = Vec::new();
            both(&mut || self.subtree(band, range.start..middle, accs, gathered), &mut || {
                self.subtree(band, middle..range.end, &mut right, &mut Vec::new());
            });
            accs.append(&mut right);
        } else {
            self.subtree(band, range.start..middle, accs, gathered);
            self.subtree(band, middle..range.end, accs, gathered);
        }
        for at in start..start + band.len() {
            accs[at] = self.op.combine(accs[at], accs[at + band.len()]);
        }
        accs.truncate(start + band.len());
    }
}
