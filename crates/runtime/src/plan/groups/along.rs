//! Segments along one axis, and segments that are lists of positions.

use super::work::{AlongWork, GroupKernel, GroupWork};
use crate::call::{SegmentPlaces, Shape, reads_indices};
use crate::plan::columns::{are_columns, can_load_across};
use crate::plan::loads::Loads;
use crate::plan::planner::{Packs, Planner, WARP, floor_power};
use crate::plan::steps::{Scratch, Step, Strategy, Work};

/// Each lane of a warp reads the verdicts of 8 of the blocks that check offsets.
const MAX_CHECKERS: u64 = 8 * WARP;

/// What a team reads at once.
struct Teams {
    columns: u64,
    lanes: u64,
    packs: Packs,
}

impl Planner<'_> {
    /// One launch prepares, and one reduces pieces. Others merge those, if a segment can have several.
    pub(super) fn along(&self, shape: Shape, places: SegmentPlaces, gathers: bool) -> Vec<Step> {
        let kernel = GroupKernel::Along { gathers, reads_positions: gathers && reads_indices(self.operator) };
        if self.largest_value() > self.tuning.large_value_bytes {
            return vec![self.large_along(shape, places, kernel)];
        }
        let (tuning, length) = (&self.tuning.groups, shape.length());
        let Teams { columns, lanes, packs } = self.teams(&shape, places.segments, gathers);
        let rows = shape.rows() / columns;
        let each = length * rows / (self.resident_threads(columns) * self.tuning.column_waves);
        let tile = lanes * floor_power(each).clamp(tuning.least_piece, tuning.max_piece).max(packs.pack);
        let tiles = length.div_ceil(tile);

        // Each launch reads the partial results of the one before, so two places for them are enough.
        let threads = self.tuning.threads;
        let checkers = places.segments.div_ceil(4 * threads).next_multiple_of(8).min(MAX_CHECKERS);
        let owners = MAX_CHECKERS;
        let first = (owners + 8 * tiles).next_multiple_of(16);
        let room = |piece: u64| (2 * (length / piece) * shape.rows() * self.acc_bytes()).next_multiple_of(16);
        let second = first + room(tile);
        let scratch =
            Scratch { mailbox_bytes: 0, workspace_bytes: second + room(tile * tuning.merged_pieces) };
        let launch = |strategy, packs, work: AlongWork, tasks: u64| {
            let mut step =
                self.step(strategy, shape.clone(), columns, packs, Work::Groups(GroupWork::Along(work)));
            step.kernel.depth = (tuning.max_piece.max(tuning.merged_pieces)).ilog2() + 1;
            step.kernel.group = if work.part == 1 { kernel } else { GroupKernel::Plain };
            Step { grid: [(tasks * rows * work.lanes).div_ceil(threads), 1], scratch, ..step }
        };

        let mut work = AlongWork {
            places,
            only_prepares: false,
            lanes,
            tile,
            part: 1,
            piece: tile,
            checkers,
            owners,
            parts: second,
            partials: first,
        };
        let prepares =
            launch(Strategy::ReduceSegmentsAlong, packs, AlongWork { only_prepares: true, ..work }, 0);
        let mut steps = vec![
            Step { grid: [checkers.max(tiles.div_ceil(threads)), 1], ..prepares },
            launch(Strategy::ReduceSegmentsAlong, packs, work, places.segments + tiles),
        ];
        let merged = Packs {
            loads: Loads::Strided,
            pack: self.single_loads(columns * self.acc_bytes(), columns),
            unroll: 1,
        };
        while work.piece < length {
            let (part, piece) = (work.piece, work.piece * tuning.merged_pieces);
            work = AlongWork { lanes: 1, part, piece, parts: work.partials, partials: work.parts, ..work };
            steps.push(launch(Strategy::MergeSegmentsAlong, merged, work, length.div_ceil(part)));
        }
        steps
    }

    /// Threads lie across rows that interleave, and otherwise along them.
    fn teams(&self, shape: &Shape, segments: u64, gathers: bool) -> Teams {
        let (tuning, item_bytes) = (&self.tuning.groups, shape.item_bytes());
        let singly = |columns| Packs {
            loads: Loads::Strided,
            pack: self.single_loads(columns * item_bytes, columns),
            unroll: 1,
        };
        if are_columns(shape) {
            let most = floor_power((16 / item_bytes).min(self.lifted_at_once() / tuning.least_gathered));
            let mut counts = (0..=most.ilog2()).rev().map(|power| 1 << power);
            let fits = |&columns: &u64| shape.steps_by(&shape.kept[0], 1) && can_load_across(shape, columns);
            let columns = counts.find(fits).unwrap_or(1);
            return Teams { columns, lanes: 1, packs: singly(columns) };
        }
        let packs = if gathers { singly(1) } else { self.segment_packs(shape, Strategy::ShortSegments) };
        Teams {
            columns: 1,
            lanes: floor_power(shape.length() / (segments * 2 * packs.pack)).min(WARP),
            packs,
        }
    }

    /// The values of so many bytes that a thread loads at once, one by one.
    fn single_loads(&self, bytes: u64, columns: u64) -> u64 {
        let tuning = &self.tuning.groups;
        floor_power((tuning.gathered_bytes / bytes).min(self.lifted_at_once() / columns))
            .min(tuning.max_gathered)
    }

    /// The accumulators that a thread has registers for. The pairwise tree keeps partial results there too.
    fn lifted_at_once(&self) -> u64 {
        self.tuning.groups.lifted_bytes / (self.acc_bytes() * if self.is_free() { 1 } else { 2 })
    }

    fn large_along(&self, shape: Shape, places: SegmentPlaces, kernel: GroupKernel) -> Step {
        let results = shape.rows() * places.segments;
        let mut step = self.large_values(Strategy::ReduceLargeAlong, shape, results);
        let Work::Large { shares, slots_each } = step.work else {
            unreachable!("large values have such work")
        };
        step.work = Work::Groups(GroupWork::LargeAlong { places, shares, slots_each });
        step.kernel.group = kernel;
        step
    }
}
