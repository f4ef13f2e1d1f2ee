//! Views of any shape and strides, and what reducing them should give.

use fastrand::Rng;
use redop::prelude::*;
use redop_runtime::{Buffer, ViewMut};

use crate::probes::reference;

/// The elements in a buffer that has room for any test's views.
pub const ROOM: usize = 1 << 21;

/// An offset, a shape and strides, in elements.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub struct Layout {
    pub offset: usize,
    pub shape: Vec<usize>,
    pub strides: Vec<isize>,
}

impl Layout {
    /// Dense, from `offset`.
    pub fn row_major(offset: usize, shape: &[usize]) -> Self {
        let strides =
            (1..=shape.len()).map(|next| shape[next..].iter().product::<usize>() as isize).collect();
        Self { offset, shape: shape.into(), strides }
    }

    /// Permuted, padded, stepped, reversed and broadcast, within `len` elements.
    pub fn random(random: &mut Rng, shape: &[usize], len: usize) -> Self {
        let mut order: Vec<usize> = (0..shape.len()).rev().collect();
        if random.bool() {
            random.shuffle(&mut order);
        }
        let (mut strides, mut next, mut offset) =
            (vec![0; shape.len()], 1, random.usize(..2) * random.usize(..17));
        for axis in order {
            let size = shape[axis].max(1);
            let step = next * if random.u32(..8) == 0 { 2 } else { 1 };
            strides[axis] = match random.u32(..10) {
                0 => continue,
                1 => {
                    offset += step * (size - 1);
                    -(step as isize)
                }
                _ => step as isize,
            };
            next = step * size + if random.u32(..6) == 0 { random.usize(1..5) } else { 0 };
        }
        if next + 17 > len {
            Self::row_major(0, shape)
        } else {
            Self { offset, shape: shape.into(), strides }
        }
    }

    /// How far row-major position `index` among `axes` is from position 0.
    pub fn distance(&self, axes: &[usize], mut index: usize) -> isize {
        let mut distance = 0;
        for &axis in axes.iter().rev() {
            distance += (index % self.shape[axis]) as isize * self.strides[axis];
            index /= self.shape[axis];
        }
        distance
    }

    /// The position in the buffer of each element, in row-major order.
    pub fn positions(&self) -> impl Iterator<Item = usize> {
        let axes: Vec<_> = (0..self.shape.len()).collect();
        (0..self.shape.iter().product())
            .map(move |index| self.offset.wrapping_add_signed(self.distance(&axes, index)))
    }

    /// Those elements of `buffer`.
    pub fn view<'a, T: DeviceValue>(&self, buffer: &'a Buffer<T>) -> redop_runtime::View<'a, T> {
        buffer.strided(self.offset, &self.shape, &self.strides).unwrap()
    }

    /// The same, for writing.
    pub fn view_mut<'a, T: DeviceValue>(&self, buffer: &'a mut Buffer<T>) -> ViewMut<'a, T> {
        buffer.strided_view_mut(self.offset, &self.shape, &self.strides).unwrap()
    }
}

/// As [`Layout::random`], but with distinct elements.
pub fn writable(random: &mut Rng, shape: &[usize]) -> Layout {
    let is_distinct =
        |layout: &Layout| shape.iter().zip(&layout.strides).all(|(&size, &stride)| size < 2 || stride != 0);
    let mut layouts = std::iter::repeat_with(|| Layout::random(random, shape, ROOM));
    layouts.find(|layout| shape.contains(&0) || is_distinct(layout)).unwrap()
}

/// What a buffer of zeros holds once `values` are written through `layout`. Some zeros follow the last.
pub fn spread<T: DeviceValue>(layout: &Layout, values: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut all = vec![T::ZERO; layout.positions().max().unwrap_or(layout.offset) + 20];
    layout.positions().zip(values).for_each(|(at, value)| all[at] = value);
    all
}

/// Each row's result by [`reference()`]. `element` takes the position in each layout's buffer.
pub fn expected<T: DeviceValue, Op: Reduction<T>, const N: usize>(
    op: &Op,
    layouts: [&Layout; N],
    axes: &[usize],
    element: impl Fn([usize; N]) -> T,
) -> Vec<Op::Out> {
    let shape = &layouts[0].shape;
    let (reduced, kept): (Vec<usize>, Vec<usize>) = (0..shape.len()).partition(|axis| axes.contains(axis));
    let count = |axes: &[usize]| axes.iter().map(|&axis| shape[axis]).product::<usize>();
    let row = |number| {
        let starts = layouts.map(|layout| layout.offset as isize + layout.distance(&kept, number));
        let at = |index| {
            std::array::from_fn(|input| (starts[input] + layouts[input].distance(&reduced, index)) as usize)
        };
        reference(op, count(&reduced), &|index| element(at(index)))
    };
    (0..count(&kept)).map(row).collect()
}

/// Up to 8 dimensions, and `most` elements.
pub fn random_shape(random: &mut Rng, most: usize) -> Vec<usize> {
    let mut room = most;
    let mut shape: Vec<usize> = (0..[0, 1, 2, 2, 2, 3, 3, 3, 4, 5, 8][random.usize(..11)])
        .map(|_| {
            let power = 1 << random.u32(..=room.ilog2());
            let size = if random.bool() { power } else { random.usize(1..=power) };
            room /= size;
            if random.u32(..60) == 0 { 0 } else { size }
        })
        .collect();
    random.shuffle(&mut shape);
    shape
}

/// Any of the axes, in any order.
pub fn random_axes(random: &mut Rng, rank: usize) -> Vec<usize> {
    let mut axes: Vec<usize> = (0..rank).filter(|_| random.bool()).collect();
    random.shuffle(&mut axes);
    axes
}
