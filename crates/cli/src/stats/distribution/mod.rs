//! A tensor's quantiles and histogram.

mod histogram;
mod narrowing;
mod values;

use redop_runtime::Device;

use super::reader::Reader;
use super::scan::Summary;
use super::tensor::Tensor;
use crate::Error;
pub use histogram::Histogram;
use values::{FromFile, Values};

pub const FRACTIONS: [f64; 5] = [0.01, 0.25, 0.5, 0.75, 0.99];

/// A tensor of up to so many numbers is held on the device. A larger one is read again for each pass.
const MAX_HELD: u64 = 1 << 25;

pub struct Distribution {
    /// One for each of [`FRACTIONS`].
    pub quantiles: Vec<f64>,
    /// `None` if no number is finite.
    pub histogram: Option<Histogram>,
}

/// `None` if the tensor has no real numbers.
pub fn of(
    device: &Device,
    reader: &mut Reader,
    tensor: &Tensor,
    summary: &Summary,
) -> Result<Option<Distribution>, Error> {
    let (Ok(encoding), Some(range)) = (&tensor.encoding, summary.range) else { return Ok(None) };
    let count = tensor.shape.iter().product::<u64>() - summary.nans;
    let mut values = FromFile { device, reader, tensor, dtype: encoding.dtype };
    let (quantiles, histogram) = if count <= MAX_HELD {
        let mut held = values.hold(count as usize)?;
        (device.quantiles(&held, 0, &FRACTIONS)?.to_vec()?, Histogram::of(device, &mut held, range)?)
    } else {
        let quantiles = narrowing::quantiles(device, &mut values, count, encoding.dtype, &FRACTIONS)?;
        (quantiles, Histogram::of(device, &mut values, range)?)
    };
    Ok(Some(Distribution { quantiles, histogram }))
}
