//! Borrowed, bounds-checked windows on a buffer or on host memory.

use std::fmt;
use std::marker::PhantomData;

use redop::DeviceValue;

use crate::Error;
use crate::buffer::Memory;
use crate::layout::Layout;

/// Elements with a shape and strides, as an [`Input`](crate::Input). They are in a [`Buffer`](crate::Buffer),
/// or for the CPU device in any slice.
#[derive(Clone)]
pub struct View<'a, T> {
    pub(crate) memory: Memory<'a>,
    pub(crate) layout: Layout,
    elements: PhantomData<&'a [T]>,
}

impl<'a, T: DeviceValue> View<'a, T> {
    /// The layout's elements must be values of `T` that can be read for `'a`.
    pub(crate) fn new(memory: Memory<'a>, layout: Layout) -> Self {
        Self { memory, layout, elements: PhantomData }
    }

    /// A row-major view of a host slice.
    pub fn of_slice(values: &'a [T], shape: &[usize]) -> Result<Self, Error> {
        Ok(Self::new(Memory::of_slice(values), Layout::row_major(shape, values.len())?))
    }

    /// A view of a host slice with any offset and strides, in elements.
    pub fn of_slice_strided(
        values: &'a [T],
        offset: usize,
        shape: &[usize],
        strides: &[isize],
    ) -> Result<Self, Error> {
        Ok(Self::new(Memory::of_slice(values), Layout::strided(offset, shape, strides, values.len())?))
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

    /// The same elements, with axis `i` of the result being axis `axes[i]` of this view.
    pub fn permute(&self, axes: &[usize]) -> Result<Self, Error> {
        Ok(Self::new(self.memory, self.layout.permuted(axes)?))
    }
}

/// Evenly spaced elements, as an [`Output`](crate::Output).
pub struct ViewMut<'a, T> {
    pub(crate) memory: Memory<'a>,
    pub(crate) layout: Layout,
    /// Whether they are all of their buffer.
    pub(crate) is_whole: bool,
    elements: PhantomData<&'a mut [T]>,
}

impl<'a, T: DeviceValue> ViewMut<'a, T> {
    /// The layout has one dimension. Its elements must be distinct values of `T` that only this uses for `'a`.
    pub(crate) fn new(memory: Memory<'a>, layout: Layout, of_len: usize) -> Self {
        Self { memory, is_whole: layout.len() == of_len, layout, elements: PhantomData }
    }
}

macro_rules! debug_layout {
    ($($ty:ident),*) => {$(
        impl<T> fmt::Debug for $ty<'_, T> {
            fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
                let Layout { offset, shape, strides } = &self.layout;
                let mut fields = formatter.debug_struct(stringify!($ty));
                fields.field("offset", offset).field("shape", shape).field("strides", strides);
                fields.field("on", &self.memory.place()).finish()
            }
        }
    )*};
}

debug_layout!(View, ViewMut);
