//! Runs an operator along the last axis of a candle tensor, with no copy, whatever its strides.
//!
//! `cargo run` uses the CPU, and `cargo run --features cuda` a GPU too.

use candle_core::{CpuStorage, CustomOp1, D, Error, Layout, Result, Shape, Tensor};
use redop::prelude::*;
use redop_runtime::{Device, View};

/// The largest element less the smallest, in one pass.
#[derive(Clone, Copy, DeviceValue)]
struct Spread;

#[reduction_op(commutative, exact)]
impl Reduction<f32> for Spread {
    type Acc = (f32, f32);
    type Out = f32;

    fn identity(&self) -> (f32, f32) {
        (f32::INFINITY, f32::NEG_INFINITY)
    }

    fn lift(&self, x: f32, _index: u64) -> (f32, f32) {
        (x, x)
    }

    fn combine(&self, left: (f32, f32), right: (f32, f32)) -> (f32, f32) {
        (left.0.min(right.0), left.1.max(right.1))
    }

    fn finish(&self, (least, most): (f32, f32), _count: u64) -> f32 {
        most - least
    }
}

/// The device has a stream of its own. Borrowing candle's memory orders the two streams.
struct AlongLastAxis(Device);

/// The strides, the axis to reduce, and the result's shape.
fn describe(layout: &Layout) -> Result<(Vec<isize>, [usize; 1], Shape)> {
    let (_, kept) = layout.dims().split_last().ok_or(Error::msg("a scalar has no axis"))?;
    Ok((layout.stride().iter().map(|&stride| stride as isize).collect(), [kept.len()], kept.into()))
}

impl CustomOp1 for AlongLastAxis {
    fn name(&self) -> &'static str {
        "spread"
    }

    fn cpu_fwd(&self, storage: &CpuStorage, layout: &Layout) -> Result<(CpuStorage, Shape)> {
        let (strides, axes, shape) = describe(layout)?;
        let mut output = vec![0.0; shape.elem_count()];
        View::of_slice_strided(storage.as_slice::<f32>()?, layout.start_offset(), layout.dims(), &strides)
            .and_then(|input| self.0.reduce_axes_into(&Spread, input, &axes, &mut output[..]))
            .map_err(Error::wrap)?;
        Ok((CpuStorage::F32(output), shape))
    }

    #[cfg(feature = "cuda")]
    fn cuda_fwd(
        &self,
        storage: &candle_core::CudaStorage,
        layout: &Layout,
    ) -> Result<(candle_core::CudaStorage, Shape)> {
        let (strides, axes, shape) = describe(layout)?;
        let (input, mut output) =
            (storage.as_cuda_slice::<f32>()?, storage.device.alloc_zeros::<f32>(shape.elem_count())?);
        let mut queue = || {
            let (input, mut output) = (self.0.borrow(input)?, self.0.borrow_mut(&mut output)?);
            let input = input.strided(layout.start_offset(), layout.dims(), &strides)?;
            self.0.reduce_axes_into(&Spread, input, &axes, output.slice_mut(..)?)
        };
        queue().map_err(Error::wrap)?;
        Ok((candle_core::CudaStorage::wrap_cuda_slice(output, storage.device.clone()), shape))
    }
}

fn check(place: &candle_core::Device, op: &AlongLastAxis) -> Result<()> {
    let whole = Tensor::randn(0f32, 1.0, (8, 300, 257), place)?;
    for tensor in [whole.clone(), whole.permute((2, 0, 1))?.narrow(0, 3, 200)?, whole.narrow(2, 1, 5)?] {
        let expected = (tensor.max(D::Minus1)? - tensor.min(D::Minus1)?)?;
        assert_eq!(tensor.apply_op1_no_bwd(op)?.to_vec2::<f32>()?, expected.to_vec2::<f32>()?);
    }
    println!("on {}: the spreads agree with candle's", op.0);
    Ok(())
}

fn main() -> Result<()> {
    check(&candle_core::Device::Cpu, &AlongLastAxis(Device::cpu()))?;
    if cfg!(feature = "cuda") {
        check(&candle_core::Device::new_cuda(0)?, &AlongLastAxis(Device::gpu(0).map_err(Error::wrap)?))?;
    }
    Ok(())
}
