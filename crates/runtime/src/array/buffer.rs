//! Memory on a device.

use std::fmt;
use std::marker::PhantomData;
use std::ops::RangeBounds;

use redop::DeviceValue;

use super::allocation::Allocation;
use super::layout::Layout;
use super::memory::Memory;
use super::view::View;
use super::view_mut::ViewMut;
use crate::error::Error;

/// An array on a [`Device`](crate::Device).
///
/// A GPU buffer belongs to the context, not to one stream. Use from another stream, and dropping, are
/// ordered after its pending work.
pub struct Buffer<T> {
    storage: Storage<T>,
}

enum Storage<T> {
    Host(Vec<T>),
    Gpu { allocation: Allocation, len: usize, elements: PhantomData<T> },
}

impl<T: DeviceValue> Buffer<T> {
    pub(crate) fn on_host(values: Vec<T>) -> Self {
        Self { storage: Storage::Host(values) }
    }

    /// # Safety
    ///
    /// The allocation must have room for `len` elements, which are valid values by the time that they are read.
    pub(crate) unsafe fn on_gpu(allocation: Allocation, len: usize) -> Self {
        Self { storage: Storage::Gpu { allocation, len, elements: PhantomData } }
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        match &self.storage {
            Storage::Host(values) => values.len(),
            Storage::Gpu { len, .. } => *len,
        }
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Waits for the buffer's pending work, and returns a copy of its elements. It fails with:
    ///
    /// - the [fault](crate::Device#errors) that a GPU found in a call that they were computed from, or
    ///   [`Error::Collective`] if that call was a collective;
    /// - [`Error::Capturing`] if it would have to wait for a stream that is being captured, and
    ///   [`Error::GraphNotLaunched`] if a graph that has not yet run computes them;
    /// - [`Error::OutOfMemory`] if the host has no room, and [`Error::Driver`] if the driver fails.
    pub fn to_vec(&self) -> Result<Vec<T>, Error> {
        self.whole().copy_to_host()
    }

    /// Waits for the buffer's pending work, and copies nothing. It fails as [`to_vec`](Self::to_vec) does.
    pub fn wait(&self) -> Result<(), Error> {
        self.slice(..0)?.copy_to_host().map(drop)
    }

    /// Returns a one-dimensional view of a range of elements. It fails with [`Error::SliceOutOfRange`] if the range
    /// runs backwards or passes the end.
    pub fn slice(&self, range: impl RangeBounds<usize>) -> Result<View<'_, T>, Error> {
        Ok(View::new(self.memory(), Layout::slice(range, self.len())?))
    }

    /// Returns a row-major view of all the elements.
    ///
    /// It fails with [`Error::WrongElementCount`] unless the shape holds exactly as many, and with
    /// [`Error::TooManyDimensions`] or [`Error::ShapeTooLarge`] past [`MAX_DIMENSIONS`](crate::MAX_DIMENSIONS) or
    /// [`MAX_ELEMENTS`](crate::MAX_ELEMENTS).
    pub fn view(&self, shape: &[usize]) -> Result<View<'_, T>, Error> {
        Ok(View::new(self.memory(), Layout::row_major(shape, self.len())?))
    }

    /// Returns a view with any offset and strides, in elements. A stride may be zero or negative.
    ///
    /// It fails with [`Error::WrongStrideCount`] unless each axis has one stride, with [`Error::ViewOutOfBounds`] if
    /// an element would be outside the buffer, and past the limits of [`view`](Self::view).
    pub fn strided(&self, offset: usize, shape: &[usize], strides: &[isize]) -> Result<View<'_, T>, Error> {
        Ok(View::new(self.memory(), Layout::strided(offset, shape, strides, self.len())?))
    }

    /// Returns a range of elements, as an output. It fails as [`slice`](Self::slice) does.
    pub fn slice_mut(&mut self, range: impl RangeBounds<usize>) -> Result<ViewMut<'_, T>, Error> {
        let len = self.len();
        Ok(ViewMut::new(self.memory_mut(), Layout::slice(range, len)?, len))
    }

    /// Returns `len` elements that are `stride` apart, as an output. The stride may be negative.
    ///
    /// It fails with [`Error::OverlappingOutput`] if the stride is 0 and there are several, and as
    /// [`strided`](Self::strided) does.
    pub fn strided_mut(&mut self, offset: usize, len: usize, stride: isize) -> Result<ViewMut<'_, T>, Error> {
        if stride == 0 && len > 1 {
            return Err(Error::OverlappingOutput { len });
        }
        let all = self.len();
        Ok(ViewMut::new(self.memory_mut(), Layout::strided(offset, &[len], &[stride], all)?, all))
    }

    /// Returns a row-major view of all the elements, as an output. It fails as [`view`](Self::view) does.
    pub fn view_mut(&mut self, shape: &[usize]) -> Result<ViewMut<'_, T>, Error> {
        self.whole_mut().reshape(shape)
    }

    /// Returns an output with any offset and strides, in elements.
    ///
    /// It fails as [`strided`](Self::strided) does, and with [`Error::OverlappingLayout`] unless each stride steps
    /// past all the elements that the smaller ones reach, so that no two elements overlap.
    pub fn strided_view_mut(
        &mut self,
        offset: usize,
        shape: &[usize],
        strides: &[isize],
    ) -> Result<ViewMut<'_, T>, Error> {
        let len = self.len();
        Ok(ViewMut::new(self.memory_mut(), Layout::distinct(offset, shape, strides, len)?, len))
    }

    /// The GPU address of the first element, or `None` on the CPU. It is valid while the buffer lives.
    /// redop does not order work that uses it, so queue that work on the stream that last used the buffer.
    pub fn device_ptr(&self) -> Option<u64> {
        self.memory().allocation().map(Allocation::expose)
    }

    pub(crate) fn whole(&self) -> View<'_, T> {
        View::new(self.memory(), Layout::flat(0, self.len()))
    }

    pub(crate) fn whole_mut(&mut self) -> ViewMut<'_, T> {
        let len = self.len();
        ViewMut::new(self.memory_mut(), Layout::flat(0, len), len)
    }

    pub(crate) fn memory(&self) -> Memory<'_> {
        match &self.storage {
            Storage::Host(values) => Memory::of_slice(values),
            Storage::Gpu { allocation, .. } => Memory::Gpu(allocation),
        }
    }

    pub(crate) fn memory_mut(&mut self) -> Memory<'_> {
        match &mut self.storage {
            Storage::Host(values) => Memory::Host(values.as_mut_ptr().cast()),
            Storage::Gpu { allocation, .. } => Memory::Gpu(allocation),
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
