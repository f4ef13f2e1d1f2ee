//! A layer norm: a CUDA kernel of your own that finds the mean and variance in one pass of a warp reducer.

use redop::ops::{Mean, Variance};
use redop_runtime::kernel::KernelBuilder;
use redop_runtime::{Device, Error};

const ROWS: u32 = 70;
const COLUMNS: u32 = 777;

fn main() -> Result<(), Error> {
    let moments = (Mean, Variance { ddof: 0 });
    let builder = KernelBuilder::new("layer_norm", include_str!("layer_norm.cu"))
        .operator::<f32, _>("Moments", &moments);
    let device = Device::best()?;
    if !device.is_gpu() {
        println!(
            "NOT RUN: layer_norm needs a GPU. Its source has {} lines.",
            builder.source()?.source().lines().count()
        );
        return Ok(());
    }

    let values: Vec<f32> = (0..ROWS * COLUMNS).map(|i| 5.0 + (i as f32 * 0.37).sin()).collect();
    let input = device.upload(&values)?;
    let (weight, bias) =
        (device.upload(&[2.0f32; COLUMNS as usize])?, device.upload(&[0.5f32; COLUMNS as usize])?);
    let mut output = device.zeros::<f32>(values.len())?;
    let kernel = builder.build(&device)?;
    let launch =
        kernel.launch([ROWS.div_ceil(4), 1, 1], [32, 4, 1]).input(&input).input(&weight).input(&bias);
    // SAFETY: the arguments match the parameters, and the buffers have the sizes that the kernel is told.
    unsafe { launch.output(&mut output).value(&ROWS).value(&COLUMNS).operator::<f32, _>(&moments).run() }?;

    for (row, found) in values.chunks(COLUMNS as usize).zip(output.to_vec()?.chunks(COLUMNS as usize)) {
        let mean = row.iter().map(|&x| f64::from(x)).sum::<f64>() / f64::from(COLUMNS);
        let variance = row.iter().map(|&x| (f64::from(x) - mean).powi(2)).sum::<f64>() / f64::from(COLUMNS);
        for (&x, &found) in row.iter().zip(found) {
            let expected = (f64::from(x) - mean) / (variance + 1e-5).sqrt() * 2.0 + 0.5;
            assert!((f64::from(found) - expected).abs() < 1e-4);
        }
    }
    println!("on {device}: the layer norm of {ROWS} x {COLUMNS} agrees with f64");
    Ok(())
}
