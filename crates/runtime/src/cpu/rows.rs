//! Reads rows from host memory, whatever their types and strides.

use std::mem::MaybeUninit;
use std::ops::Range;

use super::copies::{Bytes, Spaced, copy_input, copy_spaced, interleave, room};
use crate::array::{InputPart, Memory, host_vec};
use crate::call::{Axis, Call, SegmentPlaces, Shape};
use crate::error::Error;

/// A run of this many elements repays finding it.
const LONG_RUN: u64 = 64;
/// A contiguous run of this many elements is quicker to copy whole than an element at a time.
const WHOLE_RUN: u64 = 8;

pub struct Rows<'a> {
    inputs: &'a [InputPart<'a>],
    item_bytes: usize,
    pub shape: Shape,
    /// Checked to rise, and to stay within the input.
    offsets: Option<&'a [u64]>,
    /// The positions that they cut, in place of a row's own.
    order: Option<&'a [u32]>,
    places: SegmentPlaces,
}

/// # Safety
///
/// It must be a contiguous view of values of this type, on the CPU.
pub unsafe fn host_slice<'a, T>(part: &InputPart<'a>) -> &'a [T] {
    // SAFETY: as the caller promises.
    unsafe {
        std::slice::from_raw_parts(
            part.memory.host_address().cast::<T>().add(part.layout.offset),
            part.layout.len(),
        )
    }
}

pub struct Row {
    /// Its position along the kept axes.
    pub number: u64,
    /// Elements before index 0.
    skipped: u64,
    pub length: u64,
    /// The result that it makes.
    pub output: i64,
}

impl<'a> Rows<'a> {
    /// # Safety
    ///
    /// The call's arrays must be on the CPU, and `shape` must be one of the call's own.
    pub unsafe fn new(call: &Call<'a>, shape: Shape) -> Result<Self, Error> {
        // SAFETY: the offsets are contiguous integers of 64 bits, and the only other array is of positions.
        let (offsets, order) = unsafe {
            (
                call.offsets().map(|part| host_slice::<u64>(part)),
                call.other_inputs().first().map(|part| host_slice(part)),
            )
        };
        let (len, places) = (call.length, call.segment_places());
        let mut segments = (0..).zip(offsets.unwrap_or_default().windows(2));
        match segments.find(|(_, ends)| ends[0] > ends[1] || ends[1] > len) {
            Some((segment, ends)) => {
                Err(Error::of_offsets(segment, ends[0]..ends[1], len, call.hides_signs()))
            }
            None => Ok(Self {
                inputs: call.inputs,
                item_bytes: call.operator.input_size,
                shape,
                offsets,
                order,
                places,
            }),
        }
    }

    /// The index that the operator is given for an element. Those of a list of positions are not consecutive.
    pub fn index(&self, row: &Row, rank: u64) -> u64 {
        self.order.map_or(rank, |order| order[(row.skipped + rank) as usize].into())
    }

    pub fn gathers(&self) -> bool {
        self.order.is_some()
    }

    /// Whether each `band` of rows have one length, and are closer in memory than a row's own elements.
    pub fn interleave(&self, band: u64) -> bool {
        let shape = &self.shape;
        (self.offsets.is_none() || shape.rows().is_multiple_of(band))
            && shape.reach(&shape.kept[0]) < shape.reach(&shape.reduced[0])
    }

    pub fn elements_in(&self, rows: &Range<u64>) -> u64 {
        match self.offsets {
            Some(offsets) => {
                let across = self.shape.rows();
                let before = |number: u64| {
                    let segment = (number / across) as usize;
                    let length = offsets.get(segment + 1).map_or(0, |end| end - offsets[segment]);
                    offsets[segment] * across + length * (number % across)
                };
                before(rows.end) - before(rows.start)
            }
            None => (rows.end - rows.start) * self.shape.length(),
        }
    }

