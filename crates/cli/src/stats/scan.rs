//! Reads a tensor in chunks, and reduces each on the device.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

use indicatif::ProgressBar;
use redop::ops::{Merge, Partial};
use redop::prelude::*;
use redop_runtime::Device;
use serde_json::{Value, json};

use super::files::Tensor;
use super::operators::{OF_REALS, OfComplex, RowMajor};
use crate::Error;
use crate::dtype::{Dtype, with_type};

const CHUNK_BYTES: u64 = 32 << 20;

/// A statistic that does not exist is null.
pub struct Summary {
    pub min: Value,
    pub max: Value,
    pub argmax: Value,
    pub mean: Value,
    pub std: Value,
    pub nans: u64,
}

impl Summary {
    fn new(len: u64, kept: u64, statistics: [Value; 5]) -> Self {
        let [min, max, argmax, mean, std] = if kept == 0 { Default::default() } else { statistics };
        Self { min, max, argmax, mean, std, nans: len - kept }
    }
}

/// JSON has no infinities, so they are the strings that `float` and `parse` read back.
fn number<T: Scalar>(x: T) -> Value {
    match x.to_f64() {
        real if real.is_infinite() => real.to_string().into(),
        real if T::IS_FLOAT => real.into(),
        real if real < 0.0 => x.convert::<i64>().into(),
        _ => x.convert::<u64>().into(),
    }
}

/// A value as a file stores it, in little-endian bytes.
trait Stored: DeviceValue {
    fn decode(bytes: &[u8]) -> Self;
}

macro_rules! stored {
    ($($($ty:ty),*: |$bytes:ident| $decode:expr;)*) => {$($(
        impl Stored for $ty {
            #[inline]
            fn decode($bytes: &[u8]) -> Self {
                $decode
            }
        }
    )*)*};
}

stored! {
    bool: |bytes| bytes[0] != 0;
    float8::F8E4M3, float8::F8E5M2: |bytes| Self::from_bits(bytes[0]);
    i8, i16, i32, i64, u8, u16, u32, u64, half::f16, half::bf16, f32, f64:
        |bytes| Self::from_le_bytes(std::array::from_fn(|at| bytes[at]));
    [f32; 2], [f64; 2]: |bytes| [0, bytes.len() / 2].map(|start| Stored::decode(&bytes[start..]));
}

pub struct Scanner<'a> {
    pub device: &'a Device,
    pub file: File,
    pub path: &'a Path,
    pub progress: &'a ProgressBar,
}

impl Scanner<'_> {
    pub fn summarise(&mut self, tensor: &Tensor) -> Result<Summary, Error> {
        match tensor.dtype {
            Dtype::F32 if tensor.is_complex => self.complex::<f32>(tensor),
            Dtype::F64 if tensor.is_complex => self.complex::<f64>(tensor),
            dtype => with_type!(dtype, T => self.real::<T>(tensor)),
        }
    }

    fn real<T: Scalar + Stored>(&mut self, tensor: &Tensor) -> Result<Summary, Error> {
        let ((min, max, ((mean, std), kept)), len) = self.reduce::<T, _>(OF_REALS, tensor)?;
        Ok(Summary::new(
            len,
            kept,
            [number(min), number(max.value), max.index.into(), number(mean), number(std)],
        ))
    }

    fn complex<T: Float>(&mut self, tensor: &Tensor) -> Result<Summary, Error>
    where
        [T; 2]: Stored,
    {
        let (all, len) = self.reduce::<[T; 2], _>(OfComplex, tensor)?;
        let [re, im] = all.parts;
        let (min, max, mean) =
            (json!(all.min.map(number)), json!(all.max.map(number)), json!([re.0, im.0].map(number)));
        let std = if re.1.is_nan() || im.1.is_nan() { f64::NAN } else { re.1.hypot(im.1) };
        Ok(Summary::new(len, all.count, [min, max, all.argmax.into(), mean, number(std)]))
    }

    /// Gives the result and the number of elements.
    fn reduce<T: Stored, Op: Reduction<T>>(
        &mut self,
        op: Op,
        tensor: &Tensor,
    ) -> Result<(Op::Out, u64), Error> {
        let op = RowMajor::new(op, if tensor.is_column_major { &tensor.shape } else { &[] });
        let (merge, mut bytes) = (Merge(op), Vec::new());
        let mut all = merge.identity();
        for done in (0..tensor.bytes()).step_by(CHUNK_BYTES as usize) {
            bytes.resize(CHUNK_BYTES.min(tensor.bytes() - done) as usize, 0);
            let read = self
                .file
                .seek(SeekFrom::Start(tensor.start + done))
                .and_then(|_| self.file.read_exact(&mut bytes));
            read.map_err(|error| Error::File { path: self.path.into(), problem: error.into() })?;
            if tensor.is_big_endian {
                bytes
                    .chunks_exact_mut(size_of::<T>() >> u32::from(tensor.is_complex))
                    .for_each(<[u8]>::reverse);
            }
            let values: Vec<T> = bytes.chunks_exact(size_of::<T>()).map(T::decode).collect();
            let piece = self
                .device
                .reduce(&Partial { op, first_index: all.count() }, &self.device.upload(&values)?)?;
            all = merge.combine(all, piece);
            self.progress.inc(bytes.len() as u64);
        }
        Ok((merge.finish(all, 0), all.count()))
    }
}
