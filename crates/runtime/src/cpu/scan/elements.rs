//! Reading and writing neighbouring elements of a walk, wherever the arrays have them.

use std::ops::Range;

use crate::array::{InputPart, Memory, OutputPart};
use crate::call::{Call, Walk, Walked};
use crate::cpu::copies::{Bytes, Spaced, copy_input, room};
use crate::cpu::store::store_spaced;

/// Rows that start no further apart than this many elements count as close.
const SHORT_ROW: i64 = 16;

/// Some elements, by their positions in the walk.
pub enum Part {
    Along(Range<u64>),
    /// The one at this position, and those at its place in the next rows: so many in all. They must be among
    /// [`Elements::neighbouring_rows`].
    Across(u64, usize),
}

impl Part {
    pub fn len(&self) -> usize {
        match *self {
            Self::Along(Range { start, end }) => (end - start) as usize,
            Self::Across(_, len) => len,
        }
    }
}

/// A call's elements, a row after another.
pub struct Elements<'a> {
    call: &'a Call<'a>,
    outputs: &'a [OutputPart<'a>],
    alignment: usize,
    walk: Walk,
    flat_strides: Vec<i64>,
}

impl<'a> Elements<'a> {
    /// The outputs get a value for each, and `alignment` is that of the elements.
    pub fn new(call: &'a Call<'a>, outputs: &'a [OutputPart<'a>], alignment: usize) -> Self {
        let walk = Walk::by_rows(call, outputs);
        Self { call, outputs, alignment, flat_strides: walk.flat_strides(), walk }
    }

    /// Whether some array has a row's elements so far apart that other rows may lie between them.
    pub fn may_interleave(&self) -> bool {
        self.walk.inputs.iter().chain(&self.walk.mapped).any(|array| array.strides[0].abs() > 1)
    }

    /// How many rows in turn are evenly spaced, if every array has their elements close to each other's.
    pub fn neighbouring_rows(&self) -> Option<u64> {
        let (walk, line) = (&self.walk, *self.walk.sizes.get(1)?);
        let is_close = |array: &Walked| array.strides[1].abs() <= array.strides[0].abs().max(SHORT_ROW);
        (walk.sizes[0] == self.call.length && walk.inputs.iter().chain(&walk.mapped).all(is_close))
            .then_some(line)
    }

    /// The elements from an array's first to the one at this position.
    fn distance(&self, array: &Walked, mut position: u64) -> isize {
        let mut distance = 0;
        for (size, stride) in self.walk.sizes.iter().zip(&array.strides) {
            distance += (position % size) as i64 * stride;
            position /= size;
        }
        distance as isize
    }

    /// Cuts a part into evenly spaced stretches of an array. `visit` is given how far into the part each is, its
    /// length, the elements from the array's first to its own, and those from each of its own to the next.
    fn for_each_stretch(
        &self,
        array: &Walked,
        part: &Part,
        mut visit: impl FnMut(usize, usize, isize, isize),
    ) {
        match *part {
            Part::Across(first, len) => visit(0, len, self.distance(array, first), array.strides[1] as isize),
            Part::Along(Range { start, .. }) if array.strides == self.flat_strides => {
                visit(0, part.len(), start as isize, 1)
            }
            Part::Along(Range { start, end }) => {
                let (mut position, run, step) = (start, self.walk.sizes[0], array.strides[0] as isize);
                while position < end {
                    let len = (run - position % run).min(end - position);
                    visit((position - start) as usize, len as usize, self.distance(array, position), step);
                    position += len;
                }
            }
        }
    }

    /// The address of a part's items: in place if they are contiguous, and otherwise in `gathered`.
    ///
    /// # Safety
    ///
    /// The arrays must be on the CPU, and the part within the walk.
    pub unsafe fn items(&self, part: &Part, gathered: &mut Bytes) -> *const u8 {
        let item_bytes = self.call.operator.input_size;
        let room = room(part.len() * item_bytes, self.alignment, gathered);
        let mut items = room.cast_const();
        for (input, array) in self.call.inputs.iter().zip(&self.walk.inputs) {
            self.for_each_stretch(array, part, |done, len, distance, step| {
                let first = input.layout.offset.wrapping_add_signed(distance);
                if let [InputPart { memory: Memory::Host(buffer), .. }] = self.call.inputs
                    && (len, step) == (part.len(), 1)
                {
                    items = buffer.wrapping_add(first * item_bytes);
                    return;
                }
                let target =
                    Spaced { first: room.wrapping_add(done * item_bytes), pitch: item_bytes as isize };
                // SAFETY: as the caller promises, and there is room for the part.
                unsafe { copy_input(input, first, step, target, len) };
            });
        }
        items
    }

    /// # Safety
    ///
    /// As for [`items`](Self::items). There must be a result for each element, and no other thread may use the part.
    pub unsafe fn store(&self, part: &Part, results: Spaced<*const u8>) {
        for (output, array) in self.outputs.iter().zip(&self.walk.mapped) {
            self.for_each_stretch(array, part, |done, len, distance, step| {
                let source =
                    Spaced { first: results.first.wrapping_offset(done as isize * results.pitch), ..results };
                for value in 0..output.piece.count {
                    let first = distance + value as isize * output.stride;
                    // SAFETY: as the caller promises.
                    unsafe { store_spaced(output, value, source, (first, step), len) };
                }
            });
        }
    }
}
