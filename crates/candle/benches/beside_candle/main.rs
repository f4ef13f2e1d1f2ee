//! Times each call beside candle's own, at a model's sizes, and prints a line of JSON for each figure.
//!
//! An argument keeps only the cases whose names contain it. Without the feature `cuda` this times the CPU.

mod layers;
mod reductions;
mod sampling;
mod timing;

use anyhow::Result;
use candle_core::Device;

use timing::Bench;

fn main() -> Result<()> {
    let device = if cfg!(feature = "cuda") { Device::new_cuda(0)? } else { Device::Cpu };
    // Cargo passes `--bench`.
    let filter = std::env::args().skip(1).find(|argument| !argument.starts_with("--"));
    let mut bench = Bench::new(device, filter.unwrap_or_default());
    layers::add_cases(&mut bench);
    sampling::add_cases(&mut bench);
    reductions::add_cases(&mut bench);
    bench.run()
}
