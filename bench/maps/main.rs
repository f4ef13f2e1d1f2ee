//! Checks and times the examples that reduce and then map, and prints a line of JSON for each case.
//! `peers/maps.py` times the fixed ones in PyTorch. `docs/performance.md` has the method.

mod cases;
mod jobs;
mod run;

/// What is timed is what users are shown.
#[allow(dead_code, reason = "each has a `main`")]
#[path = "../../examples"]
mod examples {
    pub mod cross_entropy;
    pub mod layer_norm;
    pub mod quantise;
    pub mod rms_norm;
    pub mod softmax;
}

use clap::Parser;
use half::bf16;
use redop::Scalar;
use redop_bench::Result;
use redop_bench::copies::time_copies;
use redop_bench::filters::Filters;
use redop_bench::timer::Timer;
use redop_runtime::Device;

use cases::MapCase;
use run::Data;

#[derive(Parser)]
struct Options {
    #[command(flatten)]
    filters: Filters,
    /// Of the survey.
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// Time only.
    #[arg(long)]
    unchecked: bool,
}

fn run_all<T: Scalar<Real = f32, Magnitude = T>>(
    device: &Device,
    timer: &Timer,
    name: &str,
    options: &Options,
) -> Result {
    let mut cases =
        [cases::fixed(name, size_of::<T>()), cases::drawn(name, size_of::<T>(), options.seed)].concat();
    cases.retain(|MapCase { case, .. }| options.filters.admit(&case.name));
    Data::<T>::compile(device, &cases)?;
    let mut data = Data::<T>::new(device)?;
    for case in &cases {
        let micros = data
            .measure(case, timer, !options.unchecked)
            .map_err(|error| format!("{}: {error}", case.describe()))?;
        let line = serde_json::json!({
            "case": case.case.name, "who": "redop", "micros": micros, "bytes": case.bytes(size_of::<T>()),
            "call": case.describe(), "seed": options.seed,
        });
        println!("{line}");
    }
    Ok(())
}

fn main() -> Result {
    let (options, device) = (Options::parse(), Device::gpu(0)?);
    let timer = Timer::new(&device)?;
    time_copies(&device, &timer)?;
    run_all::<bf16>(&device, &timer, "bf16", &options)?;
    run_all::<f32>(&device, &timer, "f32", &options)
}
