//! redop's calls as methods of `Tensor`.

use candle_core::shape::{Dim, Dims};
use candle_core::{Error, Result, Tensor};
use redop::{DeviceFn, Reduction};
use redop_runtime::{Discard, Scan};

use crate::element::{Element, with_type};
use crate::place::{PerDim, Place};
use crate::ranks::{quantiles, top_k};
use crate::results::{Results, fill};

/// Runs any operator on a tensor, whatever its strides. Sealed.
///
/// An operator is compiled for one type, so a call names it: `x.reduce::<f32, _>(&Max, D::Minus1)`. The results are
/// new tensors on the same device, as [`Results`] describes. Every method also has the [common errors](crate#errors),
/// and returns a panic in an operator [as an error](crate#faults-on-a-gpu).
pub trait TensorExt: Sealed {
    /// Returns the operator's result over `dims`, which are left out of the shape. An element's index is row-major
    /// over `dims`, in ascending order.
    ///
    /// It fails unless the tensor holds `T`, or if a dimension is out of range or repeated.
    fn reduce<T: Element, Op: Reduction<T, Out: Results>>(
        &self,
        op: &Op,
        dims: impl Dims,
    ) -> Result<<Op::Out as Results>::Tensors>;

    /// Returns what [`reduce`](Self::reduce) does, with `dims` kept at length 1. It fails when that does.
    fn reduce_keepdim<T: Element, Op: Reduction<T, Out: Results>>(
        &self,
        op: &Op,
        dims: impl Dims,
    ) -> Result<<Op::Out as Results>::Tensors>;

    /// Returns the operator's result for every prefix along `dim`, in the tensor's shape.
    ///
    /// It fails unless the tensor holds `T` and has that dimension.
    fn scan<T: Element, Op: Reduction<T, Out: Results>>(
        &self,
        op: &Op,
        dim: impl Dim,
        scan: Scan,
    ) -> Result<<Op::Out as Results>::Tensors>;

    /// Returns `f(x, r)` for each element `x`, where `r` is the operator's result over `dims` for that element's row.
    ///
    /// It fails unless the tensor holds `T`, or if a dimension is out of range or repeated.
    fn reduce_then_map<T: Element, Op: Reduction<T>, F: DeviceFn<(T, Op::Out), Out: Results>>(
        &self,
        op: &Op,
        dims: impl Dims,
        f: &F,
    ) -> Result<<F::Out as Results>::Tensors>;

    /// Returns the operator's result for each of `groups` groups, which take the place of the first dimension. `keys`
    /// has the group of each position along that, as `u8`, `u32`, `i32` or `i64`. An empty group gets the result for
    /// no elements. On a GPU this waits, to learn whether the keys were good.
    ///
    /// It fails unless the tensor holds `T`, and `keys` is on its device with one dimension, as long as its first. It
    /// also fails if a key is negative, or not below `groups`.
    fn reduce_by_key<T: Element, Op: Reduction<T, Out: Results>>(
        &self,
        op: &Op,
        keys: &Tensor,
        groups: usize,
    ) -> Result<<Op::Out as Results>::Tensors>;

    /// Returns the `k` greatest elements along `dim`, greatest first, and their indices as `u32`. NaNs rank above all
    /// else, and the first of equals wins. The results take the place of `dim`, and are contiguous if that is the last.
    /// Rows whose elements are not next to each other are copied first.
    ///
    /// It fails if there is no such dimension, if `k` is longer than it, or for `i16` and floats of under 16 bits.
    fn top_k(&self, k: usize, dim: impl Dim) -> Result<(Tensor, Tensor)>;

    /// Returns a quantile along `dim` for each fraction, so 0.5 gives the median. They interpolate as NumPy's do by
    /// default, and are `f32` for `f32` and narrower floats, else `f64`. A row that is empty or has a NaN gives NaN.
    /// Shapes and copies are as for [`top_k`](Self::top_k).
    ///
    /// It fails if there is no such dimension, if a fraction is not from 0 to 1, or for `i16` and floats of under 16
    /// bits.
    fn quantiles(&self, fractions: &[f64], dim: impl Dim) -> Result<Tensor>;
}

