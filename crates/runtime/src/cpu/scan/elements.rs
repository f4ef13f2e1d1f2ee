//! Reading and writing consecutive elements of a walk, wherever the arrays have them.

use std::ops::Range;

use crate::array::{InputPart, Memory, OutputPart};
use crate::call::{Call, Walk, Walked};
use crate::cpu::copies::{Bytes, Spaced, copy_input, room};
use crate::cpu::store::store_spaced;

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

    /// Cuts a range into evenly spaced stretches of an array. `visit` is given how far into the range each is, its
    /// length, the elements from the array's first to its own, and those from each of its own to the next.
    fn for_each_stretch(
        &self,
        array: &Walked,
        range: Range<u64>,
        mut visit: impl FnMut(usize, usize, isize, isize),
    ) {
        if array.strides == self.flat_strides {
            return visit(0, (range.end - range.start) as usize, range.start as isize, 1);
        }
        let (mut position, run) = (range.start, self.walk.sizes[0]);
        while position < range.end {
            let (len, mut rest) = ((run - position % run).min(range.end - position), position);
            let mut distance = 0;
            for (size, stride) in self.walk.sizes.iter().zip(&array.strides) {
                distance += (rest % size) as i64 * stride;
                rest /= size;
            }
            visit(
                (position - range.start) as usize,
                len as usize,
                distance as isize,
                array.strides[0] as isize,
            );
            position += len;
        }
    }

    /// The address of a range's items: in place if they are contiguous, and otherwise in `gathered`.
    ///
    /// # Safety
    ///
    /// The arrays must be on the CPU, and the range within the walk.
    pub unsafe fn items(&self, range: Range<u64>, gathered: &mut Bytes) -> *const u8 {
        let item_bytes = self.call.operator.input_size;
        if let [InputPart { memory: Memory::Host(buffer), layout, .. }] = self.call.inputs
            && self.walk.inputs[0].strides == self.flat_strides
        {
            return buffer.wrapping_add((layout.offset + range.start as usize) * item_bytes);
        }
        let items = room((range.end - range.start) as usize * item_bytes, self.alignment, gathered);
        for (input, array) in self.call.inputs.iter().zip(&self.walk.inputs) {
            self.for_each_stretch(array, range.clone(), |done, len, distance, step| {
                let target =
                    Spaced { first: items.wrapping_add(done * item_bytes), pitch: item_bytes as isize };
                // SAFETY: as the caller promises, and there is room for the range.
                unsafe {
                    copy_input(input, input.layout.offset.wrapping_add_signed(distance), step, target, len)
                };
            });
        }
        items
    }

    /// # Safety
    ///
    /// As for [`items`](Self::items). There must be a result for each element, and no other thread may use the range.
    pub unsafe fn store(&self, range: Range<u64>, results: Spaced<*const u8>) {
        for (output, array) in self.outputs.iter().zip(&self.walk.mapped) {
            self.for_each_stretch(array, range.clone(), |done, len, distance, step| {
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
