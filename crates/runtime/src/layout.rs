//! Where a view's elements are in its buffer.

use std::ops::{Bound, RangeBounds};

use arrayvec::ArrayVec;

use crate::{Error, MAX_DIMENSIONS, MAX_ELEMENTS};

/// All in elements. Every element of a layout is inside the buffer that it was checked against.
#[derive(Clone, Debug)]
pub struct Layout {
    pub offset: usize,
    pub shape: ArrayVec<usize, MAX_DIMENSIONS>,
    pub strides: ArrayVec<isize, MAX_DIMENSIONS>,
}

fn dimensions<T: Copy>(values: &[T]) -> Result<ArrayVec<T, MAX_DIMENSIONS>, Error> {
    values.try_into().map_err(|_| Error::TooManyDimensions { rank: values.len() })
}

/// Refuses a shape that is too large even if another of its dimensions is 0, so no product overflows later.
fn element_count(shape: &[usize]) -> Result<u64, Error> {
    let mut sizes = shape.iter().map(|&size| size.max(1) as u64);
    match sizes.try_fold(1, u64::checked_mul).filter(|&count| count <= MAX_ELEMENTS) {
        Some(count) => Ok(if shape.contains(&0) { 0 } else { count }),
        None => Err(Error::ShapeTooLarge { shape: shape.into() }),
    }
}

impl Layout {
    #[inline]
    pub fn flat(offset: usize, len: usize) -> Self {
        Self { offset, shape: [len].into_iter().collect(), strides: [1].into_iter().collect() }
    }

    pub fn slice(range: impl RangeBounds<usize>, len: usize) -> Result<Self, Error> {
        let start = match range.start_bound() {
            Bound::Included(&start) => start,
            Bound::Excluded(&start) => start.saturating_add(1),
            Bound::Unbounded => 0,
        };
        let end = match range.end_bound() {
            Bound::Included(&end) => end.saturating_add(1),
            Bound::Excluded(&end) => end,
            Bound::Unbounded => len,
        };
        if start > end || end > len {
            return Err(Error::SliceOutOfRange { range: start..end, len });
        }
        Ok(Self::flat(start, end - start))
    }

    pub fn row_major(shape: &[usize], len: usize) -> Result<Self, Error> {
        let shape = dimensions(shape)?;
        if element_count(&shape)? != len as u64 {
            return Err(Error::WrongElementCount { shape: shape.to_vec(), len });
        }
        let strides =
            (1..=shape.len()).map(|next| shape[next..].iter().product::<usize>() as isize).collect();
        Ok(Self { offset: 0, shape, strides })
    }

    pub fn strided(offset: usize, shape: &[usize], strides: &[isize], len: usize) -> Result<Self, Error> {
        if shape.len() != strides.len() {
            return Err(Error::WrongStrideCount { shape: shape.into(), strides: strides.into() });
        }
        let mut layout = Self { offset, shape: dimensions(shape)?, strides: dimensions(strides)? };
        let is_empty = element_count(shape)? == 0;
        let reaches = shape.iter().zip(strides).map(|(&size, &stride)| (size as i128 - 1) * stride as i128);
        let lowest = offset as i128 + reaches.clone().filter(|&reach| reach < 0).sum::<i128>();
        let highest = offset as i128 + reaches.filter(|&reach| reach > 0).sum::<i128>();
        if if is_empty { offset > len } else { lowest < 0 || highest >= len as i128 } {
            return Err(Error::ViewOutOfBounds { offset, shape: shape.into(), strides: strides.into(), len });
        }
        // A stride that is never taken is unchecked, and could overflow later arithmetic.
        for (stride, _) in layout.strides.iter_mut().zip(shape).filter(|(_, size)| is_empty || **size == 1) {
            *stride = 0;
        }
        Ok(layout)
    }

    pub fn permuted(&self, axes: &[usize]) -> Result<Self, Error> {
        if self.axis_set(axes)?.count_ones() as usize != self.shape.len() {
            return Err(Error::IncompletePermutation { axes: axes.into(), rank: self.shape.len() });
        }
        Ok(Self {
            offset: self.offset,
            shape: axes.iter().map(|&axis| self.shape[axis]).collect(),
            strides: axes.iter().map(|&axis| self.strides[axis]).collect(),
        })
    }

    /// One bit for each of `axes`.
    pub fn axis_set(&self, axes: &[usize]) -> Result<u32, Error> {
        axes.iter().try_fold(0, |set, &axis| match axis < self.shape.len() {
            false => Err(Error::NoSuchAxis { axis, shape: self.shape.to_vec() }),
            true if set >> axis & 1 == 1 => Err(Error::RepeatedAxis { axis, axes: axes.into() }),
            true => Ok(set | 1 << axis),
        })
    }

    #[allow(clippy::len_without_is_empty, reason = "nothing asks")]
    pub fn len(&self) -> usize {
        self.shape.iter().product()
    }

    pub fn is_contiguous(&self) -> bool {
        let mut dimensions = self.shape.iter().zip(&self.strides).rev().filter(|(size, _)| **size != 1);
        let dense =
            dimensions.try_fold(1, |next, (&size, &stride)| (stride == next).then_some(next * size as isize));
        dense.is_some() || self.len() == 0
    }
}
