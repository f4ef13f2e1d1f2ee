//! Kernels that look at elements one by one: how they load them, and the two that a sort is made of.

use super::work::{GroupKernel, GroupWork, PARTITION_THREADS};
use crate::call::Shape;
use crate::plan::loads::Loads;
use crate::plan::planner::{Packs, Planner, WARP, floor_power};
use crate::plan::steps::{Scratch, Step, Strategy, Work};

impl Planner<'_> {
    /// A thread loads about `bytes` at once, in no more than `most` elements. Neighbouring lanes get neighbouring
    /// elements unless `is_free`.
    pub(super) fn element_packs(&self, shape: &Shape, is_free: bool, bytes: u64, most: u64) -> Packs {
        let elements = floor_power(bytes / shape.item_bytes()).min(most);
        match self.least_wide_pack(shape, 1).filter(|&pack| is_free && pack <= most) {
            Some(pack) => {
                Packs { loads: self.wide_loads(shape, 1, pack), pack, unroll: (elements / pack).max(1) }
            }
            None => Packs { loads: Loads::Strided, pack: 1, unroll: elements },
        }
    }

    pub(super) fn group_step(&self, strategy: Strategy, shape: Shape, packs: Packs, work: GroupWork) -> Step {
        let mut step = self.step(strategy, shape, 1, packs, Work::Groups(work));
        step.kernel.depth = 0;
        step
    }

    pub(super) fn labelling(&self, shape: Shape, groups: u32) -> Step {
        // Only the keys are loaded, as a rule, so the size of an item says little.
        let packs = self.element_packs(&shape, false, u64::MAX, self.tuning.groups.max_elements);
        let turns = shape.length().div_ceil(packs.unroll * self.tuning.threads);
        let blocks = turns.clamp(1, self.tuning.waves * self.resident_threads(1) / self.tuning.threads);
        let step = self.group_step(Strategy::LabelElements, shape, packs, GroupWork::Labels { groups });
        Step { grid: [blocks, 1], ..step }
    }

    /// Three launches of one kernel: each share counts its digits, those counts are added up, and each tile moves.
    /// A single tile needs only the last.
    pub(super) fn partition(&self, shape: Shape, kept: u64) -> Vec<Step> {
        let (tuning, item_bytes) = (&self.tuning.groups, self.operator.input_size as u64);
        let elements_each = (tuning.partition_bytes_per_thread / item_bytes).clamp(1, tuning.max_partitioned);
        let tile = PARTITION_THREADS * elements_each;
        let shared_bytes = PARTITION_THREADS * (PARTITION_THREADS / WARP * 4 + 8) + tile * item_bytes;
        let packs = self.element_packs(&shape, true, u64::MAX, tuning.max_elements);

        let tiles = shape.length().div_ceil(tile);
        let wanted_shares = self.multiprocessors * tuning.partition_blocks * tuning.partition_waves;
        let tiles_each = floor_power(tiles / wanted_shares).min(tuning.max_share_tiles);
        let (shares, counts_bytes) = (tiles.div_ceil(tiles_each), 4 * PARTITION_THREADS * tiles_each);
        let counts = 8 * PARTITION_THREADS;
        let in_share = counts + 8 * PARTITION_THREADS * shares;
        let scratch = Scratch { mailbox_bytes: 0, workspace_bytes: in_share + shares * counts_bytes };
        let launch = |launch: u64, blocks: u64, launch_bytes: u64| {
            let work = GroupWork::Partition { launch, shares, tiles_each, kept, counts, in_share };
            let mut step = self.group_step(Strategy::Partition, shape.clone(), packs, work);
            step.kernel.group = GroupKernel::Partition { elements_each, shared_bytes };
            step.kernel.max_threads = PARTITION_THREADS as u32;
            step.kernel.min_blocks = tuning.partition_blocks as u32;
            Step {
                grid: [blocks, 1],
                threads: PARTITION_THREADS,
                shared_bytes: launch_bytes,
                scratch,
                ..step
            }
        };
        let counting =
            (tiles > 1).then(|| [launch(0, shares, counts_bytes), launch(1, PARTITION_THREADS, 0)]);
        counting.into_iter().flatten().chain([launch(2, tiles, shared_bytes)]).collect()
    }
}
