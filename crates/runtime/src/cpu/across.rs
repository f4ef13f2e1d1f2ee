//! Reduces a *band* of neighbouring rows side by side. That suits columns, and rows too short to repay a leaf each.

use std::mem::MaybeUninit;
use std::ops::Range;

use super::code::Code;
use super::copies::Bytes;
use super::copies::Spaced;
use super::rows::{Row, Rows};
use super::side_by_side::{HEIGHT, SideBySide, Step};
use super::stack::{Stack, TASK_ELEMENTS};
use super::store::store_many;
use crate::array::OutputPart;
use crate::call::{Axis, Call, Grouping, Operator, Shape};

/// The fewest rows that are worth a band.
const LEAST_WIDTH: u64 = 12;
/// Rows whose axes are all shorter than this go in bands wherever they lie.
const SHORT_AXIS: u64 = 48;
/// The fewest elements that repay finding the place of a stretch of results.
const STRETCH_ELEMENTS: u64 = 64;
/// The most bytes in the partial results of a band, and in the memory that one element of each row spans.
const BAND_BYTES: u64 = 16 << 10;
/// The most elements that are folded one after another.
const LEAF_LENGTH: u64 = 256;

/// What bands lie along: a kept axis, or several that are one in the inputs, though not in the results.
pub struct Line {
    /// Of the first, among the kept ones.
    position: usize,
    /// With the size of them all.
    axis: Axis,
}

impl Line {
    /// None if the rows are better reduced one at a time.
    pub fn for_bands(call: &Call, shape: &Shape) -> Option<Self> {
        let others = shape.kept.iter().enumerate().skip(1).map(|(position, &axis)| Self { position, axis });
        let line =
            [Self::closest(shape)].into_iter().chain(others).find(|line| line.axis.size >= LEAST_WIDTH)?;
        let is_closer = shape.reach(&line.axis) < shape.reach(&shape.reduced[0]);
        let is_short = shape.reduced.iter().all(|axis| axis.size < SHORT_AXIS);
        (call.offsets().is_none() && shape.length() > 0 && (is_closer || is_short)).then_some(line)
    }

    /// The axis that is closest in memory, with those that continue it.
    fn closest(shape: &Shape) -> Self {
        let mut axis = shape.kept[0];
        let repays_stretches = axis.size * shape.length() >= STRETCH_ELEMENTS;
        for outer in &shape.kept[1..] {
            if !repays_stretches || !outer.continues(&axis, shape.inputs.len()) {
                break;
            }
            axis.size *= outer.size;
        }
        Self { position: 0, axis }
    }
}

/// # Safety
///
/// As for [`run`](super::run), of whose call these must be the rows. `take` must be from `code`.
pub unsafe fn reduce_across(
    operator: &Operator,
    code: &Code,
    take: SideBySide,
    call: &Call,
    (rows, Line { position, axis }): (&Rows, &Line),
    outputs: &[OutputPart],
) {
    let (shape, info) = (&rows.shape, &operator.info);
    let widest = operator.largest_value() as u64;
    let width = (BAND_BYTES / widest.max(shape.reach(axis).min(256))).max(1);
    let job = Job {
        operator,
        alignment: code.element_alignment,
        take,
        folds: info.has_fold && call.grouping() != Grouping::Pairwise,
        rows,
        axis,
        rows_apart: shape.kept[..*position].iter().map(|axis| axis.size).product(),
        stretch: shape.kept[*position].size,
        width,
        outputs,
    };
    job.in_parallel(0..call.output_count / axis.size * axis.size.div_ceil(width));
}

/// Its parts are as [`reduce_across`] requires, which is why taking steps on them is sound.
struct Job<'a> {
    operator: &'a Operator<'a>,
    alignment: usize,
    take: SideBySide,
    folds: bool,
    rows: &'a Rows<'a>,
    axis: &'a Axis,
    /// The difference between the numbers of a band's neighbouring rows.
    rows_apart: u64,
    /// Results are evenly spaced only within each stretch of this many rows of the line.
    stretch: u64,
    /// The most rows in a band.
    width: u64,
    outputs: &'a [OutputPart<'a>],
}

struct Band {
    first: Row,
    width: usize,
}

/// What one task works in.
struct Scratch {
    stack: Stack,
    gathered: [Bytes; HEIGHT],
}

