//! A tensor's numbers on the device, without its NaNs. As `f64` they need one set of kernels for all types.

use redop::DeviceFn;
use redop::prelude::*;
use redop_runtime::{Buffer, Device};

use crate::Error;
use crate::dtype::{Dtype, with_type};
use crate::stats::reader::{Reader, decode};
use crate::stats::tensor::Tensor;

/// Numbers that can be gone through several times.
pub trait Values {
    fn for_each_chunk(
        &mut self,
        take: &mut dyn FnMut(&Buffer<f64>) -> Result<(), Error>,
    ) -> Result<(), Error>;

    /// How many numbers `bin` puts in each of `bins`.
    fn count(
        &mut self,
        device: &Device,
        bin: &impl DeviceFn<f64, Out = Option<usize>>,
        bins: usize,
    ) -> Result<Vec<u64>, Error> {
        let mut totals = vec![0; bins];
        self.for_each_chunk(&mut |chunk| {
            let counts = device.reduce_bins(&redop::ops::Count, chunk, bin, bins)?.to_vec()?;
            totals.iter_mut().zip(counts).for_each(|(total, count)| *total += count);
            Ok(())
        })?;
        Ok(totals)
    }
}

impl Values for Buffer<f64> {
    fn for_each_chunk(
        &mut self,
        take: &mut dyn FnMut(&Buffer<f64>) -> Result<(), Error>,
    ) -> Result<(), Error> {
        take(self)
    }
}

pub struct FromFile<'a> {
    pub device: &'a Device,
    pub reader: &'a mut Reader,
    pub tensor: &'a Tensor,
    pub dtype: Dtype,
}

impl FromFile<'_> {
    /// All of them at once. There should be `count`.
    pub fn hold(&mut self, count: usize) -> Result<Buffer<f64>, Error> {
        let mut all = Vec::with_capacity(count);
        self.read(&mut |chunk| {
            all.extend_from_slice(chunk);
            Ok(())
        })?;
        Ok(self.device.upload(&all)?)
    }

    fn read(&mut self, take: &mut dyn FnMut(&[f64]) -> Result<(), Error>) -> Result<(), Error> {
        self.reader.progress.inc_length(self.tensor.bytes());
        let mut numbers = Vec::new();
        self.reader.for_each_chunk(self.tensor, &mut |bytes| {
            numbers.clear();
            with_type!(self.dtype, T => numbers.extend(decode::<T>(bytes).map(Scalar::to_f64)));
            numbers.retain(|number| !number.is_nan());
            take(&numbers)
        })
    }
}

impl Values for FromFile<'_> {
    fn for_each_chunk(
        &mut self,
        take: &mut dyn FnMut(&Buffer<f64>) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let device = self.device;
        self.read(&mut |chunk| take(&device.upload(chunk)?))
    }
}
