//! Where a call runs: reading tensors there as redop's views, and making new ones from what it writes.

use std::alloc::{Layout, alloc_zeroed};
use std::ptr::NonNull;

use candle_core::op::BackpropOp;
use candle_core::{Error, Result, Shape, Storage, Tensor};
use redop_runtime::{Device, MAX_DIMENSIONS, View, ViewMut};
use smallvec::SmallVec;

use crate::element::Element;

/// A number for each dimension. Small calls are bound by the host, so this stays off the heap.
pub type PerDim<T> = SmallVec<[T; MAX_DIMENSIONS]>;

/// One call's device, as both libraries know it.
pub struct Place<'a> {
    pub device: Device,
    candle: &'a candle_core::Device,
    /// What errors name.
    op: &'static str,
    /// The CPU returns a fault at once.
    #[cfg_attr(not(feature = "cuda"), expect(dead_code))]
    checks_faults: bool,
}

impl<'a> Place<'a> {
    /// For a ready-made call. None of those can fault, so none looks for a fault.
    pub fn of(tensor: &'a Tensor, op: &'static str) -> Result<Self> {
        let candle = tensor.device();
        let device = match candle {
            candle_core::Device::Cpu => Device::cpu(),
            #[cfg(feature = "cuda")]
            candle_core::Device::Cuda(gpu) => crate::cuda::device_of(gpu)?,
            _ => candle_core::bail!(
                "{op}: the tensor is on {:?}, but redop-candle runs on the CPU and, with its feature `cuda`, on CUDA",
                candle.location()
            ),
        };
        Ok(Self { device, candle, op, checks_faults: false })
    }

    /// For a call with the user's operator or keys.
    pub fn checking_faults(tensor: &'a Tensor, op: &'static str) -> Result<Self> {
        Ok(Self { checks_faults: true, ..Self::of(tensor, op)? })
    }

    /// Gives `call` the tensor's elements where they lie.
    pub fn read<T: Element, R>(&self, tensor: &Tensor, call: impl FnOnce(View<T>) -> Result<R>) -> Result<R> {
        self.check_input::<T>(tensor)?;
        let (storage, layout) = tensor.storage_and_layout();
        let (offset, shape) = (layout.start_offset(), layout.dims());
        let strides: PerDim<isize> = layout.stride().iter().map(|&stride| stride as isize).collect();
        match &*storage {
            Storage::Cpu(storage) => {
                call(View::of_slice_strided(storage.as_slice()?, offset, shape, &strides).or_candle()?)
            }
            #[cfg(feature = "cuda")]
            Storage::Cuda(storage) => {
                let borrowed = self.device.borrow(storage.as_cuda_slice::<T>()?).or_candle()?;
                call(borrowed.strided(offset, shape, &strides).or_candle()?)
            }
            _ => candle_core::bail!("{}: the tensor's storage is not on its device", self.op),
        }
    }

    fn check_input<T: Element>(&self, tensor: &Tensor) -> Result<()> {
        let op = self.op;
        if tensor.dtype() != T::DTYPE {
            return Err(Error::UnexpectedDType { msg: op, expected: T::DTYPE, got: tensor.dtype() }.bt());
        }
        if !self.candle.same_device(tensor.device()) {
            let (lhs, rhs) = (self.candle.location(), tensor.device().location());
            return Err(Error::DeviceMismatchBinaryOp { lhs, rhs, op }.bt());
        }
        if tensor.track_op() {
            let advice = "the tensor needs a gradient; if this call need not pass it on, use `detach()`";
            return Err(Error::BackwardNotSupported { op }.context(advice).bt());
        }
        Ok(())
    }

    /// A new contiguous tensor, and what `call` returns. Unless it fails, `call` writes every element.
    pub fn write<T: Element, R>(
        &self,
        shape: &[usize],
        call: impl FnOnce(ViewMut<T>) -> Result<R>,
    ) -> Result<(Tensor, R)> {
        let no_room = || Error::msg(format!("{}: there is no room for a result of shape {shape:?}", self.op));
        let len = shape.iter().try_fold(1usize, |len, &dim| len.checked_mul(dim)).ok_or_else(no_room)?;
        Layout::array::<T>(len).map_err(|_| no_room())?;
        let (storage, returned) = match self.candle {
            #[cfg(feature = "cuda")]
            candle_core::Device::Cuda(gpu) => {
                // SAFETY: any bits are an `Element`, and the slice is dropped unread unless `call` has filled it.
                let mut slice = unsafe { gpu.alloc::<T>(len) }?;
                let mut borrowed = self.device.borrow_mut(&mut slice).or_candle()?;
                let returned = call(borrowed.slice_mut(..).or_candle()?)?;
                match self.checks_faults {
                    true => borrowed.finish().or_candle()?,
                    false => drop(borrowed),
                }
                (Storage::Cuda(T::wrap_cuda_slice(slice, gpu.clone())), returned)
            }
            _ => {
                let mut values = host_zeros::<T>(len).ok_or_else(no_room)?;
                let returned = call(ViewMut::of_slice(&mut values, &[len]).or_candle()?)?;
                (Storage::Cpu(T::to_cpu_storage_owned(values)), returned)
            }
        };
        Ok((Tensor::from_storage(storage, Shape::from_dims(shape), BackpropOp::none(), false), returned))
    }
}

/// A slice must hold values before redop writes it. The allocator's zeros cost nothing when they are fresh pages.
fn host_zeros<T: Element>(len: usize) -> Option<Vec<T>> {
    if len == 0 {
        return Some(Vec::new());
    }
    let layout = Layout::array::<T>(len).ok()?;
    // SAFETY: no `Element` is empty, so neither is the layout.
    let start = NonNull::new(unsafe { alloc_zeroed(layout) })?;
    // SAFETY: the global allocator gave it with the layout of `len` values, and zero bits are an `Element`.
    Some(unsafe { Vec::from_raw_parts(start.as_ptr().cast(), len, len) })
}

/// Turns redop's errors into candle's.
pub trait OrCandle<T> {
    fn or_candle(self) -> Result<T>;
}

impl<T> OrCandle<T> for std::result::Result<T, redop_runtime::Error> {
    fn or_candle(self) -> Result<T> {
        self.map_err(Error::wrap)
    }
}
