//! Rows that interleave in memory, as the columns of a matrix do, so that threads lie across them.

use super::loads::Loads;
use super::planner::{Packs, Planner, WARP, Weight, floor_power};
use super::steps::Step;
use crate::array::natural_alignment;
use crate::call::Shape;

impl Planner<'_> {
    pub(super) fn columns(&self, shape: Shape) -> Step {
        let tuning = self.tuning;
        let width = shape.kept[0].size;
        if self.is_small && width < WARP {
            return self.rows(shape, 1);
        }
        if self.is_narrow(&shape) {
            return self.rows(shape, width);
        }
        let columns = self.columns_per_thread(&shape);
        let item_bytes = shape.item_bytes();
        let pack = floor_power(tuning.column_tile_bytes / (columns * item_bytes));
        let pack = pack.min(self.longest_pack()).min(tuning.max_wide_pack);
        if shape.length() <= pack && !self.is_small {
            return self.short_rows(shape, columns, Loads::Strided);
        }

        let packs = Packs { loads: Loads::Strided, pack, unroll: 1 };
        let groups = shape.rows() / columns;
        let resident = self.resident_threads(columns);
        let fills_one_wave = self.is_free() && resident % groups * tuning.idle_one_in <= resident;
        let waves = if fills_one_wave { 1 } else { tuning.column_waves };
        let shares = self.shares(&shape, columns, packs, 1, waves, tuning.least_column_turns);
        let mut step = self.in_shares(shape, columns, packs, 1, shares);
        // Neighbouring warps share memory sectors, which would be fetched twice if they drifted apart.
        step.kernel.in_step = true;

        // Wider blocks read longer stretches at once, which pays if they still reach every multiprocessor.
        let all_threads = groups * shares.count;
        let is_word_each = columns == 1 && item_bytes >= 4;
        if is_word_each && self.weight() == Weight::Medium && 2 * all_threads >= resident {
            step.threads = tuning.max_threads;
            step.kernel.max_threads = tuning.max_threads as u32;
            step.kernel.min_blocks = self.min_blocks(tuning.max_threads, columns);
            step.grid[0] = all_threads.div_ceil(step.threads);
        }
        step
    }

    /// Whether the columns are too few for a warp to lie across, and can be read as one row of short vectors.
    fn is_narrow(&self, shape: &Shape) -> bool {
        let across = &shape.kept[0];
        shape.steps_by(across, 1)
            && across.size <= self.tuning.max_narrow_columns
            && across.size * self.acc_bytes() <= self.tuning.column_acc_bytes
            && shape.length() > self.tuning.short_column_length
            && self.least_wide_pack(shape, across.size).is_some()
    }

    /// The neighbouring columns that a thread takes with one load.
    fn columns_per_thread(&self, shape: &Shape) -> u64 {
        let tuning = self.tuning;
        if !shape.steps_by(&shape.kept[0], 1) {
            return 1;
        }
        // Very short columns make up the tile in width.
        let is_very_short = !self.is_small && shape.length() * 16 <= tuning.column_tile_bytes;
        let load_bytes = is_very_short.then_some(16).into_iter().chain([tuning.column_bytes]);
        let most = tuning.column_acc_bytes / self.acc_bytes();
        let mut counts = load_bytes.map(|bytes| floor_power((bytes / shape.item_bytes()).min(most)));
        counts.find(|&columns| can_load_across(shape, columns)).unwrap_or(1)
    }
}

/// Whether every group of `columns` is whole, and aligned for one load.
pub fn can_load_across(shape: &Shape, columns: u64) -> bool {
    let alignment = |bytes| natural_alignment(bytes * columns);
    let mut steps = shape.inputs.iter().zip(shape.reduced[0].strides);
    shape.kept[0].size.is_multiple_of(columns)
        && shape.runs_are_aligned(1, alignment)
        && steps.all(|(input, stride)| {
            (stride.unsigned_abs() * input.bytes).is_multiple_of(alignment(input.bytes))
        })
}

/// Whether rows interleave in memory, so that threads had better lie across them than along them.
pub fn are_columns(shape: &Shape) -> bool {
    let run = &shape.reduced[0];
    let across = &shape.kept[0];
    let is_dense = shape.steps_by(run, 1);
    let has_long_runs = is_dense && (!shape.has_runs() || run.size * shape.item_bytes() >= 16);
    let rows_interleave = is_dense || shape.reach(across) < shape.reach(run);
    across.size > 1 && rows_interleave && !has_long_runs
}