    /// With segments, the first has a row for each position along the kept axes, then the second, and so on.
    pub fn row(&self, number: u64) -> Row {
        let output_of = |number| {
            self.shape.first_output + Axis::distance(&self.shape.kept, number, |axis| axis.output_stride)
        };
        let Some(offsets) = self.offsets else {
            return Row { number, skipped: 0, length: self.shape.length(), output: output_of(number) };
        };
        let of_segment = |segment: u64, number, output| {
            let (begin, end) = (offsets[segment as usize], offsets[segment as usize + 1]);
            Row { number, skipped: begin, length: end - begin, output: output as i64 }
        };
        match self.shape.rows() {
            1 => of_segment(number, 0, number),
            across => {
                let (segment, number) = (number / across, number % across);
                of_segment(segment, number, self.places.of(segment, output_of(number) as u64))
            }
        }
    }

    /// The address of the items in `range`: in place if they are contiguous, and otherwise in `gathered`.
    ///
    /// # Safety
    ///
    /// `range` must be within the row. `alignment` must be that of an item.
    pub unsafe fn elements(
        &self,
        row: &Row,
        range: Range<u64>,
        alignment: usize,
        gathered: &mut Bytes,
    ) -> *const u8 {
        let run = &self.shape.reduced[0];
        if self.gathers() {
            let (first, pitch) =
                (self.room(range.end - range.start, alignment, gathered), self.item_bytes as isize);
            for (place, rank) in (0..).zip(range) {
                let target = Spaced { first: first.wrapping_offset(place * pitch), pitch };
                // SAFETY: each position is within the row, and there is room for the range.
                unsafe {
                    self.copy_along(&Row { skipped: 0, ..*row }, self.index(row, rank), run, 1, target)
                };
            }
            return first;
        }
        if range.end - range.start <= self.left_in_run(row, range.start)
            && let Some(start) = self.in_place(row, range.start, run)
        {
            return start;
        }
        let target = self.room(range.end - range.start, alignment, gathered);
        // SAFETY: there is room for the range.
        unsafe { self.gather(row, range, target) };
        target
    }

    /// The same for the items at `index` of `count` rows, from `row` on along the kept `axis`.
    ///
    /// # Safety
    ///
    /// Those must exist. `alignment` must be that of an item.
    pub unsafe fn elements_across(
        &self,
        row: &Row,
        index: u64,
        (axis, count): (&Axis, u64),
        alignment: usize,
        gathered: &mut Bytes,
    ) -> *const u8 {
        self.in_place(row, index, axis).unwrap_or_else(|| {
            let target =
                Spaced { first: self.room(count, alignment, gathered), pitch: self.item_bytes as isize };
            // SAFETY: as the caller promises, and there is room for them.
            unsafe { self.copy_along(row, index, axis, count, target) };
            target.first
        })
    }

    /// An aligned place for `count` items.
    fn room(&self, count: u64, alignment: usize, gathered: &mut Bytes) -> *mut u8 {
        room(count as usize * self.item_bytes, alignment, gathered)
    }

    /// The position in its buffer of the element of one input that is at `index` in the row.
    fn locate(&self, input: usize, row: &Row, index: u64) -> usize {
        let stride = |axis: &Axis| axis.strides[input];
        let to_row = self.shape.inputs[input].start + Axis::distance(&self.shape.kept, row.number, stride);
        let in_row = Axis::distance(&self.shape.reduced, row.skipped + index, stride);
        self.inputs[input].layout.offset.wrapping_add_signed((to_row + in_row) as isize)
    }

    /// The elements from `index` to the end of its run.
    fn left_in_run(&self, row: &Row, index: u64) -> u64 {
        let (run, position) = (self.shape.reduced[0].size, row.skipped + index);
        if self.shape.has_runs() { run - position % run } else { run - position }
    }

    /// The address of an item, if those after it along `axis` follow it in memory.
    fn in_place(&self, row: &Row, index: u64, axis: &Axis) -> Option<*const u8> {
        let [InputPart { memory: Memory::Host(start), bytes, .. }] = *self.inputs else { return None };
        (axis.strides[0] == 1).then(|| start.wrapping_add(self.locate(0, row, index) * bytes).cast_const())
    }

