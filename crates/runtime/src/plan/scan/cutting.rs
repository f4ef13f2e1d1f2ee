//! Choosing the order of a scan's walk, and cutting it into tiles and chunks.

use super::work::Cuts;
use crate::array::{OutputPart, natural_alignment};
use crate::call::{Call, Grouping, Walk};
use crate::plan::planner::{Planner, floor_power};

/// A scan's walk. Its rows are columns of slabs, if any axes come before theirs.
pub struct Route {
    pub walk: Walk,
    /// The elements along those axes.
    pub inner: u64,
    /// Whether the inputs, or the outputs, lie along the rows though the walk goes across them.
    pub fills_down: bool,
    pub drains_down: bool,
}

impl Route {
    /// It goes in the order of the outputs' memory. If only the input has columns, it follows that.
    pub fn new(call: &Call, mapped: &[OutputPart]) -> Self {
        let by_rows = Walk::by_rows(call, mapped);
        let inner_of = |walk: &Walk| {
            let kept = walk.results.strides.iter().position(|&stride| stride == 0).unwrap_or(0);
            walk.sizes[..kept].iter().product::<u64>()
        };
        let stored = by_rows.inputs.iter().position(|input| input.bytes > 0);
        if call.kind.reduced_axes().count_ones() != 1 {
            return Self { walk: by_rows, inner: 1, fills_down: false, drains_down: false };
        }
        let by_input = stored.map(|input| by_rows.clone().with_outer_axes_like(input, 0));
        let by_output = (!mapped.is_empty()).then(|| Walk::by_output(call, mapped));
        let [of_input, of_output] = [&by_input, &by_output].map(|walk| walk.as_ref().map(inner_of));
        let fills_down = of_input == Some(1) && of_output > Some(1);
        let drains_down = of_output == Some(1) && of_input > Some(1);
        let walk = if drains_down { by_input } else { by_output.or(by_input) }.unwrap_or(by_rows);
        Self { inner: inner_of(&walk), walk, fills_down, drains_down }
    }
}

impl Planner<'_> {
    /// Room for an element or its result, aligned for both.
    pub(super) fn slot_bytes(&self) -> u64 {
        let [element, result] =
            [self.operator.input_size, self.operator.out_size].map(|size| size.max(1) as u64);
        element.max(result).next_multiple_of(natural_alignment(element).max(natural_alignment(result)))
    }

    /// The longest chunk, and the most elements in a tile.
    fn scan_sizes(&self, call: &Call, in_scratch: bool) -> (u64, u64) {
        let (tuning, slot, acc) = (&self.tuning.scan, self.slot_bytes(), self.acc_bytes());
        if in_scratch {
            return (tuning.least_chunk, tuning.least_chunk * self.tuning.large_threads);
        }
        let chunk = match self.grouping {
            Grouping::Pairwise => {
                (tuning.pairwise_chunk_bytes / slot.max(acc)).min(tuning.max_pairwise_chunk)
            }
            _ => (tuning.chunk_bytes / slot).max(2 * acc / slot).min(tuning.max_chunk),
        };
        // A word has a bit for each element of a segment's chunk.
        let chunk = floor_power(chunk)
            .clamp(tuning.least_chunk, if call.offsets().is_some() { 32 } else { u64::MAX });
        let most =
            floor_power(tuning.tile_bytes * chunk / (slot * chunk + acc)).clamp(chunk, tuning.max_tile);
        // An input that cannot fill the GPU is spread more thinly, unless one block can take it all.
        let count = call.inputs[0].layout.len() as u64;
        let spread =
            if count <= most { count } else { (count / self.multiprocessors).max(tuning.least_tile) };
        let tile = spread.next_power_of_two().clamp(chunk, most);
        let least = if self.grouping == Grouping::Pairwise { chunk } else { chunk.min(tuning.max_pack) };
        ((tile / tuning.threads).clamp(least, chunk), tile)
    }

    pub(super) fn scan_cuts(&self, call: &Call, route: &Route, in_scratch: bool) -> Cuts {
        let (tuning, inner) = (&self.tuning.scan, route.inner);
        let (chunk, tile) = self.scan_sizes(call, in_scratch);
        let row = call.length.max(1);
        let mut cuts = Cuts {
            slabs: call.inputs[0].layout.len() as u64 / (row * inner),
            inner,
            slabs_each: 1,
            length: row,
            columns: inner,
            windows: 1,
            per_row: 1,
            chunk: chunk.min(row.next_power_of_two()),
            group: 1,
        };
        let (slot, acc) = (self.slot_bytes(), self.acc_bytes());
        let wanted = (tuning.window_bytes / slot.max(acc)).max(tuning.least_window_bytes / slot);
        let widest = floor_power(wanted.min(tuning.window_acc_bytes / acc));
        let is_transposed =
            (route.fills_down || route.drains_down) && inner >= tuning.least_transposed_columns;
        if call.offsets().is_some() {
            // Such a tile may have up to twice its length.
            cuts.length = (tile / 2).max(cuts.chunk);
        } else if row * inner <= tile && !is_transposed {
            // Whole packs in each tile keep them all aligned.
            let most = tile / (row * inner);
            let unit = 16 / natural_alignment(row * inner);
            cuts.slabs_each =
                (if most >= 4 * unit { most - most % unit } else { most }).min(cuts.slabs.max(1));
        } else {
            if inner > (2 * widest).min(tile / cuts.chunk) || is_transposed {
                let fitting = floor_power(tile / row).max(widest).min(tile / cuts.chunk);
                cuts.columns = fitting.min(inner.next_power_of_two());
            }
            cuts.length = self.tile_length(row, tile / cuts.columns, cuts.chunk);
        }
        (cuts.windows, cuts.per_row) = (inner.div_ceil(cuts.columns), row.div_ceil(cuts.length));
        cuts.group = floor_power(tuning.near_bytes / (cuts.columns * self.acc_bytes())).min(tuning.max_group);
        cuts
    }

    /// A row's part of each tile is a subtree if it must be. Otherwise they are even, so that none is nearly empty.
    fn tile_length(&self, row: u64, most: u64, chunk: u64) -> u64 {
        if row <= most {
            row
        } else if self.grouping == Grouping::Pairwise {
            floor_power(most)
        } else {
            row.div_ceil(row.div_ceil(most - most % chunk)).next_multiple_of(chunk)
        }
    }
}
