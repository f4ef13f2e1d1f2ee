//! The `redop` command.

mod cache;
#[cfg(unix)]
mod check;
mod doctor;
mod dtype;
mod emit;
mod error;
mod stats;

use std::io::{ErrorKind, Write};
use std::process::ExitCode;

use clap::Parser;

use error::Error;

/// Reductions on the GPU, or on the CPU where there is none. Set REDOP_DEVICE to cpu, gpu or gpu:N to choose.
#[derive(Parser)]
#[command(name = "redop", version)]
enum Command {
    /// Print statistics of each tensor in .safetensors, .npy and .npz files, or in a model's folder
    Stats(stats::Options),
    /// Check the driver, NVRTC and the GPUs, and say how to get what is missing
    Doctor,
    /// Print the links between the GPUs, and check and time every algorithm of the collectives
    #[cfg(unix)]
    Check(check::Options),
    /// Print the CUDA source, PTX or register use of a built-in operator
    Emit(emit::Options),
    /// Show or clear the cache of compiled kernels
    Cache(cache::Options),
}

fn main() -> ExitCode {
    let out = &mut std::io::stdout().lock();
    let result = match Command::parse() {
        Command::Stats(options) => stats::run(&options, out),
        Command::Doctor => doctor::run(out),
        #[cfg(unix)]
        Command::Check(options) => check::run(&options, out),
        Command::Emit(options) => emit::run(&options, out),
        Command::Cache(options) => cache::run(&options, out),
    };
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(Error::Output(error)) if error.kind() == ErrorKind::BrokenPipe => ExitCode::SUCCESS,
        Err(error) => {
            let lines: Vec<_> = error.to_string().lines().map(printable).collect();
            let _ = writeln!(std::io::stderr(), "error: {}", lines.join("\n"));
            ExitCode::FAILURE
        }
    }
}

/// Text from a file, with whatever a terminal would act on written as an escape.
fn printable(text: &str) -> String {
    let is_plain = |letter| matches!(letter, '"' | '\'' | '\\');
    text.chars()
        .map(|letter| if is_plain(letter) { letter.to_string() } else { letter.escape_debug().to_string() })
        .collect()
}