    /// It writes every field of every item, so that they are valid values.
    ///
    /// # Safety
    ///
    /// `range` must be within the row, and `target` must have room for it.
    unsafe fn gather(&self, row: &Row, range: Range<u64>, target: *mut u8) {
        let reduced = &self.shape.reduced;
        let place = |index: u64, step: u64| Spaced {
            first: target.wrapping_add((index - range.start) as usize * self.item_bytes),
            pitch: (step as usize * self.item_bytes) as isize,
        };
        let mut index = range.start;
        while index < range.end {
            if let Some((source, runs)) = self.whole_runs(row, index..range.end) {
                let target = place(index, reduced[0].size);
                // SAFETY: these runs are in the range, so they exist and the target has room for them.
                unsafe { copy_spaced(source, target, target.pitch as usize, runs as usize) };
                index += runs * reduced[0].size;
                continue;
            }
            let (axis, period, steps) = self.longest_way_on(row.skipped + index, range.end - index);
            for first in index..index + period {
                // SAFETY: these items are in the range, so they exist and the target has room for them.
                unsafe { self.copy_along(row, first, &reduced[axis], steps, place(first, period)) };
            }
            index += period * steps;
        }
    }

    /// The evenly spaced runs that `range` starts with, and their number, if each can be copied as one value.
    fn whole_runs(&self, row: &Row, range: Range<u64>) -> Option<(Spaced<*const u8>, u64)> {
        let [run, outer, ..] = &self.shape.reduced[..] else { return None };
        let (position, fitting) = (row.skipped + range.start, (range.end - range.start) / run.size);
        if run.size < WHOLE_RUN || fitting == 0 || !position.is_multiple_of(run.size) {
            return None;
        }
        let first = self.in_place(row, range.start, run)?;
        let pitch = outer.strides[0] as isize * self.item_bytes as isize;
        Some((Spaced { first, pitch }, fitting.min(outer.size - position / run.size % outer.size)))
    }

    /// The reduced axis along which most steps can be taken from `position`, with `left` elements to go. Gives it,
    /// the elements in a step, and the steps. Short runs are quicker to copy across than along.
    fn longest_way_on(&self, position: u64, left: u64) -> (usize, u64, u64) {
        let (mut best, mut period) = ((0, 1, 0), 1);
        for (number, axis) in self.shape.reduced.iter().enumerate() {
            if !position.is_multiple_of(period) || best.2 >= LONG_RUN {
                break;
            }
            let steps = (axis.size - position / period % axis.size).min(left / period);
            if steps > best.2 {
                best = (number, period, steps);
            }
            period *= axis.size;
        }
        best
    }

    /// Copies `count` items along `axis`, from the one at `index` in the row.
    ///
    /// # Safety
    ///
    /// They must exist, and the target must have room for them.
    unsafe fn copy_along(&self, row: &Row, index: u64, axis: &Axis, count: u64, target: Spaced<*mut u8>) {
        let count = count as usize;
        // SAFETY: as the caller promises.
        unsafe {
            if let [
                first @ InputPart { memory: Memory::Host(a), .. },
                second @ InputPart { memory: Memory::Host(b), .. },
            ] = self.inputs
                && let bytes = first.bytes
                && (second.bytes, second.offset, target.pitch) == (bytes, bytes, 2 * bytes as isize)
            {
                let sources = [(0, a), (1, b)]
                    .map(|(input, start)| start.add(self.locate(input, row, index) * bytes).cast_const());
                if interleave(sources, [axis.strides[0], axis.strides[1]], target.first, bytes, count) {
                    return;
                }
            }
            for (number, input) in self.inputs.iter().enumerate() {
                copy_input(
                    input,
                    self.locate(number, row, index),
                    axis.strides[number] as isize,
                    target,
                    count,
                );
            }
        }
    }
}

/// The bytes of all the items of a call over everything, in order.
///
/// # Safety
///
/// The call's arrays must be on the CPU.
pub unsafe fn gather_all(call: &Call) -> Result<Vec<MaybeUninit<u8>>, Error> {
    let shape = call.shape();
    let len = shape.length();
    let mut bytes = host_vec(len as usize * call.operator.input_size)?;
    bytes.resize(len as usize * call.operator.input_size, MaybeUninit::uninit());
    // SAFETY: as the caller promises, and there is room for every item.
    unsafe {
        let rows = Rows::new(call, shape)?;
        rows.gather(&rows.row(0), 0..len, bytes.as_mut_ptr().cast());
    }
    Ok(bytes)
}
