//! Borrowed, bounds-checked windows on a buffer or on host memory.

use std::fmt;
use std::marker::PhantomData;
use std::ops::RangeBounds;

use redop::DeviceValue;

use super::layout::Layout;
use super::memory::{Memory, host_vec};
use crate::error::Error;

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

    /// Returns a row-major view of a host slice. It fails as [`Buffer::view`](crate::Buffer::view) does.
    pub fn of_slice(values: &'a [T], shape: &[usize]) -> Result<Self, Error> {
        Ok(Self::new(Memory::of_slice(values), Layout::row_major(shape, values.len())?))
    }

    /// Returns a view of a host slice with any offset and strides, in elements. It fails as
    /// [`Buffer::strided`](crate::Buffer::strided) does.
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

    /// Returns a view of the same elements, whose axis `i` is axis `axes[i]` of this one.
    ///
    /// It fails with [`Error::NoSuchAxis`], [`Error::RepeatedAxis`] or [`Error::IncompletePermutation`] unless `axes`
    /// names each axis once.
    pub fn permute(&self, axes: &[usize]) -> Result<Self, Error> {
        Ok(Self::new(self.memory, self.layout.permuted(axes)?))
    }

    /// Returns a view of the elements whose position along `axis` is in `range`. It fails with [`Error::NoSuchAxis`]
    /// for a bad axis, and [`Error::SliceOutOfRange`] for a range that is not within it.
    pub fn narrow(&self, axis: usize, range: impl RangeBounds<usize>) -> Result<Self, Error> {
        Ok(Self::new(self.memory, self.layout.narrowed(axis, range)?))
    }

    /// Returns a view of the same elements in the same row-major order, with another shape.
    ///
    /// It refuses a shape as [`Buffer::view`](crate::Buffer::view) does. Nothing is copied, so it also fails with
    /// [`Error::CannotReshape`] if no strides describe the result, as when the axes of a transposed view would have
    /// to be merged.
    pub fn reshape(&self, shape: &[usize]) -> Result<Self, Error> {
        Ok(Self::new(self.memory, self.layout.reshaped(shape)?))
    }

    /// Returns the view repeated to fill `shape`, by NumPy's rule and with no copy.
    ///
    /// The two shapes are lined up at their ends. It fails with [`Error::CannotBroadcast`] unless each of this view's
    /// axes then meets one of its own length, or has length 1. It also fails past the limits of
    /// [`Buffer::view`](crate::Buffer::view).
    pub fn broadcast_to(&self, shape: &[usize]) -> Result<Self, Error> {
        Ok(Self::new(self.memory, self.layout.broadcast(shape)?))
    }

    /// A view of one dimension, repeated along the other axes of a shape whose first is as long.
    pub(crate) fn along_first_axis_of(&self, shape: &[usize]) -> Self {
        assert_eq!(self.shape(), &shape[..1]);
        let strides = self.layout.strides.iter().copied().chain(std::iter::repeat(0)).take(shape.len());
        let layout =
            Layout { shape: shape.iter().copied().collect(), strides: strides.collect(), ..self.layout };
        Self::new(self.memory, layout)
    }

    /// Waits, and copies a view that is contiguous, or whose elements have no bytes.
    pub(crate) fn copy_to_host(&self) -> Result<Vec<T>, Error> {
        assert!(self.layout.is_contiguous() || size_of::<T>() == 0);
        let (start, len) = (self.layout.offset, self.len());
        let mut values = host_vec::<T>(len)?;
        let room = &mut values.spare_capacity_mut()[..len];
        // SAFETY: the view borrows these elements, which are valid values, and each arm copies them all. Only views of
        // `u64` count.
        unsafe {
            match self.memory {
                Memory::Gpu(allocation) => allocation.download(start, room)?,
                Memory::Host(first) => first.cast::<T>().add(start).copy_to(room.as_mut_ptr().cast(), len),
                Memory::Counting => {
                    (start as u64..)
                        .zip(room)
                        .for_each(|(value, slot)| slot.as_mut_ptr().cast::<u64>().write(value));
                }
            }
            values.set_len(len);
        }
        Ok(values)
    }
}

impl View<'static, u64> {
    /// A view in which each element is its own row-major position: 0, 1, 2 and so on. It takes no memory, and any
    /// device can read it. It fails only past [`MAX_DIMENSIONS`](crate::MAX_DIMENSIONS) or
    /// [`MAX_ELEMENTS`](crate::MAX_ELEMENTS).
    pub fn counting(shape: &[usize]) -> Result<Self, Error> {
        Ok(Self::new(Memory::Counting, Layout::dense(shape)?))
    }
}

impl<T> fmt::Debug for View<'_, T> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        describe("View", self.memory, &self.layout, formatter)
    }
}

pub(super) fn describe(
    name: &str,
    memory: Memory,
    layout: &Layout,
    formatter: &mut fmt::Formatter,
) -> fmt::Result {
    let Layout { offset, shape, strides } = layout;
    let mut fields = formatter.debug_struct(name);
    fields.field("offset", offset).field("shape", shape).field("strides", strides);
    fields.field("on", &memory.place()).finish()
}