pub trait Sealed {}

impl Sealed for Tensor {}

impl TensorExt for Tensor {
    fn reduce<T: Element, Op: Reduction<T, Out: Results>>(
        &self,
        op: &Op,
        dims: impl Dims,
    ) -> Result<<Op::Out as Results>::Tensors> {
        let axes = dims.to_indexes(self.shape(), "reduce")?;
        let kept = (0..self.rank()).filter(|axis| !axes.contains(axis));
        let shape: PerDim<usize> = kept.map(|axis| self.dims()[axis]).collect();
        reduce_to::<T, Op>(self, op, &axes, &shape)
    }

    fn reduce_keepdim<T: Element, Op: Reduction<T, Out: Results>>(
        &self,
        op: &Op,
        dims: impl Dims,
    ) -> Result<<Op::Out as Results>::Tensors> {
        let axes = dims.to_indexes(self.shape(), "reduce")?;
        let mut shape = PerDim::from_slice(self.dims());
        axes.iter().for_each(|&axis| shape[axis] = 1);
        reduce_to::<T, Op>(self, op, &axes, &shape)
    }

    fn scan<T: Element, Op: Reduction<T, Out: Results>>(
        &self,
        op: &Op,
        dim: impl Dim,
        scan: Scan,
    ) -> Result<<Op::Out as Results>::Tensors> {
        let axis = dim.to_index(self.shape(), "scan")?;
        let place = Place::checking_faults(self, "scan")?;
        place.read::<T, _>(self, |x| {
            fill::<Op::Out>(&place, self.dims(), |out| place.device.scan_axis_into(op, x, axis, scan, out))
        })
    }

    fn reduce_then_map<T: Element, Op: Reduction<T>, F: DeviceFn<(T, Op::Out), Out: Results>>(
        &self,
        op: &Op,
        dims: impl Dims,
        f: &F,
    ) -> Result<<F::Out as Results>::Tensors> {
        let axes = dims.to_indexes(self.shape(), "reduce_then_map")?;
        let place = Place::checking_faults(self, "reduce_then_map")?;
        place.read::<T, _>(self, |x| {
            fill::<F::Out>(&place, self.dims(), |out| {
                place.device.reduce_then_map_into(op, x, &axes, f, Discard, out)
            })
        })
    }

    fn reduce_by_key<T: Element, Op: Reduction<T, Out: Results>>(
        &self,
        op: &Op,
        keys: &Tensor,
        groups: usize,
    ) -> Result<<Op::Out as Results>::Tensors> {
        const NAME: &str = "reduce_by_key";
        if keys.dims() != [self.dim(0)?] {
            let (lhs, rhs) = (self.shape().clone(), keys.shape().clone());
            return Err(Error::ShapeMismatchBinaryOp { lhs, rhs, op: NAME }.bt());
        }
        let mut shape = PerDim::from_slice(self.dims());
        shape[0] = groups;
        let place = Place::checking_faults(self, NAME)?;
        place.read::<T, _>(self, |x| {
            with_type!(integers, NAME, keys.dtype(), |Key| place.read::<Key, _>(keys, |keys| {
                fill::<Op::Out>(&place, &shape, |out| {
                    place.device.reduce_by_key_into(op, x, keys, groups, out)
                })
            }))
        })
    }

    fn top_k(&self, k: usize, dim: impl Dim) -> Result<(Tensor, Tensor)> {
        top_k(self, k, dim.to_index(self.shape(), "top_k")?)
    }

    fn quantiles(&self, fractions: &[f64], dim: impl Dim) -> Result<Tensor> {
        quantiles(self, fractions, dim.to_index(self.shape(), "quantiles")?)
    }
}

fn reduce_to<T: Element, Op: Reduction<T, Out: Results>>(
    tensor: &Tensor,
    op: &Op,
    axes: &[usize],
    shape: &[usize],
) -> Result<<Op::Out as Results>::Tensors> {
    let place = Place::checking_faults(tensor, "reduce")?;
    place.read::<T, _>(tensor, |x| {
        fill::<Op::Out>(&place, shape, |out| place.device.reduce_axes_into(op, x, axes, out))
    })
}
