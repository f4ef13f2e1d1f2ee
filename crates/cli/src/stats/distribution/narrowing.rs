//! Exact quantiles of more numbers than are held at once.
//!
//! Each number has a key that sorts as it does. A pass counts the next digit of the keys that start as a wanted one
//! is known to, which tells that key's digit.

use redop::closure;
use redop::prelude::*;
use redop_runtime::Device;

use super::Values;
use crate::Error;
use crate::dtype::Dtype;

const DIGIT_BITS: u32 = 12;
const SIGN: u64 = 1 << 63;

/// A number whose place in the sorted order is known.
struct Wanted {
    /// The digits of its key that have been found.
    prefix: u64,
    /// How many of the keys with that prefix come before it.
    rank: u64,
}

/// What `Device::quantiles` would give. There are `count` values, at least one, which were converted from `dtype`.
pub fn quantiles(
    device: &Device,
    values: &mut impl Values,
    count: u64,
    dtype: Dtype,
    fractions: &[f64],
) -> Result<Vec<f64>, Error> {
    let places: Vec<f64> = fractions.iter().map(|fraction| fraction * (count - 1) as f64).collect();
    let ranks = places.iter().flat_map(|place| [place.floor() as u64, place.ceil() as u64]);
    let mut wanted: Vec<_> = ranks.map(|rank| Wanted { prefix: 0, rank }).collect();
    let key_bits = key_bits(dtype);
    for known_bits in (0..key_bits).step_by(DIGIT_BITS as usize) {
        narrow(device, values, &mut wanted, known_bits, DIGIT_BITS.min(key_bits - known_bits))?;
    }

    let between = |(neighbours, place): (&[Wanted], &f64)| {
        let neighbours: Vec<_> = neighbours.iter().map(|found| number_of(found.prefix, key_bits)).collect();
        Ok(device.quantiles(&device.upload(&neighbours)?, 0, &[place.fract()])?.to_vec()?[0])
    };
    wanted.chunks(2).zip(&places).map(between).collect()
}

/// Adds a digit to each prefix.
fn narrow(
    device: &Device,
    values: &mut impl Values,
    wanted: &mut [Wanted],
    known_bits: u32,
    digit_bits: u32,
) -> Result<(), Error> {
    let mut prefixes: Vec<u64> = wanted.iter().map(|wanted| wanted.prefix).collect();
    prefixes.sort_unstable();
    prefixes.dedup();
    let uploaded = device.upload(&prefixes)?;
    let table = uploaded.table();
    let digits = 1usize << digit_bits;
    let bin = closure!(|x: f64| {
        let start = key_of(x) >> (64 - known_bits - digit_bits);
        let slot = table.iter().position(|prefix| *prefix == start >> digit_bits);
        slot.map(|slot| slot * digits + (start as usize & (digits - 1)))
    });
    let counts = values.count(device, &bin, prefixes.len() * digits)?;

    for wanted in wanted {
        let slot = prefixes.partition_point(|&prefix| prefix < wanted.prefix);
        let counts = &counts[slot * digits..][..digits];
        let mut digit = 0;
        while digit + 1 < digits && wanted.rank >= counts[digit] {
            wanted.rank -= counts[digit];
            digit += 1;
        }
        wanted.prefix = wanted.prefix << digit_bits | digit as u64;
    }
    Ok(())
}

/// The leading bits of an `f64` that a value of this type can set: the sign, the exponent and some of the fraction.
fn key_bits(dtype: Dtype) -> u32 {
    let fraction_bits = match dtype {
        Dtype::Bool => 0,
        Dtype::I8 | Dtype::U8 | Dtype::F8E4M3 | Dtype::F8E5M2 | Dtype::Bf16 => 7,
        Dtype::F16 => 10,
        Dtype::I16 | Dtype::U16 => 15,
        Dtype::F32 => 23,
        Dtype::I32 | Dtype::U32 => 31,
        Dtype::I64 | Dtype::U64 | Dtype::F64 => 52,
    };
    12 + fraction_bits
}

/// Adding zero drops a zero's sign.
#[device_fn]
fn key_of(x: f64) -> u64 {
    let bits = (x + 0.0).to_bits();
    if bits & SIGN == 0 { bits | SIGN } else { !bits }
}

/// The number whose key starts with these `bits` bits.
fn number_of(prefix: u64, bits: u32) -> f64 {
    let unused = 64 - bits;
    let is_negative = prefix << unused & SIGN == 0;
    f64::from_bits(if is_negative { !prefix << unused } else { prefix << unused ^ SIGN })
}

#[cfg(test)]
mod tests {
    use clap::ValueEnum;
    use redop_runtime::Buffer;

    use super::*;
    use crate::dtype::with_type;
    use crate::stats::reader::decode;

    impl Values for Vec<Buffer<f64>> {
        fn for_each_chunk(
            &mut self,
            take: &mut dyn FnMut(&Buffer<f64>) -> Result<(), Error>,
        ) -> Result<(), Error> {
            self.iter().try_for_each(take)
        }
    }

    #[test]
    fn chunks_of_any_type_give_the_quantiles_of_the_whole() {
        let device = Device::best().unwrap();
        let fractions = [0.0, 0.01, 0.5, 0.77, 1.0];
        let mut random = fastrand::Rng::with_seed(1);
        for &dtype in Dtype::value_variants() {
            // Any bits at all, so subnormals come too, and infinities in narrow floats.
            let bytes: Vec<u8> = (0..4000).map(|_| random.u8(..)).collect();
            let mut numbers: Vec<f64> =
                with_type!(dtype, T => decode::<T>(&bytes).map(Scalar::to_f64).collect());
            numbers.retain(|number| !number.is_nan());
            let whole = device.quantiles(&device.upload(&numbers).unwrap(), 0, &fractions).unwrap();
            let chunks = numbers.chunks(numbers.len() / 2 + 1).chain([&[][..]]);
            let mut chunks: Vec<_> = chunks.map(|chunk| device.upload(chunk).unwrap()).collect();
            let found = quantiles(&device, &mut chunks, numbers.len() as u64, dtype, &fractions).unwrap();
            assert_eq!(found, whole.to_vec().unwrap(), "{dtype}");
        }
    }
}
