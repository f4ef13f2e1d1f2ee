//! Random data on the host and on the device.

use std::sync::Arc;

use redop::prelude::*;
use redop_runtime::{Buffer, Device, View};

use crate::Result;
use crate::case::Layout;

pub struct Arrays<T> {
    pub host: Vec<T>,
    pub on_device: Buffer<T>,
}

impl<T: DeviceValue> Arrays<T> {
    pub fn new(device: &Device, host: Vec<T>) -> Arc<Self> {
        Arc::new(Self { on_device: device.upload(&host).expect("the device has room"), host })
    }

    pub fn view(
        &self,
        is_on_device: bool,
        shape: &[usize],
        Layout { offset, strides }: &Layout,
    ) -> Result<View<'_, T>> {
        Ok(match is_on_device {
            true => self.on_device.strided(*offset, shape, strides)?,
            false => View::of_slice_strided(&self.host, *offset, shape, strides)?,
        })
    }
}
