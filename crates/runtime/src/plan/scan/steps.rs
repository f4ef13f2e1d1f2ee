//! A scan's launches. If many tiles wait for each other, its kernel runs once before to prepare their scratch memory.

use std::sync::Arc;

use super::cutting::Route;
use super::work::{COUNTER_BYTES, ScanKernel, ScanWork, TILE_START_BYTES};
use crate::array::{OutputPart, split_outputs};
use crate::call::{Call, Grouping, ScanRequest, Shape};
use crate::plan::loads::Loads;
use crate::plan::map::MapKernel;
use crate::plan::planner::{Packs, Planner, floor_power};
use crate::plan::steps::{Scratch, Specialisation, Step, Strategy, Work};
use crate::plan::tuning::{ScanTuning, Tuning};

impl Planner<'_> {
    pub(in crate::plan) fn scan(
        &self,
        call: &Call,
        request: ScanRequest,
        outputs: &[OutputPart],
    ) -> Vec<Step> {
        let route = Route::new(call, split_outputs(outputs).1);
        let is_large = self.largest_scanned_value() > self.tuning.large_value_bytes;
        let (step, work) = (!is_large)
            .then(|| {
                Planner { tuning: &self.sized_for(call, &route), ..*self }
                    .scanning(call, request, &route, false)
            })
            .filter(|(step, _)| step.shared_bytes <= self.tuning.map.max_shared_bytes)
            .unwrap_or_else(|| self.scanning(call, request, &route, true));

        let (tuning, tiles) = (&self.tuning.scan, work.cuts.tiles());
        // With no elements, that launch still checks offsets or hands carries on.
        let chores =
            work.posted_words.max(if tiles == 0 || call.offsets().is_some() { call.output_count } else { 0 });
        let blocks = chores.div_ceil(step.threads).clamp(1, self.multiprocessors * tuning.preparing_blocks);
        let preparing = ScanWork { only_prepares: true, prefetching_blocks: 0, ..ScanWork::clone(&work) };
        let prepares = (tiles == 0 || (work.draws_tickets && !work.cleans_up)).then(|| Step {
            grid: [blocks, 1],
            shared_bytes: 0,
            work: Work::Scan(Arc::new(preparing)),
            ..step.clone()
        });
        prepares.into_iter().chain((tiles > 0).then_some(step)).collect()
    }

    /// The tuning, with the sizes for this scan's blocks.
    fn sized_for(&self, call: &Call, route: &Route) -> Tuning {
        let (usual, cuts) = (self.tuning.scan, self.scan_cuts(call, route, false));
        let is_long = cuts.per_row >= usual.long_row_tiles
            && cuts.tiles() >= usual.long_input_tiles * self.multiprocessors;
        // These are bound by registers and instructions, and not by waiting.
        let is_busy = self.grouping == Grouping::Pairwise || self.is_bulky(1) || call.offsets().is_some();
        let doubled = ScanTuning {
            threads: 2 * usual.threads,
            tile_bytes: 2 * usual.tile_bytes,
            resident_blocks: usual.resident_blocks / 2,
            ..usual
        };
        let is_brief = cuts.tiles() <= usual.brief_input_tiles * self.multiprocessors;
        let scan = match () {
            _ if is_long && !is_busy => doubled,
            _ if is_brief => ScanTuning { max_group: usual.max_brief_group, ..usual },
            _ => usual,
        };
        Tuning { scan, ..*self.tuning }
    }

    pub(in crate::plan) fn largest_scanned_value(&self) -> u64 {
        self.largest_value().max(self.operator.out_size as u64)
    }

    fn scanning(
        &self,
        call: &Call,
        request: ScanRequest,
        route: &Route,
        in_scratch: bool,
    ) -> (Step, Arc<ScanWork>) {
        let (tuning, cuts) = (&self.tuning.scan, self.scan_cuts(call, route, in_scratch));
        let is_transposed = route.fills_down || route.drains_down;
        let has_windows = cuts.columns != cuts.inner
            || (is_transposed && cuts.columns.is_power_of_two() && cuts.slabs_each == 1);
        let kernel = ScanKernel {
            scan: request.scan,
            offset_type: request.offset_type(),
            carry: request.carry,
            takes_carries: call.carries().is_some(),
            has_outputs: !route.walk.mapped.is_empty(),
            has_short_rows: call.offsets().is_none() && call.length <= cuts.chunk,
            has_columns: cuts.inner > 1,
            has_windows,
            fills_down: has_windows && route.fills_down,
            drains_down: has_windows && route.drains_down,
            in_scratch,
            slot_bytes: self.slot_bytes(),
            ..ScanKernel::default()
        };
        let grid = self.scan_grid(call, route, &cuts, &kernel);
        // Each element that is loaded by itself takes at least a register.
        let loaded = grid.pack * self.operator.input_size as u64;
        let unroll = floor_power(tuning.bytes_in_flight / loaded.max(4)).min(tuning.max_unroll);
        let map = MapKernel { unroll, ..self.map_kernel(&route.walk, &grid, &[]) };
        let kernel = self.with_image(call, (route, &cuts, &grid), &map, kernel);
        let regions = self.scan_regions(call, &cuts, &kernel);

        let tiles = cuts.tiles();
        let most_blocks = (self.tuning.large_scratch_bytes / regions.end).clamp(1, 2 * self.multiprocessors);
        let turns = if in_scratch { tiles.div_ceil(most_blocks).max(1) } else { 1 };
        let blocks = tiles.div_ceil(turns);
        let draws_tickets = cuts.per_row > 1 || call.offsets().is_some();
        let posted_words =
            if cuts.per_row > 1 { tiles * cuts.columns * self.acc_bytes().div_ceil(4) } else { 0 };
        let cleans_up = call.offsets().is_none() && (1..=tuning.max_cleaned_words).contains(&posted_words);
        let (mailbox_bytes, starts) = match cleans_up {
            true => (2 * COUNTER_BYTES + 8 * posted_words, 0),
            false => (if draws_tickets { COUNTER_BYTES } else { 0 }, 8 * posted_words),
        };
        let scratch =
            (starts + call.offsets().map_or(0, |_| (tiles + 1) * TILE_START_BYTES)).next_multiple_of(16);
        let work = Arc::new(ScanWork {
            walk: route.walk.clone(),
            lead: grid.lead,
            cuts,
            regions,
            turns,
            prefetching_blocks: tiles.min(self.multiprocessors * self.tuning.prefetching_blocks),
            draws_tickets,
            cleans_up,
            posted_words,
            starts,
            scratch,
            only_prepares: false,
        });

        let strategy = if call.offsets().is_some() { Strategy::ScanSegments } else { Strategy::ScanRows };
        let packs = Packs { loads: Loads::Strided, pack: self.scan_pack(call, &cuts, in_scratch), unroll: 1 };
        // Last carries are stored by their rows' numbers.
        let shape = Shape { first_output: 0, ..call.shape() };
        let step = self.step(strategy, shape, 1, packs, Work::Scan(work.clone()));
        let threads = if in_scratch { self.tuning.large_threads } else { tuning.threads };
        let resident_blocks =
            if self.is_bulky(1) { tuning.resident_blocks / 2 } else { tuning.resident_blocks };
        let is_tiny = kernel.has_short_rows && call.length <= self.tuning.max_fixed_length;
        let step = Step {
            kernel: Specialisation {
                map,
                scan: kernel,
                length: if is_tiny { call.length as u32 } else { 0 },
                has_runs: false,
                depth: 0,
                max_threads: threads as u32,
                min_blocks: resident_blocks as u32,
                ..step.kernel
            },
            grid: [blocks, 1],
            threads,
            shared_bytes: if in_scratch { 0 } else { regions.end },
            scratch: Scratch {
                mailbox_bytes,
                workspace_bytes: scratch + if in_scratch { blocks * regions.end } else { 0 },
            },
            ..step
        };
        (step, work)
    }
}
