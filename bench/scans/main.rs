//! Checks and times scans, beside CUB, and prints a line of JSON for each figure. `peers/scans.py` times the fixed
//! cases in PyTorch and JAX. `docs/performance.md` has the method.

mod case;
mod cases;
mod kinds;
mod run;

/// What is timed is what users are shown.
#[allow(dead_code, reason = "it has a `main`")]
#[path = "../../examples/recurrence.rs"]
mod recurrence;

use clap::Parser;
use rayon::prelude::*;
use redop_bench::Result;
use redop_bench::copies::{GIB, time_copies};
use redop_bench::cub::Cub;
use redop_bench::filters::Filters;
use redop_bench::timer::{CALLS, Timer, time_on_cpu};
use redop_runtime::Device;

use case::ScanCase;

/// The threads that compile. Each needs room on the GPU for its results.
const COMPILERS: usize = 14;

#[derive(Parser)]
struct Options {
    #[command(flatten)]
    filters: Filters,
    /// Of the survey.
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// The library built from `peers/cub.cu`. Without it, only redop is timed.
    #[arg(long)]
    cub: Option<std::path::PathBuf>,
    /// Time the CPU device instead.
    #[arg(long)]
    cpu: bool,
}

fn main() -> Result {
    let Options { filters, seed, cub, cpu } = Options::parse();
    let (device, cub) =
        (if cpu { Device::cpu() } else { Device::gpu(0)? }, cub.as_deref().map(Cub::load).transpose()?);
    let kinds = kinds::kinds(&device, if cpu { cases::CPU_BYTES } else { GIB });
    let mut cases =
        if cpu { cases::on_cpu(&kinds) } else { [cases::fixed(&kinds), cases::drawn(&kinds, seed)].concat() };
    cases.retain(|ScanCase { case, .. }| filters.admit(&case.name));
    // A case of the survey is also judged by a flat scan with its operator.
    let flat = |scan: &ScanCase| {
        scan.case.name.starts_with("scan survey").then(|| ScanCase::inclusive(scan.case.flat()))
    };

    let timer = (!cpu).then(|| Timer::new(&device)).transpose()?;
    if let Some(timer) = &timer {
        time_copies(&device, timer)?;
        // Compiling is the slow part, and the only one that can share the machine.
        let run_once = |scan: &ScanCase| (kinds[scan.case.kind].run)(&device, scan, None, None).map(drop);
        (0..COMPILERS).into_par_iter().try_for_each(|first| {
            let mut own = cases.iter().skip(first).step_by(COMPILERS);
            own.try_for_each(|scan| run_once(scan).and_then(|()| flat(scan).iter().try_for_each(run_once)))
        })?;
    }

    for scan @ ScanCase { case, .. } in &cases {
        let kind = &kinds[case.kind];
        let clock = |queue: &mut dyn FnMut(usize) -> Result| match &timer {
            Some(timer) => timer.time(scan.copies.max(CALLS), queue),
            None => time_on_cpu(queue),
        };
        let mut call = case.describe(kind.name);
        call["scan"] = format!("{:?}", scan.scan()).into();
        let run = |scan: &ScanCase, cub| {
            (kind.run)(&device, scan, Some(&clock), cub).map_err(|error| format!("{call}: {error}"))
        };
        let flat_micros = flat(scan).map(|flat| run(&flat, None)).transpose()?.map(|times| times[0].1);
        let bytes = case.touched_bytes(kind.element_bytes, 0) + case.len() * kind.result_bytes;
        for (who, micros) in run(scan, cub.as_ref().filter(|_| flat_micros.is_none()))? {
            let line = serde_json::json!({
                "case": case.name, "who": who, "micros": micros, "bytes": bytes, "flat_micros": flat_micros,
                "call": call, "seed": seed,
            });
            println!("{line}");
        }
    }
    Ok(())
}
