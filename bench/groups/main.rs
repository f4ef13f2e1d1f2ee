//! Checks and times groups, histograms and selections, beside CUB, and prints a line of JSON for each figure.
//! `peers/groups.py` times some of them in PyTorch. `docs/performance.md` has the method.

mod by_key;
mod context;
mod keys;
mod others;

/// What is timed is what users are shown.
#[allow(dead_code, reason = "each has a `main`")]
#[path = "../../examples"]
mod examples {
    pub mod distinct_counts;
    pub mod tpch;
}

use clap::Parser;
use redop_bench::Result;
use redop_bench::cub::Cub;
use redop_bench::filters::Filters;

use context::Context;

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
    /// Time nothing, and check each case on a small input. That needs no GPU.
    #[arg(long)]
    check: bool,
}

fn main() -> Result {
    let Options { filters, seed, cub, check } = Options::parse();
    let context = Context::new(filters, cub.as_deref().map(Cub::load).transpose()?, check)?;
    by_key::fixed(&context)?;
    others::run(&context)?;
    by_key::survey(&context, seed)
}