impl Job<'_> {
    fn scratch(&self) -> Scratch {
        Scratch { stack: Stack::new(self.operator.info.acc_size), gathered: Default::default() }
    }

    /// Bands that interleave in memory have consecutive numbers, so that they share what is in the cache.
    fn band(&self, number: u64) -> Band {
        let (inner, rest) = (number % self.rows_apart, number / self.rows_apart);
        let per_line = self.axis.size.div_ceil(self.width);
        let (along, outer) = (rest % per_line * self.width, rest / per_line);
        let first = self.rows.row(inner + self.rows_apart * (along + self.axis.size * outer));
        Band { first, width: self.width.min(self.axis.size - along) as usize }
    }

    fn in_parallel(&self, bands: Range<u64>) {
        let (count, length) = (bands.end - bands.start, self.rows.shape.length());
        if count > 1 && count * self.width.min(self.axis.size) * length > 4 * TASK_ELEMENTS {
            let middle = bands.start + count / 2;
            rayon::join(|| self.in_parallel(bands.start..middle), || self.in_parallel(middle..bands.end));
            return;
        }
        let (mut scratch, mut results) = (self.scratch(), Bytes::new());
        let out_bytes = self.operator.info.out_size;
        for band in bands.map(|number| self.band(number)) {
            scratch.stack.len = 0;
            self.subtree(&band, 0..length, &mut scratch);
            results.resize(results.len().max(band.width * out_bytes), MaybeUninit::uninit());
            let first = results.as_mut_ptr().cast::<u8>();
            // SAFETY: see `Job`. Only this task has these rows.
            unsafe {
                self.take(Step::Finish(first, length), scratch.stack.at(0), &band);
                self.store(&band, first);
            }
        }
    }

    /// # Safety
    ///
    /// `results` must be those of the band, whose rows no other task has.
    unsafe fn store(&self, band: &Band, results: *const u8) {
        let (bytes, step) = (self.operator.info.out_size, self.axis.output_stride as isize);
        let mut done = 0;
        while done < band.width {
            let number = band.first.number + done as u64 * self.rows_apart;
            let left_in_stretch = self.stretch - number / self.rows_apart % self.stretch;
            let count = (band.width - done).min(left_in_stretch as usize);
            // SAFETY: as the caller promises.
            unsafe {
                let results = Spaced { first: results.add(done * bytes), pitch: bytes as isize };
                store_many(self.outputs, self.rows.row(number).output as isize, step, results, count);
            }
            done += count;
        }
    }

    /// # Safety
    ///
    /// As for a [`SideBySide`].
    unsafe fn take(&self, step: Step, accs: *mut u8, band: &Band) {
        // SAFETY: as the caller promises.
        unsafe { (self.take)(self.operator.fields(), step, accs, band.width) }
    }

    /// Pushes the partial result of `range` for each row of the band.
    fn subtree(&self, band: &Band, range: Range<u64>, scratch: &mut Scratch) {
        let len = range.end - range.start;
        let can_fold = self.folds && len <= LEAF_LENGTH && len.is_multiple_of(HEIGHT as u64);
        if can_fold || len == HEIGHT as u64 || len == 1 {
            return self.leaf(band, range, scratch);
        }
        let middle = range.start + (1 << (len - 1).ilog2());
        let bottom = scratch.stack.len;
        if len * band.width as u64 > 16 * TASK_ELEMENTS {
            let mut right = self.scratch();
            rayon::join(
                || self.subtree(band, range.start..middle, scratch),
                || self.subtree(band, middle..range.end, &mut right),
            );
            scratch.stack.append(&right.stack);
        } else {
            self.subtree(band, range.start..middle, scratch);
            self.subtree(band, middle..range.end, scratch);
        }
        let stack = &mut scratch.stack;
        // SAFETY: see `Job`. Both halves have pushed a result for each row.
        unsafe { self.take(Step::Combine(stack.at(bottom + band.width)), stack.at(bottom), band) };
        stack.len = bottom + band.width;
    }

    fn leaf(&self, band: &Band, range: Range<u64>, Scratch { stack, gathered }: &mut Scratch) {
        let accs = stack.push(band.width);
        // SAFETY: see `Job`. The range is within the rows, and each step's elements have buffers of their own.
        unsafe {
            let mut elements = |index: u64| {
                let room = &mut gathered[index as usize % HEIGHT];
                self.rows.elements_across(
                    &band.first,
                    index,
                    (self.axis, band.width as u64),
                    self.alignment,
                    room,
                )
            };
            if range.end - range.start == 1 {
                return self.take(Step::Lift(elements(range.start), range.start), accs, band);
            }
            if self.folds {
                self.take(Step::Identity, accs, band);
            }
            for first in range.step_by(HEIGHT) {
                let rows = std::array::from_fn(|i| elements(first + i as u64));
                self.take(
                    if self.folds { Step::Fold(rows, first) } else { Step::Tree(rows, first) },
                    accs,
                    band,
                );
            }
        }
    }
}
