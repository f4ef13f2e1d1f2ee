//! Draws calls from a seed, checks and times each, and prints a line of JSON for it with the limit that it is judged
//! by. `peers/survey_peers.py` times the same calls in PyTorch or NumPy. `docs/performance.md` has the method.

mod cliffs;
mod kinds;
mod run;

use std::collections::HashMap;

use clap::Parser;
use rayon::prelude::*;
use redop_bench::Result;
use redop_bench::filters::Filters;
use redop_bench::timer::{CALLS, Clock, Timer, time_on_cpu};
use redop_runtime::Device;

use kinds::Kind;
use redop_bench::case::Case;
use redop_bench::draw;

#[derive(Parser)]
struct Options {
    #[command(flatten)]
    filters: Filters,
    #[arg(long, default_value_t = 1)]
    seed: u64,
    #[arg(long, default_value_t = 240)]
    cases: usize,
    /// The least input of a case, in MiB.
    #[arg(long, default_value_t = 256)]
    mib: usize,
    /// Run a fixed list of hard cases instead.
    #[arg(long)]
    cliffs: bool,
    /// Time the CPU device instead.
    #[arg(long)]
    cpu: bool,
}

fn drawn(options: &Options, kinds: &[Kind]) -> Vec<Case> {
    let case = |number: usize| {
        let mut random = fastrand::Rng::with_seed(options.seed << 32 | number as u64);
        let position = random.usize(..kinds.len());
        let Kind { name, inputs, element_bytes, .. } = kinds[position];
        let len = (options.mib << 20).div_ceil(inputs * element_bytes);
        draw::draw(
            &mut random,
            format!("{}/{number}/{name}", if options.cpu { "cpu survey" } else { "survey" }),
            position,
            inputs,
            len,
        )
    };
    (0..options.cases).into_par_iter().map(case).collect()
}

fn main() -> Result {
    let options = Options::parse();
    let device = if options.cpu { Device::cpu() } else { Device::gpu(0)? };
    let bytes = options.mib << 20;
    let kinds =
        kinds::kinds(&device, if options.cliffs { bytes } else { 3 * bytes } + (1 << 20), options.cliffs);
    let mut cases = if options.cliffs { cliffs::cliffs(&kinds, bytes) } else { drawn(&options, &kinds) };
    cases.retain(|case| options.filters.admit(&case.name));

    let timer = device.is_gpu().then(|| Timer::new(&device)).transpose()?;
    let clock: Clock = &|queue| match &timer {
        Some(timer) => timer.time(CALLS, queue),
        None => time_on_cpu(queue),
    };
    if device.is_gpu() {
        // Compiling is the slow part, and the only one that can share the machine.
        let run_once = |case: &Case| (kinds[case.kind].run)(&device, case, None).map(drop);
        cases.par_iter().try_for_each(|case| run_once(case).and_then(|()| run_once(&case.flat())))?;
    }

    // In microseconds for each element.
    let mut flat_times = HashMap::new();
    for case in &cases {
        let kind = &kinds[case.kind];
        let run = |case: &Case| {
            (kind.run)(&device, case, Some(clock))
                .map_err(|error| format!("{}: {error}", case.describe(kind.name)))
        };
        if device.is_gpu() && !flat_times.contains_key(&(case.kind, case.order)) {
            flat_times.insert((case.kind, case.order), run(&case.flat())?.micros / case.len() as f64);
        }
        let measured = run(case)?;
        let line = serde_json::json!({
            "case": case.name, "who": "redop", "micros": measured.micros,
            "bytes": case.touched_bytes(kind.element_bytes, kind.result_bytes),
            "flat_micros": flat_times.get(&(case.kind, case.order)).map(|each| each * case.len() as f64),
            "call": case.describe(kind.name), "seed": options.seed, "plan": measured.plan,
        });
        println!("{line}");
    }
    Ok(())
}
