//! The RMS norm.

use candle_core::{D, Error, Result, Tensor};
use redop::closure;
use redop::ops::Sum;
use redop::prelude::*;
use redop_runtime::{Device, Discard, View, ViewMut};

use crate::element::with_type;
use crate::place::Place;
use crate::results::fill;

const NAME: &str = "rms_norm";

/// Returns `x / sqrt(mean(x²) + eps) * weight`, with the mean over the last dimension, in the shape and dtype of `x`.
/// `f16` and `bf16` are computed in `f32`, and rounded once.
///
/// It fails unless both tensors are on one device and hold the same float of 16 bits or more, and `weight` has one
/// dimension, as long as the last of `x`. It also has the [common errors](crate#errors).
pub fn rms_norm(x: &Tensor, weight: &Tensor, eps: f32) -> Result<Tensor> {
    if weight.dims() != [x.dim(D::Minus1)?] {
        let (lhs, rhs) = (x.shape().clone(), weight.shape().clone());
        return Err(Error::ShapeMismatchBinaryOp { lhs, rhs, op: NAME }.bt());
    }
    if x.dtype() != weight.dtype() {
        return Err(Error::DTypeMismatchBinaryOp { lhs: x.dtype(), rhs: weight.dtype(), op: NAME }.bt());
    }
    let place = Place::of(x, NAME)?;
    with_type!(floats, NAME, x.dtype(), |T| place.read::<T, _>(x, |view| {
        place.read(weight, |weight| {
            fill::<T>(&place, x.dims(), |normed| queue(&place.device, view, weight, eps, normed))
        })
    }))
}

fn queue<T: Scalar>(
    device: &Device,
    x: View<T>,
    weight: View<T>,
    eps: f32,
    normed: ViewMut<T>,
) -> std::result::Result<(), redop_runtime::Error> {
    let (len, eps) = ((weight.len() as u64).convert::<T::Real>(), eps.convert::<T::Real>());
    let scale = Sum
        .map_input(closure!(|x: T, _weight: T| x.convert::<T::Real>() * x.convert::<T::Real>()))
        .map_output(closure!(|squares: T::Real| T::Real::ONE / (squares / len + eps).sqrt()));
    let norm = closure!(|(x, weight): (T, T), scale: T::Real| {
        (x.convert::<T::Real>() * scale * weight.convert::<T::Real>()).convert::<T>()
    });
    let (last, weight) = (x.shape().len() - 1, weight.broadcast_to(x.shape())?);
    device.reduce_then_map_into(&scale, (x, weight), &[last], &norm, Discard, normed)
}
