//! One scan, and the prefix that makes each of its outputs.

use redop_bench::case::{Case, Layout, Over, row_major};
use redop_runtime::{Order, Scan};

/// Its case goes over one axis, over all of them, or over segments.
#[derive(Clone)]
pub struct ScanCase {
    pub case: Case,
    pub is_exclusive: bool,
    pub is_reversed: bool,
    /// A small input has many, one after another, and each call takes the next. So none is in the cache.
    pub copies: usize,
}

impl ScanCase {
    pub fn inclusive(case: Case) -> Self {
        Self { case, is_exclusive: false, is_reversed: false, copies: 1 }
    }

    pub fn scan(&self) -> Scan {
        let scan = if self.is_exclusive { Scan::exclusive() } else { Scan::inclusive() };
        if self.is_reversed { scan.reversed() } else { scan }
    }

    /// Whether it is a plain scan along the last axis of a dense array.
    pub fn has_dense_rows(&self) -> bool {
        let Case { shape, layouts, over, order, .. } = &self.case;
        let is_dense = layouts[0].offset == 0 && layouts[0].strides == row_major(shape);
        let is_plain = self.scan() == Scan::inclusive() && *order == Order::Fastest;
        is_dense && is_plain && matches!(over, Over::Axes(axes) if *axes == [shape.len() - 1])
    }

    pub fn longest_row(&self) -> usize {
        match &self.case.over {
            Over::Axes(_) => self.case.len() / self.case.outputs(),
            Over::Segments(_, offsets) => {
                offsets.windows(2).map(|ends| ends[1] - ends[0]).max().unwrap_or(0) as usize
            }
        }
    }

    fn scanned_axes(&self) -> &[usize] {
        if let Over::Axes(axes) = &self.case.over { axes } else { &[0] }
    }

    /// The prefixes that are views: those that end where the first scanned axis takes a step.
    pub fn samples(&self) -> usize {
        self.case.len()
            / self.scanned_axes()[1..].iter().map(|&axis| self.case.shape[axis]).product::<usize>()
    }

    /// The shape and layouts of one of those, and where the last layout has its result.
    pub fn prefix(&self, sample: usize) -> (Vec<usize>, Vec<Layout>, usize) {
        let first = self.scanned_axes()[0];
        let (row, place) = match &self.case.over {
            Over::Axes(_) => (sample / self.case.shape[first], sample % self.case.shape[first]),
            Over::Segments(_, offsets) => {
                let segment = offsets.partition_point(|&offset| offset <= sample as u64) - 1;
                (segment, sample - offsets[segment] as usize)
            }
        };
        let (mut shape, mut layouts) = self.case.row(row);
        let last_along = |layout: &Layout, axis: usize| (shape[axis] - 1) as isize * layout.strides[axis];
        for &axis in self.scanned_axes().iter().filter(|_| self.is_reversed) {
            for layout in &mut layouts {
                layout.offset = layout.offset.wrapping_add_signed(last_along(layout, axis));
                layout.strides[axis] *= -1;
            }
        }
        let output = &layouts[layouts.len() - 1];
        let rest = self.scanned_axes()[1..]
            .iter()
            .filter(|_| !self.is_exclusive)
            .map(|&axis| last_along(output, axis));
        let at =
            output.offset.wrapping_add_signed(place as isize * output.strides[first] + rest.sum::<isize>());
        shape[first] = place + usize::from(!self.is_exclusive);
        (shape, layouts, at)
    }
}
