//! A reduction's geometry in its simplest form: as few axes as describe the same work.

use arrayvec::ArrayVec;

use crate::MAX_DIMENSIONS;
use crate::input::{InputPart, MAX_INPUTS};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Axis {
    pub size: u64,
    /// For each input, in its elements.
    pub strides: [i64; MAX_INPUTS],
    /// In results. Zero for a reduced axis.
    pub output_stride: i64,
}

type Axes = ArrayVec<Axis, MAX_DIMENSIONS>;

/// A *row* is the elements that make one result.
#[derive(Clone, Debug, PartialEq)]
pub struct Shape {
    /// The bytes in an element of each input.
    pub bytes: ArrayVec<u64, MAX_INPUTS>,
    /// Where each input's first row starts, in elements from a 16-byte boundary at or before its buffer.
    pub starts: [i64; MAX_INPUTS],
    /// The result that the first row makes.
    pub first_output: i64,
    /// Innermost first, and never empty.
    pub reduced: Axes,
    /// Closest in memory first, and never empty.
    pub kept: Axes,
}

impl Axis {
    pub fn dense(size: u64) -> Self {
        Self { size, strides: [1; MAX_INPUTS], output_stride: 0 }
    }

    pub const SINGLE: Self = Self { size: 1, strides: [0; MAX_INPUTS], output_stride: 0 };
}

impl Shape {
    /// `reduced_axes` has a bit for each axis to reduce.
    pub fn new(inputs: &[InputPart], reduced_axes: u32) -> Self {
        let mut shape = Self {
            bytes: inputs.iter().map(|part| part.bytes as u64).collect(),
            starts: std::array::from_fn(|input| {
                inputs
                    .get(input)
                    .map_or(0, |part| (part.memory.skew(part.bytes) + part.layout.offset as u64) as i64)
            }),
            first_output: 0,
            reduced: Axes::new(),
            kept: Axes::new(),
        };
        let mut outputs = 1;
        for (position, &size) in
            inputs[0].layout.shape.iter().enumerate().rev().filter(|(_, size)| **size != 1)
        {
            let strides = std::array::from_fn(|input| {
                inputs.get(input).map_or(0, |part| part.layout.strides[position] as i64)
            });
            if reduced_axes >> position & 1 == 1 {
                shape.reduced.push(Axis { size: size as u64, strides, output_stride: 0 });
            } else {
                shape.kept.push(Axis { size: size as u64, strides, output_stride: outputs });
                outputs *= size as i64;
            }
        }
        if shape.length() == 0 || outputs == 0 {
            let rows = Axis { size: outputs as u64, output_stride: 1, ..Axis::SINGLE };
            return Self {
                reduced: [Axis::dense(0)].into_iter().collect(),
                kept: [rows].into_iter().collect(),
                ..shape
            };
        }
        let kept = std::mem::take(&mut shape.kept);
        shape.kept = shape.sorted(kept);
        shape.reduced = shape.merged(&shape.reduced, Axis::dense(1));
        shape.kept = shape.merged(&shape.kept, Axis::SINGLE);
        shape
    }

    /// `rows` interleaved rows of `length` elements.
    pub fn interleaved(rows: u64, length: u64, bytes: u64) -> Self {
        Self {
            bytes: [bytes].into_iter().collect(),
            starts: [0; MAX_INPUTS],
            first_output: 0,
            reduced: [Axis { strides: [rows as i64; MAX_INPUTS], ..Axis::dense(length) }]
                .into_iter()
                .collect(),
            kept: [Axis { output_stride: 1, ..Axis::dense(rows) }].into_iter().collect(),
        }
    }

    pub fn length(&self) -> u64 {
        self.reduced.iter().map(|axis| axis.size).product()
    }

    pub fn rows(&self) -> u64 {
        self.kept.iter().map(|axis| axis.size).product()
    }

    pub fn item_bytes(&self) -> u64 {
        self.bytes.iter().sum()
    }

    /// Whether every input steps by `stride` along `axis`.
    pub fn steps_by(&self, axis: &Axis, stride: u64) -> bool {
        axis.strides[..self.bytes.len()].iter().all(|&own| own == stride as i64)
    }

    /// How far a step along `axis` goes in memory. An axis that stands still counts as the farthest, since
    /// nothing is gained by laying threads along it.
    pub fn reach(&self, axis: &Axis) -> u64 {
        let bytes = self.bytes.iter().zip(axis.strides).map(|(bytes, stride)| bytes * stride.unsigned_abs());
        Some(bytes.sum()).filter(|&bytes| bytes > 0).unwrap_or(u64::MAX)
    }

    /// The same rows with their elements in the order of memory, if that is another order.
    pub fn in_memory_order(&self) -> Option<Self> {
        if self.reduced.len() == 1 && self.reduced[0].strides[0] >= 0 {
            return None;
        }
        let mut shape = self.clone();
        let sorted = shape.sorted(self.reduced.clone());
        shape.reduced = shape.merged(&sorted, Axis::dense(1));
        (shape != *self).then_some(shape)
    }

    /// Turns each axis to run forwards in the first input, and puts the closest first.
    fn sorted(&mut self, mut axes: Axes) -> Axes {
        for axis in axes.iter_mut().filter(|axis| axis.strides[0] < 0) {
            let last = axis.size as i64 - 1;
            for (start, stride) in self
                .starts
                .iter_mut()
                .zip(&mut axis.strides)
                .chain([(&mut self.first_output, &mut axis.output_stride)])
            {
                *start += last * *stride;
                *stride = -*stride;
            }
        }
        axes.sort_by_key(|axis| self.reach(axis));
        axes
    }

    fn merged(&self, axes: &[Axis], if_none: Axis) -> Axes {
        let mut merged = Axes::new();
        for outer in axes {
            let continues = |inner: &Axis| {
                let follows =
                    |inner_stride: i64, outer_stride| inner_stride * inner.size as i64 == outer_stride;
                follows(inner.output_stride, outer.output_stride)
                    && (0..self.bytes.len()).all(|input| follows(inner.strides[input], outer.strides[input]))
            };
            match merged.last_mut() {
                Some(inner) if continues(inner) => inner.size *= outer.size,
                _ => merged.push(*outer),
            }
        }
        if merged.is_empty() {
            merged.push(if_none);
        }
        merged
    }

    /// Whether each run, a stretch along the innermost reduced axis, starts at a multiple of `bytes(input)`.
    pub fn runs_are_aligned(&self, skipped_kept: usize, alignment: impl Fn(u64) -> u64) -> bool {
        let axes = self.reduced[1..].iter().chain(&self.kept[skipped_kept..]).filter(|axis| axis.size > 1);
        self.bytes.iter().enumerate().all(|(input, &bytes)| {
            let mut steps = axes.clone().map(|axis| axis.strides[input]).chain([self.starts[input]]);
            steps.all(|elements| (elements.unsigned_abs() * bytes).is_multiple_of(alignment(bytes)))
        })
    }

    /// The element offsets of position `index` along `axes`, and the offset of its result.
    pub fn offsets(axes: &[Axis], mut index: u64) -> ([i64; MAX_INPUTS], i64) {
        let (mut offsets, mut output) = ([0; MAX_INPUTS], 0);
        for (position, axis) in axes.iter().enumerate() {
            let (outer, coordinate) =
                if position + 1 == axes.len() { (0, index) } else { (index / axis.size, index % axis.size) };
            offsets
                .iter_mut()
                .zip(axis.strides)
                .for_each(|(offset, stride)| *offset += coordinate as i64 * stride);
            output += coordinate as i64 * axis.output_stride;
            index = outer;
        }
        (offsets, output)
    }
}
