//! Borrowed, bounds-checked windows on a buffer.

use redop::DeviceValue;

use crate::layout::Layout;
use crate::{Buffer, Error};

/// Elements of a [`Buffer`] with a shape and strides, as an [`Input`](crate::Input).
#[derive(Clone, Debug)]
pub struct View<'a, T: DeviceValue> {
    pub(crate) buffer: &'a Buffer<T>,
    pub(crate) layout: Layout,
}

impl<T: DeviceValue> View<'_, T> {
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

    /// The same elements, with axis `i` of the result being axis `axes[i]` of this view.
    pub fn permute(&self, axes: &[usize]) -> Result<Self, Error> {
        Ok(Self { buffer: self.buffer, layout: self.layout.permuted(axes)? })
    }
}

/// Evenly spaced elements of a [`Buffer`], as an [`Output`](crate::Output).
#[derive(Debug)]
pub struct ViewMut<'a, T: DeviceValue> {
    pub(crate) buffer: &'a mut Buffer<T>,
    pub(crate) layout: Layout,
}
