//! Reducing and mapping in one kernel, which keeps the rows in shared memory meanwhile.

use super::gaits::{Grid, per_words};
use super::work::{Gait, MappedWork, Tiles};
use crate::call::{Call, Grouping, Walk, Walked};
use crate::driver::PORTABLE_CLUSTER;
use crate::plan::loads::Loads;
use crate::plan::planner::{Packs, Planner, WARP, floor_power};
use crate::plan::steps::{Step, Strategy};

/// What the rows of a call need on chip.
struct Rows {
    length: u64,
    count: u64,
    /// For each input. Those that many rows or elements share are left to the caches.
    is_staged: Vec<bool>,
    /// Of one element of each staged input.
    item_bytes: u64,
    /// What each thread stages.
    bytes_per_thread: u64,
}

/// How they are dealt out.
struct Deal {
    strategy: Strategy,
    tiles: Tiles,
    grid: [u64; 2],
    threads: u64,
}

impl Planner<'_> {
    /// None if the rows are too long, or do not lie along memory.
    pub(super) fn on_chip(&self, call: &Call, walk: Walk) -> Option<Step> {
        let (tuning, operator) = (&self.tuning.map, self.operator);
        let rows = self.rows_on_chip(call, &walk);
        let staged =
            || walk.inputs.iter().zip(&rows.is_staged).filter_map(|(input, &is)| is.then_some(input));
        let largest = self.largest_value().max(operator.out_size.max(operator.mapped_size) as u64);
        let lies_along = |array| self.lies_along(&walk, array, rows.length);
        if largest > self.tuning.large_value_bytes
            || !staged().take(1).chain(&walk.mapped[..1]).all(lies_along)
        {
            return None;
        }

        let (pack, row_bytes) = (self.map_pack(&walk), rows.length * rows.item_bytes);
        // A block with one row needs no packs that cross into the next.
        let is_odd = Grid::new(&walk, pack, false).crosses_runs && rows.length == walk.sizes[0];
        let is_long =
            row_bytes >= if is_odd { tuning.long_odd_row_bytes } else { WARP * rows.bytes_per_thread };
        let lanes = if is_long { WARP } else { floor_power(row_bytes / rows.bytes_per_thread).min(WARP) };
        let tiles_are_in_runs = is_long && rows.length == walk.sizes[0];
        let grid = Grid::new(&walk, pack, tiles_are_in_runs);
        // Runs would be staged and stored one element at a time, which is slower than a second pass.
        let is_flat = |array: &Walked| array.strides == walk.flat_strides();
        if is_long && grid.crosses_runs && !staged().chain(&walk.mapped).all(is_flat) {
            return None;
        }
        let packs = self.staged_packs(&rows, staged(), lanes, &grid);
        let Deal { strategy, mut tiles, grid: blocks, threads } = if is_long {
            self.long_rows(&rows, packs.pack.max(pack))?
        } else {
            self.short_rows_on_chip(&rows, lanes)
        };

        let mut kernel = self.map_kernel(&walk, &grid, &rows.is_staged);
        kernel.unroll =
            if row_bytes > tuning.large_row_bytes { tuning.large_row_unroll } else { tuning.staged_unroll };
        kernel.in_clusters = blocks[1] > 1;
        for gait in kernel.gaits.iter_mut().filter(|gait| gait.is_staged) {
            gait.is_mirrored = gait.loads == Loads::Shifted && (gait.is_flat || tiles_are_in_runs);
        }
        let results = &mut kernel.gaits[walk.inputs.len()];
        let moves = if is_long { 0 } else { results.moves };
        *results = Gait { loads: Loads::Strided, moves, is_flat: false, ..*results };

        // First come the results. A cluster's blocks have their partial results there before that.
        let meeting_bytes = blocks[1] * self.acc_bytes().next_multiple_of(4);
        let mut shared_bytes =
            (tiles.rows * operator.out_size as u64).max(meeting_bytes).next_multiple_of(16);
        for (position, input) in
            walk.inputs.iter().enumerate().filter(|(position, _)| rows.is_staged[*position])
        {
            // A tile's first whole pack is in the image's first word, and the elements before it have room in front.
            shared_bytes += (pack * input.bytes).next_multiple_of(16);
            tiles.images[position] = shared_bytes as u32;
            shared_bytes += (tiles.length * input.bytes).next_multiple_of(16) + 16;
        }
        if shared_bytes > tuning.max_shared_bytes {
            return None;
        }
        if is_long && row_bytes > tuning.large_row_bytes {
            tiles.prefetch_distance = (tuning.prefetch_bytes / row_bytes) * rows.length;
        }
        tiles.prefetching_blocks = self.multiprocessors * self.tuning.prefetching_blocks / blocks[1];
        let step =
            self.mapping_step(strategy, call, packs, kernel, MappedWork { walk, lead: grid.lead, tiles });
        let step = step.with_threads(if is_long { self.max_long_row_threads(&rows) } else { threads }, self);
        Some(Step { grid: blocks, threads, shared_bytes, ..step })
    }

    fn rows_on_chip(&self, call: &Call, walk: &Walk) -> Rows {
        let tuning = &self.tuning.map;
        let moves_along = |input: &Walked, is_kept: bool| {
            let axes = input.strides.iter().zip(&walk.results.strides);
            let mut strides = axes.filter(|(_, result)| (**result != 0) == is_kept).peekable();
            strides.peek().is_none() || strides.any(|(&stride, _)| stride != 0)
        };
        let is_own =
            |input: &Walked| input.bytes > 0 && moves_along(input, false) && moves_along(input, true);
        let item_bytes =
            walk.inputs.iter().filter(|input| is_own(input)).map(|input| input.bytes).sum::<u64>().max(1);
        // An input that cannot fill the GPU is spread more thinly.
        let spread = floor_power(walk.count().saturating_mul(item_bytes) / self.resident_threads(1));
        let is_large = call.length * item_bytes > tuning.large_row_bytes;
        let most = if is_large { tuning.large_row_bytes_per_thread } else { tuning.staged_bytes_per_thread };
        let inputs = floor_power(walk.inputs.iter().filter(|input| is_own(input)).count() as u64);
        Rows {
            length: call.length,
            count: call.output_count,
            is_staged: walk.inputs.iter().map(is_own).collect(),
            item_bytes,
            bytes_per_thread: spread.max(inputs * tuning.least_bytes_per_thread).min(most),
        }
    }

    /// Whether going along the rows keeps to stretches of an array's memory.
    fn lies_along(&self, walk: &Walk, array: &Walked, length: u64) -> bool {
        let (run, step) = (walk.sizes[0], array.strides[0].unsigned_abs());
        let is_closest = array.strides.iter().all(|stride| *stride == 0 || stride.unsigned_abs() >= step);
        let has_long_runs = run >= length || run * array.bytes >= self.tuning.map.least_run_bytes;
        array.strides == walk.flat_strides() || (is_closest && has_long_runs)
    }

    /// How the reduction reads shared memory.
    fn staged_packs<'w>(
        &self,
        rows: &Rows,
        staged: impl Iterator<Item = &'w Walked>,
        lanes: u64,
        grid: &Grid,
    ) -> Packs {
        let tuning = self.tuning;
        let least = staged.map(|input| per_words(input.bytes)).max().unwrap_or(1);
        let longest =
            self.longest_pack().min(floor_power(tuning.max_pack_bytes / self.operator.input_size as u64));
        let wanted = tuning.heavy_pack_bytes.min(rows.bytes_per_thread) / rows.item_bytes;
        let pack =
            floor_power(wanted.min(rows.length / lanes)).min(tuning.max_wide_pack).max(least).min(longest);
        let loads = match () {
            _ if pack < least => Loads::Strided,
            _ if grid.fits_runs && rows.length.is_multiple_of(least.max(grid.pack)) => Loads::Aligned,
            _ => Loads::Shifted,
        };
        Packs { loads, pack, unroll: 1 }
    }

    fn short_rows_on_chip(&self, rows: &Rows, lanes: u64) -> Deal {
        let threads = self.tuning.map.short_row_threads;
        let row_bytes = rows.length * rows.item_bytes + self.operator.out_size as u64;
        let in_tile = threads / lanes * (rows.bytes_per_thread / row_bytes).max(1);
        let tiles = Tiles { length: in_tile * rows.length, rows: in_tile, lanes, ..Tiles::default() };
        Deal { strategy: Strategy::ThenMapShortRows, tiles, grid: [rows.count.div_ceil(in_tile), 1], threads }
    }

    /// A large row's threads have more registers, for more loads at once.
    fn max_long_row_threads(&self, rows: &Rows) -> u64 {
        let tuning = &self.tuning.map;
        if rows.length * rows.item_bytes > tuning.large_row_bytes {
            tuning.max_large_row_threads
        } else {
            tuning.max_threads
        }
    }

    /// Each block and each warp gets a multiple of `pack`, or a subtree. None if a grid cannot have so many rows.
    fn long_rows(&self, rows: &Rows, pack: u64) -> Option<Deal> {
        let tuning = &self.tuning.map;
        let part_of = |length: u64, parts: u64| match self.grouping {
            Grouping::Pairwise => length.div_ceil(parts).next_power_of_two().max(pack),
            _ => length.div_ceil(parts).next_multiple_of(pack),
        };
        let row_bytes = rows.length * rows.item_bytes;
        let is_whole_gpu = self.multiprocessors >= tuning.least_multiprocessors_for_large_clusters;
        let most_blocks =
            if is_whole_gpu { tuning.max_cluster } else { tuning.max_cluster.min(PORTABLE_CLUSTER) };
        let wanted =
            if row_bytes <= tuning.one_block_bytes { 1 } else { row_bytes.div_ceil(tuning.part_bytes) };
        // Clusters of other sizes leave multiprocessors idle.
        let length = part_of(rows.length, wanted.next_power_of_two().min(most_blocks));
        let longest = length.min(rows.length);
        // The nearest number: with a warp more, registers would run out before shared memory.
        let warp_bytes = WARP * rows.bytes_per_thread;
        let warps = ((longest * rows.item_bytes + warp_bytes / 2) / warp_bytes)
            .clamp(1, self.max_long_row_threads(rows) / WARP);
        let warp_span = part_of(longest, warps);
        let tiles = Tiles { length: longest, rows: 1, warp_span, ..Tiles::default() };
        let (grid, threads) =
            ([rows.count, rows.length.div_ceil(length)], WARP * longest.div_ceil(warp_span));
        (rows.count <= i32::MAX as u64).then_some(Deal {
            strategy: Strategy::ThenMapLongRows,
            tiles,
            grid,
            threads,
        })
    }
}
