//! One call of the survey, and the memory that it must touch.

use redop_runtime::Order;

/// Memory is moved in pieces of this size.
const PIECE_BYTES: usize = 64;

/// An offset and strides, in elements.
#[derive(Clone)]
pub struct Layout {
    pub offset: usize,
    pub strides: Vec<isize>,
}

#[derive(Clone)]
pub enum Over {
    Axes(Vec<usize>),
    /// The name of a mix of lengths, and the offsets.
    Segments(&'static str, Vec<u64>),
}

#[derive(Clone)]
pub struct Case {
    pub name: String,
    /// The position of its operator and type among the kinds.
    pub kind: usize,
    pub order: Order,
    pub shape: Vec<usize>,
    /// One for each zipped array.
    pub layouts: Vec<Layout>,
    pub over: Over,
}

pub fn row_major(shape: &[usize]) -> Vec<isize> {
    (1..=shape.len()).map(|next| shape[next..].iter().product::<usize>() as isize).collect()
}

impl Case {
    #[allow(clippy::len_without_is_empty, reason = "none is")]
    pub fn len(&self) -> usize {
        self.shape.iter().product()
    }

    pub fn outputs(&self) -> usize {
        match &self.over {
            Over::Axes(axes) => self.len() / axes.iter().map(|&axis| self.shape[axis]).product::<usize>(),
            Over::Segments(_, offsets) => offsets.len() - 1,
        }
    }

    /// As many elements, side by side and aligned, reduced to one result.
    pub fn flat(&self) -> Self {
        let layout =
            |input: usize| Layout { offset: input * self.len().next_multiple_of(256), strides: vec![1] };
        Self {
            name: self.name.clone(),
            shape: vec![self.len()],
            layouts: (0..self.layouts.len()).map(layout).collect(),
            over: Over::Axes(vec![0]),
            ..*self
        }
    }

    /// The shape and layouts of the elements that make one result.
    pub fn row(&self, mut number: usize) -> (Vec<usize>, Vec<Layout>) {
        let (mut shape, mut layouts) = (self.shape.clone(), self.layouts.clone());
        let mut narrow = |axis: usize, start: usize, len: usize| {
            shape[axis] = len;
            for layout in &mut layouts {
                layout.offset = layout.offset.wrapping_add_signed(start as isize * layout.strides[axis]);
            }
        };
        match &self.over {
            Over::Segments(_, offsets) => {
                narrow(0, offsets[number] as usize, (offsets[number + 1] - offsets[number]) as usize)
            }
            Over::Axes(axes) => {
                for axis in (0..self.shape.len()).rev().filter(|axis| !axes.contains(axis)) {
                    narrow(axis, number % self.shape[axis], 1);
                    number /= self.shape[axis];
                }
            }
        }
        (shape, layouts)
    }

    /// For its line of JSON. `kind` names the operator and the type.
    pub fn describe(&self, kind: &str) -> serde_json::Value {
        let layout =
            |layout: &Layout| serde_json::json!({"offset": layout.offset, "strides": layout.strides});
        let (axes, segments) = match &self.over {
            Over::Axes(axes) => (Some(axes), None),
            Over::Segments(mix, _) => (None, Some(format!("{} segments, {mix}", self.outputs()))),
        };
        serde_json::json!({
            "kind": kind, "order": format!("{:?}", self.order), "shape": self.shape,
            "layouts": self.layouts.iter().map(layout).collect::<Vec<_>>(), "axes": axes, "segments": segments,
        })
    }

    /// Of the inputs, any offsets and the results.
    pub fn touched_bytes(&self, element_bytes: usize, result_bytes: usize) -> usize {
        let of_offsets = if matches!(self.over, Over::Segments(..)) { 8 * self.outputs() } else { 0 };
        let of_inputs: usize =
            self.layouts.iter().map(|layout| layout.touched_bytes(&self.shape, element_bytes)).sum();
        of_inputs + of_offsets + self.outputs() * result_bytes
    }
}

impl Layout {
    /// Counts the pieces under the first few thousand stretches of memory, and takes the rest to be alike.
    pub fn touched_bytes(&self, shape: &[usize], element_bytes: usize) -> usize {
        let backwards =
            shape.iter().zip(&self.strides).map(|(&size, &stride)| (size - 1) * stride.min(0).unsigned_abs());
        let lowest = (self.offset - backwards.sum::<usize>()) * element_bytes;
        let steps = self.strides.iter().map(|stride| stride.unsigned_abs() * element_bytes);
        let mut axes: Vec<_> = steps.zip(shape.iter().copied()).filter(|&(step, _)| step > 0).collect();
        axes.sort_unstable();
        let mut stretch = element_bytes;
        while axes.first().is_some_and(|&(step, _)| step == stretch) {
            stretch *= axes.remove(0).1;
        }

        let stretches: usize = axes.iter().map(|&(_, size)| size).product();
        let (counted, mut pieces, mut next_piece) = (stretches.min(1 << 14), 0, 0);
        for mut number in 0..counted {
            let mut start = lowest;
            for &(step, size) in &axes {
                start += number % size * step;
                number /= size;
            }
            let end = (start + stretch).div_ceil(PIECE_BYTES);
            pieces += end - (start / PIECE_BYTES).max(next_piece);
            next_piece = end;
        }
        pieces * PIECE_BYTES * stretches / counted
    }
}
