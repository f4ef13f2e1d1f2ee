//! Windows on a buffer or on host memory that a call can write through.

use std::fmt;
use std::marker::PhantomData;
use std::ops::RangeBounds;

use redop::DeviceValue;

use super::access::Mode;
use super::layout::Layout;
use super::memory::Memory;
use super::view::describe;
use crate::error::Error;

/// Distinct elements with a shape and strides, as an [`Output`](crate::Output) or to be changed
/// [in place](crate::InPlace). They are in a [`Buffer`](crate::Buffer), or for the CPU device in any slice.
///
/// With one dimension it takes a call's values in row-major order. With more, it must have their shape, apart from
/// axes of length 1.
pub struct ViewMut<'a, T> {
    pub(crate) memory: Memory<'a>,
    pub(crate) layout: Layout,
    /// Whether they are all of their buffer.
    is_whole: bool,
    elements: PhantomData<&'a mut [T]>,
}

impl<'a, T: DeviceValue> ViewMut<'a, T> {
    /// The layout's elements must be distinct values of `T` that only this uses for `'a`.
    pub(crate) fn new(memory: Memory<'a>, layout: Layout, of_len: usize) -> Self {
        Self { memory, is_whole: layout.len() == of_len, layout, elements: PhantomData }
    }

    /// Returns a row-major view of a host slice. It fails as [`Buffer::view`](crate::Buffer::view) does.
    pub fn of_slice(values: &'a mut [T], shape: &[usize]) -> Result<Self, Error> {
        let layout = Layout::row_major(shape, values.len())?;
        Ok(Self::new(Memory::Host(values.as_mut_ptr().cast()), layout, values.len()))
    }

    /// The length of each dimension.
    pub fn shape(&self) -> &[usize] {
        &self.layout.shape
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.layout.len()
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Returns a view of the same elements, whose axis `i` is axis `axes[i]` of this one. It fails as
    /// [`View::permute`](crate::View::permute) does.
    pub fn permute(self, axes: &[usize]) -> Result<Self, Error> {
        Ok(Self { layout: self.layout.permuted(axes)?, ..self })
    }

    /// Returns a view of the elements whose position along `axis` is in `range`. It fails as
    /// [`View::narrow`](crate::View::narrow) does.
    pub fn narrow(self, axis: usize, range: impl RangeBounds<usize>) -> Result<Self, Error> {
        let layout = self.layout.narrowed(axis, range)?;
        Ok(Self { is_whole: self.is_whole && layout.len() == self.len(), layout, ..self })
    }

    /// Returns a view of the same elements in the same row-major order, with another shape. It fails as
    /// [`View::reshape`](crate::View::reshape) does.
    pub fn reshape(self, shape: &[usize]) -> Result<Self, Error> {
        Ok(Self { layout: self.layout.reshaped(shape)?, ..self })
    }

    /// The same view for a shorter time, so that this one can be used again.
    pub fn reborrow(&mut self) -> ViewMut<'_, T> {
        ViewMut { layout: self.layout.clone(), ..*self }
    }

    /// What writing every element does to the buffer.
    pub(crate) fn mode(&self) -> Mode {
        if self.is_whole { Mode::Replace } else { Mode::Update }
    }
}

impl<T> fmt::Debug for ViewMut<'_, T> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        describe("ViewMut", self.memory, &self.layout, formatter)
    }
}
