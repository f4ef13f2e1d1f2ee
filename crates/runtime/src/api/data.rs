//! Putting data on a device, and getting it back.

use redop::{DeviceFn, DeviceValue, device_fn};

use super::device::Device;
use crate::array::{Allocation, Buffer, Memory, Mode, View, ViewMut, check_no_table, host_vec};
use crate::error::Error;

/// Mapping with this copies from any layout to any other.
#[derive(Clone, Copy, DeviceValue)]
pub(super) struct Same;

#[device_fn]
impl<T: DeviceValue> DeviceFn<T> for Same {
    type Out = T;

    fn call(&self, x: T) -> T {
        x
    }
}

impl Device {
    /// Returns a new buffer on the device, with a copy of `values`. In a capture the buffer is filled at once, and
    /// again by each launch of the graph.
    ///
    /// It fails with [`Error::OutOfMemory`] if there is no room, [`Error::MisplacedTable`] if `T` holds a table, and
    /// [`Error::Driver`] if the driver fails.
    pub fn upload<T: DeviceValue>(&self, values: &[T]) -> Result<Buffer<T>, Error> {
        check_no_table::<T>()?;
        let Some(stream) = self.gpu_stream() else {
            let mut copy = host_vec(values.len())?;
            copy.extend_from_slice(values);
            return Ok(Buffer::on_host(copy));
        };
        let allocation = Allocation::new::<T>(stream, values.len())?;
        // SAFETY: it is new, has room for the values, and gets them all.
        unsafe {
            stream.now_and_in_graph(|stream| allocation.upload(stream, 0, values, Mode::Replace))?;
            Ok(Buffer::on_gpu(allocation, values.len()))
        }
    }

    /// Returns a new buffer of `len` times [`DeviceValue::ZERO`]. In a capture the buffer is cleared at once, and
    /// again by each launch of the graph.
    ///
    /// It fails as [`upload`](Self::upload) does.
    pub fn zeros<T: DeviceValue>(&self, len: usize) -> Result<Buffer<T>, Error> {
        check_no_table::<T>()?;
        let Some(stream) = self.gpu_stream() else { return self.zeros_on_host(len) };
        let allocation = Allocation::new::<T>(stream, len)?;
        // SAFETY: it is new, has room for `len` elements, and gets them all.
        unsafe {
            stream.now_and_in_graph(|stream| allocation.clear::<T>(stream, len))?;
            Ok(Buffer::on_gpu(allocation, len))
        }
    }

    /// Overwrites a buffer with `values`.
    ///
    /// It fails with [`Error::WrongLength`] unless the buffer holds exactly as many, [`Error::WrongDevice`] unless it
    /// is on this device, and [`Error::Driver`] if the driver fails.
    pub fn write<T: DeviceValue>(&self, buffer: &mut Buffer<T>, values: &[T]) -> Result<(), Error> {
        self.write_contiguous(buffer.whole_mut(), values)
    }

    /// Overwrites a view's elements, in row-major order, with `values`.
    ///
    /// It fails as [`write`](Self::write) does. A view that is not contiguous is filled by a kernel from a temporary
    /// buffer, which can fail [as any call can](crate::Device#errors).
    pub fn write_view<T: DeviceValue>(&self, view: ViewMut<T>, values: &[T]) -> Result<(), Error> {
        if view.layout.is_contiguous() || view.len() != values.len() || size_of::<T>() == 0 {
            return self.write_contiguous(view, values);
        }
        self.map_into(&Same, self.upload(values)?.view(view.shape())?, view)
    }

    pub(super) fn write_contiguous<T: DeviceValue>(
        &self,
        view: ViewMut<T>,
        values: &[T],
    ) -> Result<(), Error> {
        if values.len() != view.len() {
            return Err(Error::WrongLength { expected: view.len(), found: values.len() });
        }
        self.check_owns(view.memory)?;
        let start = view.layout.offset;
        // SAFETY: the view borrows as many consecutive elements, mutably, on this device.
        unsafe {
            match view.memory.allocation().zip(self.gpu_stream()) {
                Some((allocation, stream)) => allocation.upload(stream, start, values, view.mode())?,
                None => {
                    view.memory.host_address().cast::<T>().add(start).copy_from(values.as_ptr(), values.len())
                }
            }
        }
        Ok(())
    }

    /// Copies a contiguous view on this device to the elements from `at` on.
    pub(super) fn copy<T: DeviceValue>(
        &self,
        source: View<T>,
        target: &mut Buffer<T>,
        at: usize,
    ) -> Result<(), Error> {
        let (start, len) = (source.layout.offset, source.len());
        let target = target.slice_mut(at..at + len)?;
        match (source.memory, target.memory, self.gpu_stream()) {
            // SAFETY: both views borrow these elements, the target mutably.
            (Memory::Gpu(from), Memory::Gpu(to), Some(stream)) => unsafe {
                to.copy_from::<T>(stream, at, from, start, len)
            },
            // SAFETY: the view borrows these elements.
            (Memory::Host(first), ..) => self.write_contiguous(target, unsafe {
                std::slice::from_raw_parts(first.cast::<T>().add(start), len)
            }),
            _ => self.write_contiguous(target, &source.copy_to_host()?),
        }
    }
}

impl<T: DeviceValue> View<'_, T> {
    /// Waits for the buffer's pending work, and returns a copy of the view's elements, in row-major order.
    ///
    /// It fails as [`Buffer::to_vec`] does. A view that is not contiguous is first gathered by a kernel into a
    /// temporary buffer, which can fail [as any call can](crate::Device#errors).
    pub fn to_vec(&self) -> Result<Vec<T>, Error> {
        if self.layout.is_contiguous() || size_of::<T>() == 0 {
            return self.copy_to_host();
        }
        let device = match self.memory.allocation() {
            Some(allocation) => Device::on(allocation.stream_for_reading()?)?,
            None => Device::cpu(),
        };
        device.map(&Same, self)?.to_vec()
    }
}
