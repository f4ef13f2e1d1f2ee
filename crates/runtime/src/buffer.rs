//! Memory on a device.

use std::fmt;
use std::marker::PhantomData;
use std::ops::RangeBounds;
use std::sync::Arc;

use redop::DeviceValue;

use crate::gpu::{Allocation, Stream};
use crate::layout::Layout;
use crate::{Error, View, ViewMut};

/// An array on a [`Device`](crate::Device).
///
/// A GPU buffer belongs to the context, not to one stream. Use from another stream, and dropping, are
/// ordered after its pending work.
pub struct Buffer<T> {
    pub(crate) storage: Storage<T>,
}

pub(crate) enum Storage<T> {
    Host(Vec<T>),
    Gpu(Allocation, usize, PhantomData<T>),
}

/// A buffer's bytes, with its element type forgotten.
#[derive(Clone, Copy)]
pub enum Memory<'a> {
    /// Writable only if it came from a mutable borrow.
    Host(*mut u8),
    Gpu(&'a Allocation),
}

// SAFETY: the pointer stands for a borrow of device values, which are `Send` and `Sync`. Threads that share
// a writable one write different elements.
unsafe impl Sync for Memory<'_> {}
// SAFETY: as above.
unsafe impl Send for Memory<'_> {}

impl<'a> Memory<'a> {
    pub fn of_slice<T>(values: &'a [T]) -> Self {
        Self::Host(values.as_ptr().cast_mut().cast())
    }

    /// How many elements of this size before the first there is a 16-byte boundary. Plans count from there.
    pub fn skew(&self, bytes: usize) -> u64 {
        match self {
            Self::Gpu(allocation) if !allocation.address().is_multiple_of(16) => (0..16)
                .find(|count| allocation.address().wrapping_sub(count * bytes as u64).is_multiple_of(16))
                .unwrap_or(0),
            _ => 0,
        }
    }

    pub fn on_gpu(&self) -> &'a Allocation {
        match self {
            Self::Gpu(allocation) => allocation,
            Self::Host(_) => unreachable!("the device has checked that it owns every buffer"),
        }
    }

    pub fn place(&self) -> String {
        match self {
            Self::Host(_) => "the CPU".into(),
            Self::Gpu(allocation) => allocation.context().place(),
        }
    }
}

pub(crate) fn host_vec<T>(len: usize) -> Result<Vec<T>, Error> {
    let mut values = Vec::new();
    let bytes = len as u128 * size_of::<T>() as u128;
    values.try_reserve_exact(len).map_err(|_| Error::OutOfMemory { device: "the CPU".into(), bytes })?;
    Ok(values)
}

impl<T: DeviceValue> Buffer<T> {
    /// The allocation has room for `len` elements.
    pub(crate) fn zeroed(stream: &Arc<Stream>, allocation: Allocation, len: usize) -> Result<Self, Error> {
        let mut pattern = vec![0; size_of::<T>()];
        T::ZERO.__device_value().write(&T::__device_type(), &mut pattern);
        stream.context.bind()?;
        allocation.fill(stream, &pattern, len)?;
        Ok(Self { storage: Storage::Gpu(allocation, len, PhantomData) })
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        match &self.storage {
            Storage::Host(values) => values.len(),
            Storage::Gpu(_, len, _) => *len,
        }
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Waits for the buffer's pending work, and copies it to the host. If a call that it was computed from
    /// found a fault on the GPU, this returns that fault.
    pub fn to_vec(&self) -> Result<Vec<T>, Error> {
        let mut values = host_vec(self.len())?;
        match &self.storage {
            Storage::Host(own) => values.extend_from_slice(own),
            Storage::Gpu(allocation, len, _) => {
                allocation.download(&mut values.spare_capacity_mut()[..*len])?;
                // SAFETY: the download filled `len` elements, and a buffer only ever holds valid values.
                unsafe { values.set_len(*len) };
            }
        }
        Ok(values)
    }

    /// Waits for the buffer's pending work, and returns the fault that [`to_vec`](Self::to_vec) would.
    pub fn wait(&self) -> Result<(), Error> {
        match &self.storage {
            Storage::Host(_) => Ok(()),
            Storage::Gpu(allocation, ..) => allocation.download::<T>(&mut []),
        }
    }

    /// A one-dimensional view of a range of elements.
    pub fn slice(&self, range: impl RangeBounds<usize>) -> Result<View<'_, T>, Error> {
        Ok(View::new(self.memory(), Layout::slice(range, self.len())?))
    }

    /// A row-major view of all the elements.
    pub fn view(&self, shape: &[usize]) -> Result<View<'_, T>, Error> {
        Ok(View::new(self.memory(), Layout::row_major(shape, self.len())?))
    }

    /// A view with any offset and strides, in elements. A stride may be zero or negative.
    pub fn strided(&self, offset: usize, shape: &[usize], strides: &[isize]) -> Result<View<'_, T>, Error> {
        Ok(View::new(self.memory(), Layout::strided(offset, shape, strides, self.len())?))
    }

    /// A range of elements, as an output.
    pub fn slice_mut(&mut self, range: impl RangeBounds<usize>) -> Result<ViewMut<'_, T>, Error> {
        let len = self.len();
        Ok(ViewMut::new(self.memory_mut(), Layout::slice(range, len)?, len))
    }

    /// `len` elements that are `stride` apart, as an output. The stride may be negative.
    pub fn strided_mut(&mut self, offset: usize, len: usize, stride: isize) -> Result<ViewMut<'_, T>, Error> {
        if stride == 0 && len > 1 {
            return Err(Error::OverlappingOutput { len });
        }
        let all = self.len();
        Ok(ViewMut::new(self.memory_mut(), Layout::strided(offset, &[len], &[stride], all)?, all))
    }

    /// The GPU address of the first element, or `None` on the CPU. It is valid while the buffer lives.
    /// redop does not order work that uses it, so queue that work on the stream that last used the buffer.
    pub fn device_ptr(&self) -> Option<u64> {
        match &self.storage {
            Storage::Host(_) => None,
            Storage::Gpu(allocation, ..) => Some(allocation.address()),
        }
    }

    pub(crate) fn memory(&self) -> Memory<'_> {
        match &self.storage {
            Storage::Host(values) => Memory::of_slice(values),
            Storage::Gpu(allocation, ..) => Memory::Gpu(allocation),
        }
    }

    pub(crate) fn memory_mut(&mut self) -> Memory<'_> {
        match &mut self.storage {
            Storage::Host(values) => Memory::Host(values.as_mut_ptr().cast()),
            Storage::Gpu(allocation, ..) => Memory::Gpu(allocation),
        }
    }
}

impl<T: DeviceValue> fmt::Debug for Buffer<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter
            .debug_struct("Buffer")
            .field("len", &self.len())
            .field("on", &self.memory().place())
            .finish()
    }
}
