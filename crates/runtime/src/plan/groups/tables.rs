//! A few groups, whose partial results fit in shared memory.

use super::work::{GroupKernel, GroupWork, Sharing};
use crate::call::{Grouping, Shape, only_counts, reads_count};
use crate::plan::planner::{Planner, WARP};
use crate::plan::steps::{Scratch, Step, Strategy};

/// A block counts in 32 bits.
const MAX_SHARE_LENGTH: u64 = 1 << 31;

/// A block's tables.
pub struct Tables {
    sharing: Sharing,
    threads: u64,
    copies: u64,
    slot_bytes: u64,
    count_bytes: u64,
}

/// A table has one more, for the elements that are in no group.
fn places(groups: u32) -> u64 {
    u64::from(groups) + 1
}

impl Planner<'_> {
    /// None if the elements must be sorted.
    pub(in crate::plan) fn tables(&self, shape: &Shape, groups: u32) -> Option<Tables> {
        let (tuning, places, acc) = (&self.tuning.groups, places(groups), self.acc_bytes());
        // Each row gets blocks of its own, which for wide rows would use little of what they load.
        let has_wide_rows = shape.reach(&shape.kept[0]) < shape.reach(&shape.reduced[0])
            && shape.kept[0].size >= tuning.least_wide_columns;
        if self.grouping == Grouping::Pairwise
            || self.largest_value() > self.tuning.large_value_bytes
            || has_wide_rows
            || shape.rows() > tuning.max_table_rows
        {
            return None;
        }
        let counts = only_counts(self.operator);
        let count_bytes =
            if counts || reads_count(self.operator) { (4 * places).next_multiple_of(16) } else { 0 };
        let room = tuning.table_bytes.checked_sub(count_bytes)?;
        let most = tuning.table_threads / if acc > tuning.light_slot_bytes { 2 } else { 1 };
        let with = |sharing, threads, copies, slot_bytes| Tables {
            sharing,
            threads,
            copies,
            slot_bytes,
            count_bytes,
        };

        let fitting = room / (places * acc);
        let (threads, warps) = ((fitting / WARP * WARP).min(most), fitting.min(most / WARP));
        let word_bytes = acc.next_power_of_two().max(4);
        let can_share =
            self.is_free() && self.operator.exact && word_bytes <= 8 && places * word_bytes <= room;
        Some(match () {
            _ if counts => with(Sharing::Counts, most, 0, acc),
            _ if self.is_free() && threads >= tuning.least_table_threads => {
                with(Sharing::Thread, threads, threads, acc)
            }
            _ if can_share && WARP * warps < most => with(Sharing::Block, most, 1, word_bytes),
            _ if WARP * warps >= tuning.least_table_threads => with(Sharing::Warp, WARP * warps, warps, acc),
            _ => return None,
        })
    }

    /// Two launches of one kernel: a block takes each share of each row, and then their tables are merged.
    pub(super) fn in_tables(&self, shape: Shape, groups: u32) -> Vec<Step> {
        let tuning = &self.tuning.groups;
        let Tables { sharing, threads, copies, slot_bytes, count_bytes } =
            self.tables(&shape, groups).expect("the caller has asked whether they fit");
        let (length, rows, slots) = (shape.length(), shape.rows(), copies * places(groups));
        let max_threads = threads.next_power_of_two();
        // Fewer threads must each load more. But each element has its own copy of the code that takes it in.
        let scale = if slot_bytes <= tuning.light_slot_bytes {
            (tuning.table_threads / max_threads).min(4)
        } else {
            1
        };
        let most = scale * tuning.max_elements / if sharing == Sharing::Warp { 2 } else { 1 };
        let packs = self.element_packs(&shape, self.is_free(), tuning.bytes_in_flight / max_threads, most);

        let turn = WARP * packs.pack * packs.unroll;
        let least_length = (slots / 2).max(groups.into()).max(threads / WARP * turn);
        let shares = (length / least_length)
            .min(self.multiprocessors / rows)
            .max(length.div_ceil(MAX_SHARE_LENGTH))
            .max(1);
        let warp_span = length.div_ceil(shares * threads / WARP).next_multiple_of(turn);
        let results = rows * u64::from(groups);
        let counts = (shares * results * self.acc_bytes()).next_multiple_of(16);
        let launch = |only_merges| {
            let work = GroupWork::Tables { groups, only_merges, shares, warp_span, counts };
            let mut step = self.group_step(Strategy::ReduceInTables, shape.clone(), packs, work);
            let compares_labels = matches!(sharing, Sharing::Warp | Sharing::Block);
            let label_bits = if compares_labels { groups.next_power_of_two().ilog2() } else { 0 };
            step.kernel.group =
                GroupKernel::Tables { sharing, slot_bytes, keeps_counts: count_bytes > 0, label_bits };
            (step.kernel.max_threads, step.kernel.min_blocks) = (max_threads as u32, 1);
            Step {
                scratch: Scratch { mailbox_bytes: 0, workspace_bytes: counts + 4 * shares * results },
                ..step
            }
        };
        vec![
            Step {
                grid: [shares * rows, 1],
                threads,
                shared_bytes: count_bytes + slots * slot_bytes,
                ..launch(false)
            },
            Step { grid: [results.div_ceil(WARP), 1], threads: WARP, ..launch(true) },
        ]
    }
}
