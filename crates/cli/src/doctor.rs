//! `redop doctor`. It fails only if the device that redop would choose does not work.

use std::io::Write;

use redop::ops::Sum;
use redop_runtime::{Device, inspect};

use crate::Error;

pub fn run(out: &mut impl Write) -> Result<(), Error> {
    let driver = inspect::driver_version();
    match &driver {
        Ok(version) => writeln!(out, "driver  supports CUDA {version}"),
        Err(error) => writeln!(out, "driver  {error}"),
    }?;
    match inspect::nvrtc() {
        Ok((version, path)) => writeln!(out, "NVRTC   {version}, from {path:?}"),
        Err(error) => writeln!(out, "NVRTC   {error}"),
    }?;
    match inspect::gpus() {
        Ok(gpus) if !gpus.is_empty() => (0..).zip(gpus).try_for_each(|(ordinal, gpu)| {
            let (target, gib) = (gpu.target, gpu.memory >> 30);
            writeln!(
                out,
                "GPU {ordinal}   {}, sm_{}, {} multiprocessors, {gib} GiB",
                gpu.name, target.architecture, target.multiprocessors
            )
        }),
        Err(error) if driver.is_ok() => writeln!(out, "GPUs    {error}"),
        _ => writeln!(out, "GPUs    none"),
    }?;
    let device = Device::best()?;
    let sum = device.reduce(&Sum, &device.upload(&[1u32, 2, 3])?)?;
    Ok(writeln!(out, "device  {device}, where 1 + 2 + 3 = {sum}")?)
}
