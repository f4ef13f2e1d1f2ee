//! The geometry of a map or a scan: every element of a call in one order, and where each array has it.

use super::checked::{Call, Kind};
use crate::array::OutputPart;

/// As few axes as visit the elements in that order.
#[derive(Clone, Debug)]
pub struct Walk {
    /// Innermost first, and never empty.
    pub sizes: Vec<u64>,
    /// The zipped arrays.
    pub inputs: Vec<Walked>,
    /// The rows' results, as if they were a dense array that is broadcast to the input's shape. A scan's take no
    /// memory, and so count the rows.
    pub results: Walked,
    /// Where mapped elements go.
    pub mapped: Vec<Walked>,
}

/// One array of a walk.
#[derive(Clone, Debug)]
pub struct Walked {
    /// The memory that an element takes, which for a counting view is none.
    pub bytes: u64,
    /// The bytes by which the first element is past a 16-byte boundary.
    pub misalignment: u64,
    /// For each axis, in elements.
    pub strides: Vec<i64>,
}

impl Walk {
    /// A row at a time, each in the order of its indices, and the rows in the order of their results.
    pub fn by_rows(call: &Call, mapped: &[OutputPart]) -> Self {
        Self::of_axes(call, mapped).sorted_by(|walk, axis| u64::from(walk.results.strides[axis] != 0))
    }

    /// In the order of the first output's memory.
    pub fn by_output(call: &Call, mapped: &[OutputPart]) -> Self {
        Self::of_axes(call, mapped).sorted_by(|walk, axis| walk.mapped[0].strides[axis].unsigned_abs())
    }

    /// With all the input's axes whose length is not 1. An empty input gets none, as if it had one element.
    fn of_axes(call: &Call, mapped: &[OutputPart]) -> Self {
        let shape = &call.inputs[0].layout.shape;
        let axes = || (0..shape.len()).rev().filter(|&axis| shape[axis] != 1 && !shape.contains(&0));
        let row_major = |moves: u32| {
            axes().scan(1, move |step, axis| {
                let size = if moves >> axis & 1 == 1 { shape[axis] } else { return Some(0) };
                Some(std::mem::replace(step, *step * size))
            })
        };
        let inputs = call.inputs.iter().map(|part| Walked {
            bytes: part.stored_bytes(),
            misalignment: part.misalignment(),
            strides: axes().map(|axis| part.layout.strides[axis] as i64).collect(),
        });
        // An output has the input's shape or is evenly spaced, so one step along each axis tells its stride.
        let mapped = mapped.iter().map(|part| Walked {
            bytes: part.piece.bytes.into(),
            misalignment: part.gpu_address() % 16,
            strides: row_major(!0)
                .map(|step| part.distance_to(step * part.piece.count as usize) as i64)
                .collect(),
        });
        let kept = if let Kind::Map { reduced: None } = call.kind { 0 } else { !call.kind.reduced_axes() };
        Self {
            sizes: axes().map(|axis| shape[axis] as u64).collect(),
            inputs: inputs.collect(),
            results: Walked {
                bytes: if call.scan().is_some() { 0 } else { call.operator.out_size as u64 },
                misalignment: 0,
                strides: row_major(kept).map(|step| step as i64).collect(),
            },
            mapped: mapped.collect(),
        }
    }

    /// Puts the axes in order, and joins each to the one before it if it only continues that one in every array.
    fn sorted_by(mut self, key: impl Fn(&Self, usize) -> u64) -> Self {
        let mut order: Vec<_> = (0..self.sizes.len()).collect();
        order.sort_by_key(|&axis| key(&self, axis));
        let mut axes: Vec<_> = order.into_iter().map(|axis| (axis, self.sizes[axis])).collect();
        axes.dedup_by(|(outer, outer_size), (inner, size)| {
            let continues =
                self.arrays().all(|array| array.strides[*inner] * *size as i64 == array.strides[*outer]);
            if continues {
                *size *= *outer_size;
            }
            continues
        });
        self.sizes = axes.iter().map(|&(_, size)| size).collect();
        for array in self.inputs.iter_mut().chain([&mut self.results]).chain(&mut self.mapped) {
            array.strides = axes.iter().map(|&(axis, _)| array.strides[axis]).collect();
            array.strides.resize(axes.len().max(1), 0);
        }
        self.sizes.resize(axes.len().max(1), 1);
        self
    }

    /// With the axes from `first` on in the order of one input's memory.
    pub fn with_outer_axes_like(self, input: usize, first: usize) -> Self {
        self.sorted_by(|walk, axis| match walk.inputs[input].strides[axis].unsigned_abs() {
            _ if axis < first => 0,
            0 => u64::MAX,
            stride => stride,
        })
    }

    /// The inputs, the results and the outputs.
    pub fn arrays(&self) -> impl Iterator<Item = &Walked> {
        self.inputs.iter().chain([&self.results]).chain(&self.mapped)
    }

    /// The number of elements.
    pub fn count(&self) -> u64 {
        self.sizes.iter().product()
    }

    /// The strides of an array whose elements follow one another all through the walk.
    pub fn flat_strides(&self) -> Vec<i64> {
        self.sizes.iter().scan(1, |step, &size| Some(std::mem::replace(step, *step * size as i64))).collect()
    }
}
