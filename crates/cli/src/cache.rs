//! `redop cache`.

use std::io::Write;

use clap::Args;
use redop_runtime::cache;

use crate::Error;

#[derive(Args)]
pub struct Options {
    /// Remove every kernel first
    #[arg(long)]
    clear: bool,
}

pub fn run(options: &Options, out: &mut impl Write) -> Result<(), Error> {
    if options.clear {
        cache::clear()?;
    }
    let usage = cache::usage()?;
    writeln!(out, "folder   {:?}", usage.folder)?;
    writeln!(out, "kernels  {}", usage.entries)?;
    Ok(writeln!(
        out,
        "size     {:.1} of {} MiB",
        usage.bytes as f64 / f64::from(1 << 20),
        usage.limit_bytes >> 20
    )?)
}
