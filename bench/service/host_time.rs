//! The host's time for one launch, while the GPU's queue has room.

use std::time::Instant;

use cudarc::driver::sys;
use redop::ops::Sum;
use redop_runtime::Device;
use redop_runtime::kernel::KernelBuilder;

use crate::{Result, report};

const CALLS: usize = 200;

fn burst(device: &Device, mut call: impl FnMut() -> Result) -> Result<f64> {
    device.synchronize()?;
    let start = Instant::now();
    (0..CALLS).try_for_each(|_| call())?;
    Ok(start.elapsed().as_secs_f64() * 1e6 / CALLS as f64)
}

pub fn run() -> Result {
    let device = Device::gpu(0)?;
    let (input, mut output) = (device.upload(&[1.0f32; 1024])?, device.zeros(1)?);
    let prepared = device.prepare(&Sum, &input, &mut output)?;

    let architecture = redop_runtime::inspect::gpus()?[0].target.architecture;
    let source =
        KernelBuilder::new("bare", r#"extern "C" __global__ void bare(const float*, float*, int) {}"#)
            .source()?;
    let (cubin, mut module, mut bare) =
        (source.compile(architecture)?.cubin, std::ptr::null_mut(), std::ptr::null_mut());
    // SAFETY: the image is a whole cubin, which has that function.
    unsafe {
        sys::cuModuleLoadData(&mut module, cubin.as_ptr().cast()).result()?;
        sys::cuModuleGetFunction(&mut bare, module, c"bare".as_ptr()).result()?;
    }
    let (stream, mut word) = (device.stream().ok_or("timing needs a GPU")?.cu_stream(), 0u64);
    let mut params = [std::ptr::from_mut(&mut word).cast(); 3];

    let mut times = [const { Vec::new() }; 5];
    for _ in 0..101 {
        // SAFETY: the kernel does nothing with its three parameters.
        let mut launch = || unsafe {
            sys::cuLaunchKernel(
                bare,
                1,
                1,
                1,
                128,
                1,
                1,
                0,
                stream,
                params.as_mut_ptr(),
                std::ptr::null_mut(),
            )
        };
        times[0].push(burst(&device, || Ok(launch().result()?))?);
        let mut length = input.len();
        times[4].push(burst(&device, || {
            length -= 1;
            Ok(device.reduce_into(&Sum, input.slice(..length)?, &mut output)?)
        })?);
        times[1].push(burst(&device, || Ok(prepared.launch(&Sum, &input, &mut output)?))?);
        times[2].push(burst(&device, || Ok(device.reduce_into(&Sum, &input, &mut output)?))?);
        times[3].push(burst(&device, || Ok(device.reduce_axes(&Sum, &input, &[0]).map(drop)?))?);
    }
    let names = [
        ("prepared launch", "cuLaunchKernel"),
        ("prepared launch", "redop"),
        ("unprepared call", "redop"),
        ("unprepared call, new output", "redop"),
        ("unprepared call, new shape", "redop"),
    ];
    names.into_iter().zip(times).for_each(|((case, who), micros)| report(case, who, micros));
    if output.to_vec()? == [1024.0] { Ok(()) } else { Err("the sum is wrong".into()) }
}
