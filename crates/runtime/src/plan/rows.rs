//! Rows whose own elements are close together, so that the threads of a team lie along them.

use super::packs::{MAX_PACK, Packs};
use super::{Grouping, Launch, Loads, Planner, Shape, Strategy, WARP, Weight, floor_power};

/// Rows up to this long, such as pixels and points, get a kernel for their exact length.
const MAX_FIXED_LENGTH: u64 = 4;

impl Planner<'_> {
    /// With `columns` above 1, that many rows are interleaved, and are read as one row of short vectors.
    pub(super) fn rows(&self, shape: Shape, columns: u64) -> Launch {
        let (tuning, length, item) = (self.tuning, shape.length(), shape.item_bytes() * columns);
        let rows = shape.rows() / columns;
        if length > 0
            && columns == 1
            && !self.is_small
            && length <= self.longest_pack()
            && length * item <= tuning.heavy_pack_bytes
        {
            let pack = length.next_power_of_two();
            let loads = match self.least_wide_pack(&shape, 1) {
                Some(least) if least <= pack && length * item >= 16 && shape.reduced.len() == 1 => {
                    self.wide_loads(&shape, 1, pack)
                }
                _ => Loads::Strided,
            };
            return self.short_rows(shape, 1, loads);
        }

        let row_bytes = length * item;
        let to_fill_gpu = self.resident_threads(columns).div_ceil(rows).next_power_of_two();
        let team = self
            .best_team(row_bytes)
            .max(to_fill_gpu.min(floor_power(row_bytes / tuning.least_bytes_per_thread)));
        // Too few lanes would make each load of a warp touch too many cache lines.
        let team = team.max(floor_power(row_bytes / tuning.heavy_pack_bytes).min(tuning.least_lanes));
        let packs = self.packs(&shape, columns, team);
        let team = team.min(length.div_ceil(packs.pack).next_power_of_two().max(if team > WARP {
            2 * WARP
        } else {
            1
        }));
        let is_ordered = self.grouping != Grouping::Any;
        if team <= WARP {
            let launch = self.base(Strategy::ByLanes, shape, columns, packs);
            Launch { lanes: team, grid: ((rows * team).div_ceil(launch.threads), 1), ..launch }
        } else if is_ordered
            && !self.merges
            && rows * row_bytes > tuning.two_pass_bytes
            && rows * tuning.max_threads < tuning.waves * self.resident_threads(columns)
        {
            self.in_shares(self.base(Strategy::ByLanes, shape, columns, packs), WARP, tuning.ordered_waves, 2)
        } else {
            self.by_blocks(self.base(Strategy::ByBlocks, shape, columns, packs), rows, team)
        }
    }

    /// The threads for a row, when there are rows enough to fill the GPU. Larger teams read longer stretches
    /// of memory at once and end closer together, but meet more often.
    fn best_team(&self, row_bytes: u64) -> u64 {
        let least = floor_power(row_bytes / self.tuning.bytes_per_thread);
        match self.weight() {
            Weight::Light => floor_power(row_bytes / self.tuning.light_bytes_in_flight),
            Weight::Medium => least.max(self.medium_team(row_bytes)),
            Weight::Heavy => least,
        }
    }

    pub(super) fn medium_team(&self, row_bytes: u64) -> u64 {
        floor_power(row_bytes / self.tuning.medium_bytes_per_thread).min(self.tuning.max_medium_team)
    }

    pub(super) fn short_rows(&self, shape: Shape, columns: u64, loads: Loads) -> Launch {
        let (length, item) = (shape.length(), shape.item_bytes() * columns);
        let pack = length.next_power_of_two().min(MAX_PACK);
        // Each element that is loaded singly takes a whole register.
        let held = pack * if loads == Loads::Strided { item.max(4) } else { item };
        let unroll = if self.acc_bytes() * columns <= 64 {
            (self.tuning.heavy_pack_bytes / held).clamp(1, 4)
        } else {
            1
        };
        let mut launch = self.base(Strategy::ShortRows, shape, columns, Packs { loads, pack, unroll });
        launch.kernel.length = if length <= MAX_FIXED_LENGTH { length as u32 } else { 0 };
        launch.kernel.in_one_line = launch.shape.kept.len() == 1;
        launch.grid.0 = launch.grid.0.div_ceil(unroll);
        launch.span =
            (self.tuning.prefetch_bytes / (length * item).max(1)).next_multiple_of(launch.threads * unroll);
        launch
    }

    /// Cuts each row into shares for teams of `lanes`, until there are `waves` times what the GPU holds.
    pub(super) fn in_shares(&self, mut launch: Launch, lanes: u64, waves: u64, least_turns: u64) -> Launch {
        let (kernel, length, rows) = (launch.kernel, launch.shape.length(), launch.shape.rows());
        let columns = u64::from(kernel.columns);
        let turn = lanes * u64::from(kernel.pack * kernel.unroll);
        let wanted = (waves * self.resident_threads(columns) / (rows * lanes)).max(1);
        let span = length.div_ceil(wanted).next_multiple_of(turn).max(least_turns * turn);
        launch.span = if self.grouping == Grouping::Any { span } else { span.next_power_of_two() };
        launch.splits = length.div_ceil(launch.span).max(1);
        launch.lanes = lanes;
        launch.grid.0 = (rows * launch.splits * lanes).div_ceil(launch.threads);
        if launch.splits > 1 {
            launch.kernel.finishes = false;
            launch.workspace_bytes = rows * columns * launch.splits * self.acc_bytes();
        }
        launch
    }

    /// `team` is how many threads a row could use.
    pub(super) fn by_blocks(&self, mut launch: Launch, rows: u64, team: u64) -> Launch {
        let (tuning, kernel, length) = (self.tuning, launch.kernel, launch.shape.length());
        let columns = u64::from(kernel.columns);
        let item = launch.shape.item_bytes() * columns;
        // Smaller blocks spread a small input over more multiprocessors.
        let tile_bytes = launch.threads * item * u64::from(kernel.pack * kernel.unroll);
        let is_small = rows * length * item < u64::from(self.target.multiprocessors) * tile_bytes;
        let is_one_tile = (tile_bytes / 2 + 1..=tuning.bytes_for_one_block).contains(&(length * item));
        launch.threads = team.min(launch.threads >> u32::from(is_small && !is_one_tile)).max(WARP);

        // One wave of blocks that nearly fills the GPU is best. Failing that, many waves. Where blocks meet
        // cheaply and would still have several tiles each, only a full wave beats many.
        let resident = self.resident_threads(columns) / launch.threads;
        let one_wave = resident / rows;
        let is_long = rows * length * item >= 4 * tile_bytes * tuning.waves * resident;
        let spare = if self.weight() == Weight::Light && is_long { 0 } else { resident / 10 };
        let wanted =
            if resident - one_wave * rows <= spare { one_wave } else { tuning.waves * resident / rows };
        let worthwhile = if length * item <= tuning.bytes_for_one_block {
            1
        } else {
            length * item / tuning.least_bytes_per_block
        };
        let worthwhile =
            if worthwhile < 4 * wanted && wanted > one_wave { worthwhile.min(one_wave) } else { worthwhile };
        // The last block to finish gives each of the others one of its threads.
        let splits = wanted.min(worthwhile).clamp(1, launch.threads);

        let least_span = launch.threads * u64::from(kernel.pack);
        launch.span = match self.grouping {
            Grouping::Any => least_span * u64::from(kernel.unroll).next_power_of_two(),
            _ => length.div_ceil(splits).next_power_of_two().max(least_span),
        };
        launch.splits = length.div_ceil(launch.span).clamp(1, splits);
        launch.grid = (rows, launch.splits);
        if launch.splits > 1 {
            launch.mailbox_bytes = 8 * rows * (1 + launch.splits * (self.acc_bytes() * columns).div_ceil(4));
        }
        launch
    }
}
