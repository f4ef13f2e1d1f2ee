//! Softmax.

use candle_core::shape::Dim;
use candle_core::{Result, Tensor};
use redop::closure;
use redop::math::{exp_approx, maximum, maximum_of, wide_sum};
use redop::prelude::*;
use redop_runtime::{Device, Discard, View, ViewMut};

use crate::element::with_type;
use crate::place::Place;
use crate::results::fill;

/// Returns the softmax along `dim`, in the shape and dtype of `x`. `f16` and `bf16` are computed in `f32`, and rounded
/// once. An element of -inf gets 0. A row gets NaNs if it has a NaN or +inf, or nothing but -inf.
///
/// It fails unless `x` has that dimension and holds a float of 16 bits or more, and with the
/// [common errors](crate#errors).
pub fn softmax(x: &Tensor, dim: impl Dim) -> Result<Tensor> {
    along(x, dim.to_index(x.shape(), "softmax")?)
}

fn along(x: &Tensor, axis: usize) -> Result<Tensor> {
    let place = Place::of(x, "softmax")?;
    with_type!(floats, "softmax", x.dtype(), |T| place.read::<T, _>(x, |logits| {
        fill::<T>(&place, x.dims(), |shares| queue(&place.device, logits, axis, shares))
    }))
}

fn queue<T: Scalar>(
    device: &Device,
    logits: View<T>,
    axis: usize,
    shares: ViewMut<T>,
) -> std::result::Result<(), redop_runtime::Error> {
    let share = closure!(|x: T, (peak, scale): (T::Real, T::Real)| {
        (exp_approx(x.convert::<T::Real>() - peak) * scale).convert::<T>()
    });
    device.reduce_then_map_into(&PeakAndScale, logits, &[axis], &share, Discard, shares)
}

/// A row's greatest element, and 1 over its sum of `exp(x - peak)`. `LogSumExp` rounds the two into one number, which
/// would give every element of a row that is masked with `f32::MIN` the share 1.
#[derive(Clone, Copy, DeviceValue)]
struct PeakAndScale;

/// The peak is never below the least finite value, so that -inf is never subtracted from itself.
#[derive(Clone, Copy, DeviceValue)]
struct Exponentials<R> {
    peak: R,
    sum: R,
}

#[reduction_op(commutative)]
impl<T: Scalar> Reduction<T> for PeakAndScale {
    type Acc = Exponentials<T::Real>;
    type Out = (T::Real, T::Real);

    fn identity(&self) -> Self::Acc {
        Exponentials { peak: T::Real::MIN, sum: T::Real::ZERO }
    }

    fn lift(&self, x: T, _index: u64) -> Self::Acc {
        let peak = maximum(x.convert(), T::Real::MIN);
        Exponentials { peak, sum: exp_approx(x.convert::<T::Real>() - peak) }
    }

    fn combine(&self, left: Self::Acc, right: Self::Acc) -> Self::Acc {
        let (high, low) = if right.peak > left.peak { (right.sum, left.sum) } else { (left.sum, right.sum) };
        let sum = high + low * exp_approx(-(left.peak - right.peak).abs());
        Exponentials { peak: maximum(left.peak, right.peak), sum }
    }

    fn finish(&self, acc: Self::Acc, _count: u64) -> Self::Out {
        (acc.peak, T::Real::ONE / acc.sum)
    }

    fn fold<const N: usize>(&self, acc: &mut Self::Acc, pack: [T; N], _first_index: u64) {
        let peak = maximum(acc.peak, maximum_of(pack).convert());
        let terms = pack.map(|x| exp_approx(x.convert::<T::Real>() - peak));
        *acc = Exponentials { peak, sum: acc.sum * exp_approx(acc.peak - peak) + wide_sum(terms) };
    }
}
