//! Reads rows from host memory and writes their results, whatever their types and strides.

use std::mem::MaybeUninit;
use std::ops::Range;

use redop::DeviceValue;

use crate::Error;
use crate::buffer::{Memory, host_vec};
use crate::call::Call;
use crate::input::MAX_INPUTS;
use crate::output::OutputPart;
use crate::plan::Shape;

pub struct Rows<'a> {
    call: &'a Call<'a>,
    outputs: &'a [OutputPart<'a>],
    /// Checked to rise, and to stay within the input.
    offsets: Option<&'a [u64]>,
}

pub struct Row {
    starts: [i64; MAX_INPUTS],
    /// Elements before index 0.
    skipped: u64,
    pub length: u64,
    output: i64,
}

fn host(memory: Memory) -> *mut u8 {
    match memory {
        Memory::Host(pointer) => pointer,
        Memory::Gpu(_) => unreachable!("the device has checked that it owns every buffer"),
    }
}

impl<'a> Rows<'a> {
    /// # Safety
    ///
    /// The inputs and outputs must be host memory that fits the call's shape.
    pub unsafe fn new(call: &'a Call, outputs: &'a [OutputPart]) -> Result<Self, Error> {
        // SAFETY: the offsets are a contiguous view of a buffer of `u64`.
        let offsets = call.offsets.map(|part| unsafe {
            std::slice::from_raw_parts(
                host(part.memory).cast::<u64>().add(part.layout.offset),
                part.layout.len(),
            )
        });
        let len = call.shape.length();
        let mut segments = (0..).zip(offsets.unwrap_or_default().windows(2));
        match segments.find(|(_, ends)| ends[0] > ends[1] || ends[1] > len) {
            Some((segment, ends)) => Err(Error::BadOffsets { segment, begin: ends[0], end: ends[1], len }),
            None => Ok(Self { call, outputs, offsets }),
        }
    }

    pub fn interleave(&self) -> bool {
        let shape = &self.call.shape;
        self.offsets.is_none() && shape.reach(&shape.kept[0]) < shape.reach(&shape.reduced[0])
    }

    pub fn elements_in(&self, rows: &Range<u64>) -> u64 {
        match self.offsets {
            Some(offsets) => offsets[rows.end as usize] - offsets[rows.start as usize],
            None => (rows.end - rows.start) * self.call.shape.length(),
        }
    }

    pub fn row(&self, number: u64) -> Row {
        let shape = &self.call.shape;
        if let Some(offsets) = self.offsets {
            let (begin, end) = (offsets[number as usize], offsets[number as usize + 1]);
            return Row { starts: shape.starts, skipped: begin, length: end - begin, output: number as i64 };
        }
        let (offsets, output) = Shape::offsets(&shape.kept, number);
        let starts = std::array::from_fn(|input| shape.starts[input] + offsets[input]);
        Row { starts, skipped: 0, length: shape.length(), output: shape.first_output + output }
    }

    /// The elements in place if they are contiguous, and otherwise gathered.
    ///
    /// # Safety
    ///
    /// `T` must be the call's element type, and `range` within the row.
    pub unsafe fn elements<'s, T: DeviceValue>(
        &'s self,
        row: &Row,
        range: Range<u64>,
        gathered: &'s mut Vec<T>,
    ) -> &'s [T] {
        let len = (range.end - range.start) as usize;
        // SAFETY: the row is within a checked view. Gathering overwrites whole fields with valid ones.
        unsafe {
            if let Some(start) = self.contiguous(row, &range) {
                return std::slice::from_raw_parts(start.cast(), len);
            }
            gathered.resize(len, T::ZERO);
            self.gather(row, range, gathered.as_mut_ptr().cast(), size_of::<T>());
        }
        gathered
    }

    fn contiguous(&self, row: &Row, range: &Range<u64>) -> Option<*const u8> {
        let ([input], axes) = (self.call.inputs, &self.call.shape.reduced) else { return None };
        let first = row.skipped + range.start;
        let in_one_run = axes.len() == 1 || first % axes[0].size + (range.end - range.start) <= axes[0].size;
        let element = row.starts[0] + Shape::offsets(axes, first).0[0];
        (in_one_run && axes[0].strides[0] == 1)
            .then(|| host(input.memory).wrapping_add(element as usize * input.bytes).cast_const())
    }

    /// # Safety
    ///
    /// `target` must have room for the range, at `pitch` bytes an element.
    unsafe fn gather(&self, row: &Row, range: Range<u64>, target: *mut u8, pitch: usize) {
        let axes = &self.call.shape.reduced;
        let mut index = range.start;
        while index < range.end {
            let position = row.skipped + index;
            let count = (range.end - index).min(axes[0].size - position % axes[0].size) as usize;
            let offsets = Shape::offsets(axes, position).0;
            for (at, input) in self.call.inputs.iter().enumerate() {
                let stride = axes[0].strides[at] as isize * input.bytes as isize;
                // SAFETY: these `count` elements are in one run of a checked view.
                unsafe {
                    let source =
                        host(input.memory).add((row.starts[at] + offsets[at]) as usize * input.bytes);
                    let target = target.add((index - range.start) as usize * pitch + input.offset);
                    // Inlined with a constant size, each copy is one move.
                    let copy = |bytes| {
                        (0..count).for_each(|i| {
                            target
                                .add(i * pitch)
                                .copy_from_nonoverlapping(source.offset(i as isize * stride), bytes)
                        })
                    };
                    match input.bytes {
                        1 => copy(1),
                        2 => copy(2),
                        4 => copy(4),
                        8 => copy(8),
                        other => copy(other),
                    }
                }
            }
            index += count as u64;
        }
    }

    /// # Safety
    ///
    /// `result` must point to the operator's result, and no other thread may store this row.
    pub unsafe fn store(&self, row: &Row, result: *const u8) {
        // SAFETY: as the caller promises, and the outputs' lengths were checked.
        unsafe { store(self.outputs, row.output as isize, result) }
    }
}

/// # Safety
///
/// The outputs must be host memory with room for result number `position`, which no other thread stores.
/// `result` must point to a value of their type.
pub unsafe fn store(outputs: &[OutputPart], position: isize, result: *const u8) {
    for output in outputs {
        let piece = output.piece;
        for at in 0..piece.count {
            let element =
                output.start as isize + (position * piece.count as isize + at as isize) * output.stride;
            // SAFETY: as the caller promises. An output's stride keeps results apart.
            unsafe {
                let target = host(output.memory).add(element as usize * piece.bytes as usize);
                let source = result.add((piece.offset + at * piece.pitch) as usize);
                match output.add {
                    Some(add) => add(source, target),
                    None => target.copy_from_nonoverlapping(source, piece.bytes as usize),
                }
            }
        }
    }
}

/// The bytes of all the elements of a call over everything, in order.
///
/// # Safety
///
/// The inputs must be host memory that fits the call's shape.
pub unsafe fn gather_all(call: &Call) -> Result<Vec<MaybeUninit<u8>>, Error> {
    let (len, pitch) = (call.shape.length(), call.operator.input_size);
    let mut bytes = host_vec(len as usize * pitch)?;
    bytes.resize(len as usize * pitch, MaybeUninit::uninit());
    // SAFETY: as the caller promises, and there is room for every element.
    unsafe {
        let rows = Rows::new(call, &[])?;
        rows.gather(&rows.row(0), 0..len, bytes.as_mut_ptr().cast(), pitch);
    }
    Ok(bytes)
}
