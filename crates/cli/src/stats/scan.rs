//! Reduces each chunk of a tensor on the device, and merges the results.

use redop::ops::{Merge, Partial};
use redop::prelude::*;
use redop_runtime::Device;
use serde_json::{Value, json};

use super::operators::{OF_REALS, OfComplex, RowMajor};
use super::reader::{Reader, Stored, decode};
use super::tensor::{Encoding, Tensor};
use crate::Error;
use crate::dtype::{Dtype, with_type};

/// A statistic that does not exist is null.
pub struct Summary {
    pub min: Value,
    pub max: Value,
    pub argmax: Value,
    pub mean: Value,
    pub std: Value,
    pub nans: u64,
    /// `min` and `max`, if they are real numbers.
    pub range: Option<[f64; 2]>,
}

impl Summary {
    fn new(len: u64, kept: u64, statistics: [Value; 5]) -> Self {
        let [min, max, argmax, mean, std] = if kept == 0 { Default::default() } else { statistics };
        Self { min, max, argmax, mean, std, nans: len - kept, range: None }
    }
}

/// JSON has no infinities, so they are the strings that `float` and `parse` read back.
pub fn number<T: Scalar>(x: T) -> Value {
    match x.to_f64() {
        real if real.is_infinite() => real.to_string().into(),
        real if T::IS_FLOAT => real.into(),
        real if real < 0.0 => x.convert::<i64>().into(),
        _ => x.convert::<u64>().into(),
    }
}

pub struct Scanner<'a> {
    pub device: &'a Device,
    pub reader: &'a mut Reader,
    pub tensor: &'a Tensor,
    pub encoding: Encoding,
}

impl Scanner<'_> {
    pub fn summarise(&mut self) -> Result<Summary, Error> {
        match self.encoding.dtype {
            Dtype::F32 if self.encoding.is_complex => self.complex::<f32>(),
            Dtype::F64 if self.encoding.is_complex => self.complex::<f64>(),
            dtype => with_type!(dtype, T => self.real::<T>()),
        }
    }

    fn real<T: Scalar + Stored>(&mut self) -> Result<Summary, Error> {
        let ((min, max, ((mean, std), kept)), len) = self.reduce::<T, _>(OF_REALS)?;
        let statistics = [number(min), number(max.value), max.index.into(), number(mean), number(std)];
        let range = (kept > 0).then(|| [min.to_f64(), max.value.to_f64()]);
        Ok(Summary { range, ..Summary::new(len, kept, statistics) })
    }

    fn complex<T: Float>(&mut self) -> Result<Summary, Error>
    where
        [T; 2]: Stored,
    {
        let (all, len) = self.reduce::<[T; 2], _>(OfComplex)?;
        let [re, im] = all.parts;
        let (min, max, mean) =
            (json!(all.min.map(number)), json!(all.max.map(number)), json!([re.0, im.0].map(number)));
        let std = if re.1.is_nan() || im.1.is_nan() { f64::NAN } else { re.1.hypot(im.1) };
        Ok(Summary::new(len, all.count, [min, max, all.argmax.into(), mean, number(std)]))
    }

    /// Gives the result and the number of elements.
    fn reduce<T: Stored, Op: Reduction<T>>(&mut self, op: Op) -> Result<(Op::Out, u64), Error> {
        let op = RowMajor::new(op, if self.encoding.is_column_major { &self.tensor.shape } else { &[] });
        let (device, merge) = (self.device, Merge(op));
        let mut all = merge.identity();
        self.reader.for_each_chunk(self.tensor, &mut |bytes| {
            let values: Vec<T> = decode(bytes).collect();
            let piece = device.reduce(&Partial { op, first_index: all.count() }, &device.upload(&values)?)?;
            all = merge.combine(all, piece);
            Ok(())
        })?;
        Ok((merge.finish(all, 0), all.count()))
    }
}
