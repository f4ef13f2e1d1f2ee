//! What the test programs share.

#[cfg(doctest)]
#[path = "../manual/mod.rs"]
mod manual;
pub mod probes;
pub mod values;

use std::io::Write;

use redop_runtime::Device;

/// The device under test. With `REDOP_DEVICE=gpu`, a missing GPU fails the test. It gives small inputs the
/// kernels of large ones, which `Device::best` does not.
pub fn device() -> Device {
    let device = Device::best().unwrap_or_else(|error| panic!("{error}"));
    if !device.is_gpu() {
        static ONCE: std::sync::Once = std::sync::Once::new();
        ONCE.call_once(|| not_run("the GPU's side of these tests"));
    }
    redop_runtime::__private::always_specialising(device, true)
}

/// The device, for a test that only a GPU can run. Otherwise this says that the test did not run.
pub fn gpu() -> Option<Device> {
    let device = Some(device()).filter(Device::is_gpu);
    if device.is_none() {
        not_run(std::thread::current().name().unwrap_or("a test"));
    }
    device
}

/// Writes past the test harness, which hides the output of a test that passes.
fn not_run(what: &str) {
    let _ = writeln!(std::io::stderr(), "NOT RUN, for want of a GPU: {what}");
}
