//! The redop device that shares a candle device's stream.
//!
//! candle's usual stream is the per-thread default one, which is a different stream in each thread. So each thread has
//! devices of its own, and with them its own plans and scratch memory.

use std::cell::RefCell;
use std::collections::VecDeque;

use candle_core::cuda::DeviceId;
use candle_core::{CudaDevice, Result};
use redop_runtime::Device;

use crate::place::OrCandle;

/// candle does not tell when a device has gone, so the oldest are forgotten.
const KEPT: usize = 16;

thread_local! {
    static DEVICES: RefCell<VecDeque<(DeviceId, Device)>> = const { RefCell::new(VecDeque::new()) };
}

/// The device, and every buffer that it writes, must stay on this thread.
pub fn device_of(gpu: &CudaDevice) -> Result<Device> {
    let find_or_open = |devices: &RefCell<VecDeque<(DeviceId, Device)>>| {
        let mut devices = devices.borrow_mut();
        if let Some((_, device)) = devices.iter().find(|(id, _)| *id == gpu.id()) {
            return Ok(device.clone());
        }
        let device = open(gpu)?;
        devices.truncate(KEPT - 1);
        devices.push_front((gpu.id(), device.clone()));
        Ok(device)
    };
    // A thread that is ending may have dropped its list.
    DEVICES.try_with(find_or_open).unwrap_or_else(|_| open(gpu))
}

fn open(gpu: &CudaDevice) -> Result<Device> {
    // SAFETY: only this thread's list and its current call hold the device, and no call returns a buffer.
    unsafe { Device::from_stream_on_this_thread(gpu.cuda_stream()) }.or_candle()
}
