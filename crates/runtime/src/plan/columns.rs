//! Rows that interleave in memory, as the columns of a matrix do, so that threads lie across them.

use super::packs::{Packs, natural_alignment};
use super::{Grouping, Launch, Loads, Planner, Shape, Strategy, WARP, Weight, floor_power};

/// Up to this many columns are too few for a warp to lie across.
const MAX_NARROW: u64 = 4;

impl Planner<'_> {
    pub(super) fn columns(&self, shape: &Shape) -> Launch {
        let (tuning, across, length, item) =
            (self.tuning, &shape.kept[0], shape.length(), shape.item_bytes());
        let are_adjacent = shape.steps_by(across, 1);
        if self.is_small && across.size < WARP {
            return self.rows(shape.clone(), 1);
        }
        if are_adjacent
            && across.size <= MAX_NARROW
            && across.size * self.acc_bytes() <= 128
            && length > 64
            && self.least_wide_pack(shape, across.size).is_some()
        {
            return self.rows(shape.clone(), across.size);
        }

        // Very short columns make up the tile in width.
        let widths = [16, tuning.column_bytes]
            .into_iter()
            .skip(usize::from(self.is_small || length * 16 > tuning.column_tile_bytes));
        let mut counts = widths.map(|width| floor_power((width / item).min(128 / self.acc_bytes())));
        let columns = counts.find(|&columns| are_adjacent && can_load_across(shape, columns)).unwrap_or(1);
        let pack = floor_power(tuning.column_tile_bytes / (columns * item)).min(self.longest_pack()).min(32);
        if length <= pack && !self.is_small {
            return self.short_rows(shape.clone(), columns, Loads::Strided);
        }
        let packs = Packs { loads: Loads::Strided, pack, unroll: 1 };
        let mut launch = self.base(Strategy::ByLanes, shape.clone(), columns, packs);
        // Neighbouring warps share memory sectors, which would be fetched twice if they drifted apart.
        launch.kernel.in_step = true;
        let resident = self.resident_threads(columns);
        let fills_one_wave =
            self.grouping == Grouping::Any && resident % launch.shape.rows() * 10 <= resident;
        let mut launch = self.in_shares(launch, 1, if fills_one_wave { 1 } else { tuning.column_waves }, 4);
        // Wider blocks read longer stretches at once, which pays if they still reach every multiprocessor.
        let threads = launch.shape.rows() * launch.splits;
        let is_word_each = columns == 1 && item >= 4;
        if is_word_each && self.weight() == Weight::Medium && 2 * threads >= resident {
            launch.threads = tuning.max_threads;
            launch.kernel.max_threads = tuning.max_threads as u32;
            launch.kernel.min_blocks = (tuning.resident_threads / tuning.max_threads) as u32;
            launch.grid.0 = threads.div_ceil(launch.threads);
        }
        launch
    }
}

/// Whether every group of `columns` is whole, and aligned for one load.
fn can_load_across(shape: &Shape, columns: u64) -> bool {
    let alignment = |bytes| natural_alignment(bytes * columns);
    let steps = shape.bytes.iter().zip(shape.reduced[0].strides);
    shape.kept[0].size.is_multiple_of(columns)
        && shape.runs_are_aligned(1, alignment)
        && steps
            .into_iter()
            .all(|(&bytes, stride)| (stride.unsigned_abs() * bytes).is_multiple_of(alignment(bytes)))
}
