//! The limit for a call that writes as much as it reads.

use redop_runtime::Device;

use crate::Result;
use crate::random::{generate, normal};
use crate::timer::{CALLS, Timer};

pub const GIB: usize = 1 << 30;

/// The faster of the driver's copy and a kernel's sets it. This prints a line of JSON for each.
pub fn time_copies(device: &Device, timer: &Timer) -> Result {
    let report = |who: &str, micros: f64| {
        println!("{}", serde_json::json!({"case": "copy", "who": who, "micros": micros, "bytes": 2 * GIB}));
    };
    let values = generate::<f32>(GIB, normal);
    let (source, mut target) = (device.upload(&values)?, device.zeros::<f32>(values.len())?);
    let same = redop::closure!(|x: f32| x);
    device.map_into(&same, &source, &mut target)?;
    report("redop", timer.time(CALLS, &mut |_| Ok(device.map_into(&same, &source, &mut target)?))?);

    let stream = device.stream().ok_or("timing needs a GPU")?.cu_stream();
    let (from, to) = source.device_ptr().zip(target.device_ptr()).ok_or("timing needs a GPU")?;
    // SAFETY: both buffers have that size, were last used on that stream, and outlive the replays.
    let mut copy = |_| Ok(unsafe { cudarc::driver::result::memcpy_dtod_async(to, from, GIB, stream) }?);
    report("the driver", timer.time(CALLS, &mut copy)?);
    Ok(())
}
