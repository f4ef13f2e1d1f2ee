//! What a map can read and then overwrite.

use std::mem::offset_of;

use redop::DeviceValue;

use super::buffer::Buffer;
use super::input::{self, InputPart, InputParts};
use super::layout::Layout;
use super::output::{Output, of_buffer, of_slice, output_parts};
use super::piece::{OutputPart, OutputParts, Piece};
use super::view::View;
use super::view_mut::ViewMut;
use crate::limits::{MAX_INPUTS, MAX_OUTPUTS};

/// Arrays whose elements a map replaces, zipped with any that it only reads. Sealed.
///
/// | arrays | `Item` | `Replacement` |
/// | --- | --- | --- |
/// | `&mut Buffer<T>`, [`ViewMut<T>`], or `&mut [T]` for the CPU | `T` | `T` |
/// | `&Buffer<T>` or [`View<T>`] | `T` | `()` |
/// | a tuple of up to 8 of these, with one shape | a tuple | a tuple |
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be changed in place",
    note = "pass a `&mut Buffer` or a `ViewMut`, or a tuple that zips those with `View`s that are only read"
)]
pub trait InPlace: Sealed {
    /// What the function is given for each element.
    type Item: DeviceValue;
    /// What it gives back.
    type Replacement: DeviceValue;
}

/// Kernels trust what this says of the arrays' memory. No other crate can name it, and so none can implement it.
pub trait Sealed {
    /// How many arrays this is.
    const ARRAYS: usize;

    /// Adds them to both lists. `offset` says where this item is in the whole one, and `piece` the same of its
    /// replacement.
    fn add_arrays<'a>(&'a mut self, offset: usize, piece: Piece, parts: &mut Parts<'a>);
}

type Parts<'a> = (InputParts<'a>, OutputParts<'a>);

/// The arrays that are read; and those for the rows' results, followed by those that are overwritten.
pub fn in_place_parts<'a, D: InPlace, R: DeviceValue, Results: Output<R>>(
    data: &'a mut D,
    results: &'a mut Results,
) -> Parts<'a> {
    const { assert!(D::ARRAYS <= MAX_INPUTS, "an input zips at most 12 arrays") };
    const { assert!(Results::ARRAYS + D::ARRAYS <= MAX_OUTPUTS, "a call writes at most 16 arrays") };
    let mut parts = (InputParts::new(), output_parts(results));
    data.add_arrays(0, Piece { is_mapped: true, ..Piece::whole(size_of::<D::Replacement>()) }, &mut parts);
    parts
}

/// The arrays of something that only has arrays to overwrite, as outputs for results.
pub fn in_place_outputs<T, D: InPlace<Item = T, Replacement = T>>(data: &mut D) -> OutputParts<'_> {
    const { assert!(D::ARRAYS <= MAX_INPUTS, "an input zips at most 12 arrays") };
    let mut parts = Parts::default();
    data.add_arrays(0, Piece::whole(size_of::<T>()), &mut parts);
    parts.1
}

impl<'a> OutputPart<'a> {
    /// The same elements, to be read before they are overwritten, in items that are laid out as the results are.
    pub fn as_input(&self) -> InputPart<'a> {
        let in_a_line =
            || Layout { strides: [self.stride].into_iter().collect(), ..Layout::flat(self.start, self.len) };
        let (layout, Piece { offset, bytes, .. }) =
            (self.layout.map_or_else(in_a_line, Layout::clone), self.piece);
        InputPart { memory: self.memory, layout, offset: offset as usize, bytes: bytes as usize }
    }

    /// Some of its elements, which must be evenly spaced.
    pub fn slice(&self, range: std::ops::Range<usize>) -> Self {
        assert!(self.piece.jumps == 0 && range.end <= self.len);
        let skipped = if range.is_empty() { 0 } else { range.start as isize * self.stride };
        Self { start: self.start.wrapping_add_signed(skipped), len: range.len(), layout: None, ..*self }
    }
}

fn read_and_write<'a>(output: OutputPart<'a>, offset: usize, (inputs, outputs): &mut Parts<'a>) {
    inputs.push(InputPart { offset, ..output.as_input() });
    outputs.push(output);
}

macro_rules! arrays {
    ($($ty:ty => $replacement:ty, |$this:ident, $offset:ident, $piece:ident, $parts:ident| $add:expr;)*) => {$(
        impl<T: DeviceValue> Sealed for $ty {
            const ARRAYS: usize = 1;

            fn add_arrays<'a>(&'a mut $this, $offset: usize, $piece: Piece, $parts: &mut Parts<'a>) {
                $add
            }
        }

        impl<T: DeviceValue> InPlace for $ty {
            type Item = T;
            type Replacement = $replacement;
        }
    )*};
}

arrays! {
    &mut Buffer<T> => T, |self, offset, piece, parts| read_and_write(of_buffer(self, piece), offset, parts);
    &mut [T] => T, |self, offset, piece, parts| read_and_write(of_slice(self, piece), offset, parts);
    ViewMut<'_, T> => T, |self, offset, piece, parts| read_and_write(OutputPart::of(self, piece), offset, parts);
    &Buffer<T> => (), |self, offset, _piece, parts| input::Sealed::add_arrays(&*self, offset, &mut parts.0);
    View<'_, T> => (), |self, offset, _piece, parts| input::Sealed::add_arrays(&*self, offset, &mut parts.0);
}

macro_rules! zips {
    ($(($($part:ident $at:tt),*))*) => {$(
        impl<$($part: InPlace),*> Sealed for ($($part,)*) {
            const ARRAYS: usize = 0 $(+ $part::ARRAYS)*;

            fn add_arrays<'a>(&'a mut self, offset: usize, piece: Piece, parts: &mut Parts<'a>) {
                $(self.$at.add_arrays(
                    offset + offset_of!(<Self as InPlace>::Item, $at),
                    piece.inside(offset_of!(<Self as InPlace>::Replacement, $at)),
                    parts,
                );)*
            }
        }

        impl<$($part: InPlace),*> InPlace for ($($part,)*) {
            type Item = ($($part::Item,)*);
            type Replacement = ($($part::Replacement,)*);
        }
    )*};
}

zips! {
    (A 0, B 1)
    (A 0, B 1, C 2)
    (A 0, B 1, C 2, D 3)
    (A 0, B 1, C 2, D 3, E 4)
    (A 0, B 1, C 2, D 3, E 4, F 5)
    (A 0, B 1, C 2, D 3, E 4, F 5, G 6)
    (A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7)
}
