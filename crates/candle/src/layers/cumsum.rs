//! Running sums.

use candle_core::shape::Dim;
use candle_core::{Result, Tensor};
use redop::ops::Sum;
use redop::prelude::*;
use redop_runtime::Scan;

use crate::element::with_type;
use crate::place::Place;
use crate::results::fill;

/// Returns the running sums along `dim`, in the shape and dtype of `x`. `f16` and `bf16` are added in `f32`, and each
/// sum is rounded once. Integers wrap.
///
/// It fails if there is no such dimension, for `i16` and floats of under 16 bits, and with the
/// [common errors](crate#errors).
pub fn cumsum(x: &Tensor, dim: impl Dim) -> Result<Tensor> {
    along(x, dim.to_index(x.shape(), "cumsum")?)
}

fn along(x: &Tensor, axis: usize) -> Result<Tensor> {
    let place = Place::of(x, "cumsum")?;
    with_type!(numbers, "cumsum", x.dtype(), |T| place.read::<T, _>(x, |view| {
        fill::<T>(&place, x.dims(), |sums| {
            place.device.scan_axis_into(&Sum.cast::<T>(), view, axis, Scan::inclusive(), sums)
        })
    }))
}
