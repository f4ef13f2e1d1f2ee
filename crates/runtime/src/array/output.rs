//! Where a reduction can write.

use std::mem::offset_of;

use redop::__private::{Prim, Type};
use redop::ops::Indexed;
use redop::{DeviceValue, Number};

use super::access::Mode;
use super::buffer::Buffer;
use super::memory::Memory;
use super::piece::{OutputPart, OutputParts, Piece, Store};
use super::view_mut::ViewMut;
use crate::limits::MAX_OUTPUTS;

/// Somewhere to put results of type `T`. Sealed.
///
/// | output | results |
/// | --- | --- |
/// | `&mut Buffer<T>`, [`ViewMut<T>`], or `&mut [T]` for the CPU | `T` |
/// | [`Accumulate`] of one of those | a [`Number`] |
/// | [`Narrow`] of one of those, of `u32`, `i32` or `i64` | `u64` |
/// | [`Discard`] | any |
/// | a tuple of outputs | a tuple of as many, up to 8 |
/// | `(values, indices)` | [`Indexed<T>`], or `[Indexed<T>; K]` with `K` entries for each result |
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot hold results of type `{T}`",
    label = "the operator gives `{T}`",
    note = "pass a `&mut Buffer<{T}>`, or convert the result with `op.cast::<_>()`",
    note = "sums are wider than their elements; `Narrow(out)` stores indices as u32, i32 or i64"
)]
pub trait Output<T: DeviceValue>: Sealed<T> {}

#[diagnostic::do_not_recommend]
impl<T: DeviceValue, O: Sealed<T>> Output<T> for O {}

/// An output that adds each result to what is there. Integers wrap.
///
/// It adds whatever the operator is: `Max` of `[3]` and then of `[4]` leaves 7. To carry a reduction on over more
/// data, use [`Partial`](redop::ops::Partial) and [`Merge`](redop::ops::Merge), or
/// [`Device::streaming`](crate::Device::streaming).
#[derive(Debug)]
pub struct Accumulate<O>(pub O);

/// An output that stores indices as `u32`, `i32` or `i64`, with the type's `MAX` for "no element".
///
/// A call is refused if its rows have more than `MAX` elements. Any other `u64` result can be stored this way too,
/// and becomes `MAX` if it is larger.
#[derive(Debug)]
pub struct Narrow<O>(pub O);

/// An output that stores nothing, for a part of a result that is not wanted.
#[derive(Clone, Copy, Debug)]
pub struct Discard;

/// Kernels trust what this says of an output's memory. No other crate can name it, and so none can implement it.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot hold results of type `{T}`",
    label = "the operator gives `{T}`",
    note = "pass a `&mut Buffer<{T}>`, or convert the result with `op.cast::<_>()`",
    note = "sums are wider than their elements; `Narrow(out)` stores indices as u32, i32 or i64"
)]
pub trait Sealed<T> {
    /// How many arrays this is.
    const ARRAYS: usize;

    /// Adds them to `parts`. `piece` says where the `T` is in the whole result.
    fn add_arrays<'a>(&'a mut self, piece: Piece, parts: &mut OutputParts<'a>);
}

/// rustc names whatever holds a failed assertion, and would name [`output_parts`] by its hidden path.
struct Outputs<T, O>(T, O);

impl<T: DeviceValue, O: Output<T>> Outputs<T, O> {
    const FIT: () = assert!(
        O::ARRAYS <= MAX_OUTPUTS,
        "an output has at most 16 arrays; one buffer of tuples can take the place of several"
    );
}

/// The arrays that an output is made of.
pub fn output_parts<T: DeviceValue, O: Output<T>>(output: &mut O) -> OutputParts<'_> {
    let () = Outputs::<T, O>::FIT;
    let mut parts = OutputParts::new();
    output.add_arrays(Piece::whole(size_of::<T>()), &mut parts);
    parts
}

/// The same, for a value of each element.
pub fn mapped_parts<T: DeviceValue, O: Output<T>>(output: &mut O) -> OutputParts<'_> {
    let mut parts = output_parts(output);
    parts.iter_mut().for_each(|part| part.piece.is_mapped = true);
    parts
}

/// The arrays for the rows' results, and then those for the mapped elements.
pub fn results_and_mapped_parts<'a, R: DeviceValue, M: DeviceValue, Results: Output<R>, Mapped: Output<M>>(
    results: &'a mut Results,
    mapped: &'a mut Mapped,
) -> OutputParts<'a> {
    const { assert!(Results::ARRAYS + Mapped::ARRAYS <= MAX_OUTPUTS, "a call writes at most 16 arrays") };
    let mut parts = output_parts(results);
    parts.extend(mapped_parts(mapped));
    parts
}

/// The types that [`Narrow`] stores.
#[diagnostic::on_unimplemented(message = "`Narrow` stores u32, i32 or i64, but this output holds `{Self}`")]
pub trait Index: Number + TryFrom<u64> {
    /// What stands for "no element".
    const NONE: Self;
}

impl Index for u32 {
    const NONE: Self = Self::MAX;
}

impl Index for i32 {
    const NONE: Self = Self::MAX;
}

impl Index for i64 {
    const NONE: Self = Self::MAX;
}

fn prim<T: Number>() -> Prim {
    let Type::Scalar(prim) = T::__device_type() else { unreachable!("a number is a scalar") };
    prim
}

