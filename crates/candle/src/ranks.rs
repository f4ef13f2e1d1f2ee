//! Top-k and quantiles, which give several results in place of a dimension.

use candle_core::{Result, Tensor};
use redop::Scalar;
use redop::ops::Indexed;

use crate::element::with_type;
use crate::place::{OrCandle, PerDim, Place};
use crate::results::fill;

pub fn top_k(tensor: &Tensor, k: usize, axis: usize) -> Result<(Tensor, Tensor)> {
    let len = tensor.dims()[axis];
    // Before the results are allocated, so that a huge `k` is not called a lack of memory.
    if k > len {
        return Err(redop_runtime::Error::KTooLarge { k, len }).or_candle();
    }
    let (place, shape) = (Place::of(tensor, "top_k")?, results_last(tensor, axis, k));
    let (values, indices) = with_type!(numbers, "top_k", tensor.dtype(), |T| {
        place.read::<T, _>(tensor, |x| {
            fill::<Indexed<T>>(&place, &shape, |out| place.device.top_k_into(x, axis, k, out))
        })
    })?;
    Ok((last_to(axis, values)?, last_to(axis, indices)?))
}

pub fn quantiles(tensor: &Tensor, fractions: &[f64], axis: usize) -> Result<Tensor> {
    let (place, shape) = (Place::of(tensor, "quantiles")?, results_last(tensor, axis, fractions.len()));
    let quantiles = with_type!(numbers, "quantiles", tensor.dtype(), |T| {
        place.read::<T, _>(tensor, |x| {
            fill::<<T as Scalar>::Real>(&place, &shape, |out| {
                place.device.quantiles_into(x, axis, fractions, out)
            })
        })
    })?;
    last_to(axis, quantiles)
}

/// The shape that redop writes: the other dimensions, and then a row's results.
fn results_last(tensor: &Tensor, axis: usize, results: usize) -> PerDim<usize> {
    let mut shape = PerDim::from_slice(tensor.dims());
    shape.remove(axis);
    shape.push(results);
    shape
}

/// The same elements, with the last dimension moved to `axis`.
fn last_to(axis: usize, tensor: Tensor) -> Result<Tensor> {
    let last = tensor.rank() - 1;
    if axis == last {
        return Ok(tensor);
    }
    let mut order: Vec<usize> = (0..last).collect();
    order.insert(axis, last);
    tensor.permute(order)
}
