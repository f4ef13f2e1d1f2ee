//! Times redop and CUB, checks their results, and prints one line of JSON for each figure.
//! `docs/performance.md` has the method, and `report` makes its tables.

mod arrays;
mod axes;
mod case;
mod composing;
mod contender;
mod cpu;
mod cub;
mod data;
mod segments;

use clap::Parser;
use rayon::prelude::*;
use redop_bench::cub::Cub;
use redop_bench::filters::Filters;
use redop_bench::{Result, timer};
use redop_runtime::Device;

#[derive(Parser)]
struct Options {
    #[command(flatten)]
    filters: Filters,
    /// The library built from `peers/cub.cu`. Without it, only redop is timed.
    #[arg(long)]
    cub: Option<std::path::PathBuf>,
    /// Time the CPU device instead.
    #[arg(long)]
    cpu: bool,
}

fn main() -> Result {
    let options = Options::parse();
    if options.cpu {
        return cpu::run();
    }
    let device = Device::gpu(0)?;
    let cub = options.cub.as_deref().map(Cub::load).transpose()?;
    let (nvrtc, driver) = (
        redop_runtime::inspect::nvrtc()?.0.to_string(),
        redop_runtime::inspect::driver_version()?.to_string(),
    );
    println!(
        "{}",
        serde_json::json!({"gpu": device.to_string(), "NVRTC": nvrtc, "driver": driver, "CUB": cub.as_ref().map(Cub::version)})
    );

    let inputs = data::Inputs::new(&device)?;
    let mut cases =
        [arrays::cases(&inputs), composing::cases(&inputs), axes::cases(&inputs), segments::cases(&inputs)]
            .into_iter()
            .flatten()
            .collect::<Vec<_>>();
    cases.retain(|case| options.filters.admit(&case.name));
    // Compiling is the slow part, and the only one that can share the machine.
    cases.par_iter().try_for_each(|case| (case.prepare)(None).map(drop))?;

    let timer = timer::Timer::new(&device)?;
    for case in &cases {
        for contender in (case.prepare)(cub.as_ref())? {
            contender.measure(&case.name, &timer)?;
        }
    }
    Ok(())
}
