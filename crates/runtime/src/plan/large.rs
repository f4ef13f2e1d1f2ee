//! Elements and accumulators that are too large for lanes to hand to each other. A thread takes a share of a row.

use super::loads::Loads;
use super::planner::{Packs, Planner};
use super::steps::{Scratch, Step, Strategy, Work};
use crate::call::{Grouping, Shape};

/// Larger values stay in scratch memory. `large_values.cuh` has the same.
const MAX_BYTES_IN_REGISTERS: u64 = 1 << 10;

impl Planner<'_> {
    /// The largest value that a thread holds, in bytes.
    pub(super) fn largest_value(&self) -> u64 {
        self.operator.acc_size.max(self.operator.input_size) as u64
    }

    /// There are `rows` of them, which for segments are not those of the shape.
    pub(super) fn large_values(&self, strategy: Strategy, shape: Shape, rows: u64) -> Step {
        let tuning = self.tuning;
        let packs = self.large_packs(strategy, &shape);
        let is_pairwise = self.grouping == Grouping::Pairwise;
        let levels = if is_pairwise { u64::from(shape.length().max(1).ilog2()) + 1 } else { 0 };
        let is_huge = self.largest_value() > MAX_BYTES_IN_REGISTERS;
        let slots_each = levels + if is_huge { 3 } else { 1 };
        let slot_bytes = self.acc_bytes().next_multiple_of(64) * slots_each;
        let most_threads = (tuning.large_scratch_bytes / slot_bytes)
            .min(self.multiprocessors * tuning.large_resident_threads);

        // A share should take in a few times what it leaves behind.
        let mean_length = shape.length() * shape.rows() / rows;
        let least_length = (tuning.least_large_share * self.acc_bytes()).div_ceil(shape.item_bytes());
        let least_length =
            if self.operator.has_fold && !is_pairwise { least_length } else { tuning.least_large_share };
        let shares = (most_threads / rows).min(mean_length / least_length).max(1);
        let needs_slots = shares > 1 || is_pairwise || is_huge;
        let threads = if needs_slots { (rows * shares).min(most_threads) } else { rows.min(1 << 30) };

        let mut step = self.step(strategy, shape, 1, packs, Work::Large { shares, slots_each });
        step.threads = tuning.large_threads;
        step.grid[0] = threads.div_ceil(step.threads).max(1);
        // Each thread may use as many registers as there can be.
        (step.kernel.max_threads, step.kernel.min_blocks, step.kernel.depth) = (step.threads as u32, 1, 0);
        if needs_slots {
            let threads = step.grid[0] * step.threads;
            step.scratch = Scratch { mailbox_bytes: 4 * threads, workspace_bytes: threads * slot_bytes };
        }
        step
    }

    /// Only an operator's own `fold` gains from packs.
    fn large_packs(&self, strategy: Strategy, shape: &Shape) -> Packs {
        let one_by_one = Packs { loads: Loads::Strided, pack: 1, unroll: 1 };
        if !self.operator.has_fold
            || strategy == Strategy::ReduceLargeAlong
            || self.grouping == Grouping::Pairwise
            || shape.item_bytes() > self.tuning.light_pack_bytes
        {
            return one_by_one;
        }
        let packs = if strategy == Strategy::LargeSegments {
            self.segment_packs(shape, strategy)
        } else {
            self.packs(shape, 1, 1)
        };
        Packs { unroll: 1, ..packs }
    }
}
