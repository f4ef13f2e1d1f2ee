//! `redop stats`.

mod files;
mod operators;
mod report;
mod scan;

use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use indicatif::{ProgressBar, ProgressStyle};
use redop_runtime::Device;

use crate::Error;

#[derive(Args)]
pub struct Options {
    /// A .safetensors or .npy file
    file: PathBuf,
    /// Print an array of JSON objects, and name the device on standard error
    #[arg(long)]
    json: bool,
}

pub fn run(options: &Options, out: &mut impl Write) -> Result<(), Error> {
    let (file, tensors) =
        files::open(&options.file).map_err(|problem| Error::File { path: options.file.clone(), problem })?;
    let device = Device::best()?;

    // It draws only on a terminal, and leaves nothing behind.
    let style = ProgressStyle::with_template("{wide_bar} {bytes}/{total_bytes}, {eta} left")
        .expect("the template is valid");
    let progress = ProgressBar::new(tensors.iter().map(files::Tensor::bytes).sum()).with_style(style);
    progress.enable_steady_tick(Duration::from_millis(200));
    let mut scanner = scan::Scanner { device: &device, file, path: &options.file, progress: &progress };
    let rows: Result<Vec<_>, _> =
        tensors.iter().map(|tensor| Ok::<_, Error>((tensor, scanner.summarise(tensor)?))).collect();
    progress.finish_and_clear();

    if options.json {
        writeln!(out, "{}", report::json(&rows?))?;
        Ok(writeln!(std::io::stderr(), "computed on {device}")?)
    } else {
        Ok(writeln!(out, "{}\ncomputed on {device}", report::table(&rows?))?)
    }
}