/// # Safety
///
/// Both must point to a valid `T`, the second aligned and writable.
unsafe fn add<T: Number>(value: *const u8, target: *mut u8) {
    // SAFETY: as the caller promises.
    let (value, target) = unsafe { (value.cast::<T>().read_unaligned(), &mut *target.cast::<T>()) };
    *target = redop::math::wrapping_add(*target, value);
}

/// # Safety
///
/// The first must point to a `u64`, and the second to a `T` that is aligned and writable.
unsafe fn narrow<T: Index>(value: *const u8, target: *mut u8) {
    // SAFETY: as the caller promises.
    let (value, target) = unsafe { (value.cast::<u64>().read_unaligned(), &mut *target.cast::<T>()) };
    *target = value.try_into().unwrap_or(T::NONE);
}

#[inline]
pub(super) fn of_buffer<T: DeviceValue>(buffer: &mut Buffer<T>, piece: Piece) -> OutputPart<'_> {
    let len = buffer.len();
    OutputPart::whole::<T>(buffer.memory_mut(), len, piece)
}

#[inline]
pub(super) fn of_slice<T: DeviceValue>(values: &mut [T], piece: Piece) -> OutputPart<'_> {
    OutputPart::whole::<T>(Memory::Host(values.as_mut_ptr().cast()), values.len(), piece)
}

macro_rules! arrays {
    ($($ty:ty, $part:path;)*) => {$(
        impl<T: DeviceValue> Sealed<T> for $ty {
            const ARRAYS: usize = 1;

            fn add_arrays<'a>(&'a mut self, piece: Piece, parts: &mut OutputParts<'a>) {
                parts.push($part(self, piece));
            }
        }

        impl<T: Number> Sealed<T> for Accumulate<$ty> {
            const ARRAYS: usize = 1;

            fn add_arrays<'a>(&'a mut self, piece: Piece, parts: &mut OutputParts<'a>) {
                let part = $part(&mut self.0, Piece { store: Store::Add(prim::<T>()), ..piece });
                parts.push(OutputPart { mode: Mode::Update, convert: Some(add::<T>), ..part });
            }
        }

        impl<T: Index> Sealed<u64> for Narrow<$ty> {
            const ARRAYS: usize = 1;

            fn add_arrays<'a>(&'a mut self, piece: Piece, parts: &mut OutputParts<'a>) {
                let part = $part(&mut self.0, Piece { store: Store::Narrow(prim::<T>()), ..piece });
                parts.push(OutputPart { convert: Some(narrow::<T>), ..part });
            }
        }
    )*};
}

arrays! {
    &mut Buffer<T>, of_buffer;
    &mut [T], of_slice;
    ViewMut<'_, T>, OutputPart::of;
}

impl<T> Sealed<T> for Discard {
    const ARRAYS: usize = 0;

    fn add_arrays<'a>(&'a mut self, _: Piece, _: &mut OutputParts<'a>) {}
}

impl<T: DeviceValue, Values: Sealed<T>, Indices: Sealed<u64>> Sealed<Indexed<T>> for (Values, Indices) {
    const ARRAYS: usize = Values::ARRAYS + Indices::ARRAYS;

    fn add_arrays<'a>(&'a mut self, piece: Piece, parts: &mut OutputParts<'a>) {
        self.0.add_arrays(piece.inside(offset_of!(Indexed<T>, value)), parts);
        self.1.add_arrays(piece.inside(offset_of!(Indexed<T>, index)), parts);
    }
}

impl<T: redop::Scalar, Values: Sealed<T>, Indices: Sealed<u64>, const K: usize> Sealed<[Indexed<T>; K]>
    for (Values, Indices)
{
    const ARRAYS: usize = Values::ARRAYS + Indices::ARRAYS;

    fn add_arrays<'a>(&'a mut self, piece: Piece, parts: &mut OutputParts<'a>) {
        let piece = Piece { count: K as u32, pitch: size_of::<Indexed<T>>() as u32, ..piece };
        Sealed::<Indexed<T>>::add_arrays(self, piece, parts);
    }
}

macro_rules! tuples {
    ($(($($output:ident $item:ident $at:tt),*))*) => {$(
        impl<$($item: DeviceValue, $output: Sealed<$item>),*> Sealed<($($item,)*)> for ($($output,)*) {
            const ARRAYS: usize = 0 $(+ $output::ARRAYS)*;

            fn add_arrays<'a>(&'a mut self, piece: Piece, parts: &mut OutputParts<'a>) {
                let offsets = tuples!(@offsets ($($item,)*), $($at)*);
                $(self.$at.add_arrays(piece.inside(offsets[$at]), parts);)*
            }
        }
    )*};
    (@offsets $whole:ty, $($at:tt)*) => { [$(offset_of!($whole, $at)),*] };
}

tuples! {
    (A S 0, B T 1)
    (A S 0, B T 1, C U 2)
    (A S 0, B T 1, C U 2, D V 3)
    (A S 0, B T 1, C U 2, D V 3, E W 4)
    (A S 0, B T 1, C U 2, D V 3, E W 4, F X 5)
    (A S 0, B T 1, C U 2, D V 3, E W 4, F X 5, G Y 6)
    (A S 0, B T 1, C U 2, D V 3, E W 4, F X 5, G Y 6, H Z 7)
}
