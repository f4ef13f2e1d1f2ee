//! `redop stats`.

mod distribution;
mod files;
mod operators;
mod reader;
mod report;
mod scan;
mod tensor;

use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use indicatif::{ProgressBar, ProgressStyle};
use redop_runtime::Device;

use crate::error::{Error, FileError, InFile};
use reader::Reader;
use report::{Report, Row};
use scan::Scanner;
use tensor::Tensor;

#[derive(Args)]
pub struct Options {
    /// Files (.safetensors, .npy or .npz), folders, or a sharded model's .index.json
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Print an array of JSON objects, and name the device on standard error
    #[arg(long)]
    json: bool,
    /// Add each tensor's quantiles and a histogram
    #[arg(long)]
    distribution: bool,
}

pub fn run(options: &Options, out: &mut impl Write) -> Result<(), Error> {
    let tensors = find(&options.paths)?;
    let device = Device::best()?;

    // It draws only on a terminal, and leaves nothing behind.
    let style = ProgressStyle::with_template("{wide_bar} {bytes}/{total_bytes}, {eta} left")
        .expect("the template is valid");
    let progress = ProgressBar::new(tensors.iter().map(Tensor::bytes).sum()).with_style(style);
    progress.enable_steady_tick(Duration::from_millis(200));
    let mut reader = Reader::new(progress);
    let rows: Result<Vec<_>, _> =
        tensors.iter().map(|tensor| measure(&device, &mut reader, tensor, options.distribution)).collect();
    reader.progress.finish_and_clear();

    let is_one_file =
        matches!(&options.paths[..], [path] if tensors.iter().all(|tensor| *tensor.place.file == **path));
    let report = Report { rows: rows?, has_files: !is_one_file, has_distributions: options.distribution };
    if options.json {
        writeln!(out, "{}", report.json())?;
        Ok(writeln!(std::io::stderr(), "computed on {device}")?)
    } else {
        Ok(writeln!(out, "{}\ncomputed on {device}", report.table())?)
    }
}

/// Every header is read before any data, so that a bad file is reported at once.
fn find(paths: &[PathBuf]) -> Result<Vec<Tensor>, Error> {
    let mut tensors = Vec::new();
    for path in paths {
        tensors.extend(files::find(path)?);
    }
    // To skip the one array that was asked for would be to succeed at nothing.
    if let ([path], [Tensor { name, encoding: Err(dtype), .. }]) = (paths, &tensors[..])
        && files::is_one_array(path)
    {
        return Err(FileError::Unreadable { tensor: name.clone(), dtype: dtype.to_string() }).in_file(path);
    }
    Ok(tensors)
}

fn measure<'a>(
    device: &Device,
    reader: &mut Reader,
    tensor: &'a Tensor,
    with_distribution: bool,
) -> Result<Row<'a>, Error> {
    let encoding = match &tensor.encoding {
        Ok(encoding) => *encoding,
        Err(unreadable) => return Ok(Row { tensor, summary: Err(unreadable), distribution: None }),
    };
    let summary = Scanner { device, reader, tensor, encoding }.summarise()?;
    let distribution =
        if with_distribution { distribution::of(device, reader, tensor, &summary)? } else { None };
    Ok(Row { tensor, summary: Ok(summary), distribution })
}
