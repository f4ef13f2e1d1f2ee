//! Estimates how many distinct values there are, by HyperLogLog, and checks that against a hash set.

use std::collections::HashSet;

use redop::closure;
use redop::ops::Max;
use redop::prelude::*;
use redop_runtime::{Buffer, Device, Error, Input};

const BITS: u32 = 14;
/// With this many, the standard error is 0.8%.
pub const REGISTERS: usize = 1 << BITS;

#[device_fn]
fn hash(id: u64) -> u64 {
    let mixed = (id ^ (id >> 32)).wrapping_mul(0xd6e8_feb8_6659_fd93);
    (mixed ^ (mixed >> 32)).wrapping_mul(0xd6e8_feb8_6659_fd93)
}

/// A hash's first bits choose a register, which keeps the longest run of zeros that it has seen after them.
pub fn sketch(device: &Device, ids: impl Input<Item = u64>) -> Result<Buffer<u8>, Error> {
    let register = closure!(|id: u64| Some((hash(id) >> (64 - BITS)) as u32));
    let run = closure!(|id: u64| (hash(id) << BITS | 1 << (BITS - 1)).leading_zeros() as u8 + 1);
    device.reduce_bins(&Max.map_input(run), ids, &register, REGISTERS)
}

/// The number of distinct values.
pub fn estimate(registers: &[u8]) -> f64 {
    let count = registers.len() as f64;
    let raw = 0.7213 * count * count / registers.iter().map(|&run| 0.5f64.powi(run.into())).sum::<f64>();
    // While many registers are empty, their number says more.
    let empty = registers.iter().filter(|&&run| run == 0).count() as f64;
    if raw < 2.5 * count && empty > 0.0 { count * (count / empty).ln() } else { raw }
}

fn main() -> Result<(), Error> {
    let device = Device::best()?;
    for modulus in [1009, 400_009] {
        let ids: Vec<u64> = (0..300_000u64).map(|at| at * at % modulus).collect();
        let estimated = estimate(&sketch(&device, &device.upload(&ids)?)?.to_vec()?);
        let exact = ids.iter().collect::<HashSet<_>>().len();
        assert!((estimated / exact as f64 - 1.0).abs() < 0.025);
        println!("on {device}: about {estimated:.0} distinct values, of {exact}");
    }
    Ok(())
}
