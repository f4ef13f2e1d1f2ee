//! The tensors that an operator's results become.

use candle_core::{Result, Tensor};
use redop::DeviceValue;
use redop::ops::Indexed;
use redop_runtime::{Narrow, Output, ViewMut};

use crate::element::Element;
use crate::place::{OrCandle, Place};

/// A result that tensors can hold. Sealed.
///
/// | result | tensors |
/// | --- | --- |
/// | an [`Element`] | one, of that dtype |
/// | `u64`, as from `Count` or the `Sum` of `u32`s | one of `i64`, since candle has no `u64`; larger values become `i64::MAX` |
/// | [`Indexed<T>`], as from `ArgMax` | the values, and the indices as `u32`, with `u32::MAX` for "no element" |
/// | a tuple of two to four results, which may be nested | a tuple of their tensors |
#[diagnostic::on_unimplemented(
    message = "no tensor can hold results of type `{Self}`",
    note = "convert them with `op.cast::<u8>()` or `op.map_output(..)`"
)]
pub trait Results: Sealed<Self::Tensors> {
    /// A `Tensor`, or a tuple of them.
    type Tensors;
}

pub trait Sealed<Tensors>: DeviceValue {
    type Output<'a>: Output<Self>;

    /// As [`Place::write`].
    fn write<R>(
        place: &Place,
        shape: &[usize],
        call: impl FnOnce(Self::Output<'_>) -> Result<R>,
    ) -> Result<(Tensors, R)>;

    /// Lets the parts of a tuple share a lifetime, which Rust does not do by itself for an associated type.
    fn shorten<'long: 'short, 'short>(output: Self::Output<'long>) -> Self::Output<'short>;
}

impl<T: Element> Results for T {
    type Tensors = Tensor;
}

impl<T: Element> Sealed<Tensor> for T {
    type Output<'a> = ViewMut<'a, T>;

    fn write<R>(
        place: &Place,
        shape: &[usize],
        call: impl FnOnce(Self::Output<'_>) -> Result<R>,
    ) -> Result<(Tensor, R)> {
        place.write(shape, call)
    }

    fn shorten<'long: 'short, 'short>(output: Self::Output<'long>) -> Self::Output<'short> {
        output
    }
}

impl Results for u64 {
    type Tensors = Tensor;
}

impl Sealed<Tensor> for u64 {
    type Output<'a> = Narrow<ViewMut<'a, i64>>;

    fn write<R>(
        place: &Place,
        shape: &[usize],
        call: impl FnOnce(Self::Output<'_>) -> Result<R>,
    ) -> Result<(Tensor, R)> {
        place.write(shape, |values| call(Narrow(values)))
    }

    fn shorten<'long: 'short, 'short>(output: Self::Output<'long>) -> Self::Output<'short> {
        output
    }
}

impl<T: Element> Results for Indexed<T> {
    type Tensors = (Tensor, Tensor);
}

impl<T: Element> Sealed<(Tensor, Tensor)> for Indexed<T> {
    type Output<'a> = (ViewMut<'a, T>, Narrow<ViewMut<'a, u32>>);

    fn write<R>(
        place: &Place,
        shape: &[usize],
        call: impl FnOnce(Self::Output<'_>) -> Result<R>,
    ) -> Result<((Tensor, Tensor), R)> {
        let (values, (indices, returned)) =
            place.write(shape, |values| place.write(shape, |indices| call((values, Narrow(indices)))))?;
        Ok(((values, indices), returned))
    }

    fn shorten<'long: 'short, 'short>(output: Self::Output<'long>) -> Self::Output<'short> {
        output
    }
}

/// Each part's `write` runs inside the one before, and the call inside the last.
macro_rules! tuples {
    ($(($($Part:ident $part:ident),*))*) => {$(
        impl<$($Part: Results),*> Results for ($($Part,)*) {
            type Tensors = ($($Part::Tensors,)*);
        }

        impl<$($Part: Results),*> Sealed<($($Part::Tensors,)*)> for ($($Part,)*) {
            type Output<'a> = ($($Part::Output<'a>,)*);

            fn write<R>(
                place: &Place,
                shape: &[usize],
                call: impl FnOnce(Self::Output<'_>) -> Result<R>,
            ) -> Result<(($($Part::Tensors,)*), R)> {
                let tuples!(@pattern returned; $($part)*) =
                    tuples!(@nest place, shape, call(($($Part::shorten($part),)*)); $($Part $part)*)?;
                Ok((($($part,)*), returned))
            }

            fn shorten<'long: 'short, 'short>(($($part,)*): Self::Output<'long>) -> Self::Output<'short> {
                ($($Part::shorten($part),)*)
            }
        }
    )*};
    (@pattern $last:ident;) => { $last };
    (@pattern $last:ident; $part:ident $($rest:ident)*) => { ($part, tuples!(@pattern $last; $($rest)*)) };
    (@nest $place:ident, $shape:ident, $call:expr;) => { $call };
    (@nest $place:ident, $shape:ident, $call:expr; $Part:ident $part:ident $($rest:ident)*) => {
        $Part::write($place, $shape, |$part| tuples!(@nest $place, $shape, $call; $($rest)*))
    };
}

tuples! {
    (A a, B b)
    (A a, B b, C c)
    (A a, B b, C c, D d)
}

/// New tensors of this shape, which `call` fills.
pub fn fill<Out: Results>(
    place: &Place,
    shape: &[usize],
    call: impl FnOnce(Out::Output<'_>) -> std::result::Result<(), redop_runtime::Error>,
) -> Result<Out::Tensors> {
    Out::write(place, shape, |output| call(output).or_candle()).map(|(tensors, ())| tensors)
}
