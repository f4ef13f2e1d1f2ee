//! The greatest elements of each row, or those of some ranks.

use super::work::{GroupKernel, GroupWork, SEARCH_BYTES, SelectWork};
use crate::call::{Selection, Shape};
use crate::plan::loads::Loads;
use crate::plan::planner::{Packs, Planner, WARP, floor_power};
use crate::plan::steps::{Scratch, Step, Strategy, Work};

impl Planner<'_> {
    pub(super) fn select(&self, shape: Shape, key_bits: u32, selection: Selection) -> Vec<Step> {
        let (length, results) = (shape.length(), selection.count());
        let is_top_k = matches!(selection, Selection::Top { .. });
        let index_bits = if is_top_k { length.next_power_of_two().ilog2() } else { 0 };
        let word_bits = key_bits + index_bits;
        let word_bytes = u64::from(word_bits.next_power_of_two().max(32) / 8);
        let work = SelectWork { results, word_bits, index_bits, ..SelectWork::default() };
        let is_short = length <= self.tuning.groups.max_short_row;
        let sorts = is_short || matches!(selection, Selection::Top { is_sorted: true, .. });
        let max_targets = if is_top_k || is_short { 1 } else { results.next_power_of_two() };

        let shape = shape.with_results_each(results);
        let mut steps = if is_short {
            vec![self.in_short_rows(shape, work, word_bytes)]
        } else {
            self.in_long_rows(shape, work, selection, word_bytes)
        };
        for step in &mut steps {
            step.kernel.group = GroupKernel::Select { word_bytes, is_top_k, sorts, max_targets };
        }
        steps
    }

    fn in_short_rows(&self, shape: Shape, work: SelectWork, word_bytes: u64) -> Step {
        let capacity = shape.length().next_power_of_two();
        let rows_each = self.tuning.groups.short_row_words / capacity;
        let (blocks, packs) =
            (shape.rows().div_ceil(rows_each), Packs { loads: Loads::Strided, pack: 1, unroll: 1 });
        let work = GroupWork::Select(SelectWork { capacity, rows_each, ..work });
        let step = self.group_step(Strategy::SelectInShortRows, shape, packs, work);
        Step { grid: [blocks, 1], shared_bytes: rows_each * capacity * word_bytes, ..step }
    }

    /// The threads in a block, and the blocks for each row.
    fn selecting_blocks(&self, rows: u64, length: u64) -> (u64, u64) {
        let tuning = &self.tuning.groups;
        let threads_up_to = |most| floor_power(length / tuning.max_elements).clamp(2 * WARP, most);
        let (threads, worth) = (threads_up_to(self.tuning.max_threads), length / tuning.least_select_share);
        let shares = (self.resident_threads(1) / threads / rows).min(worth);
        if shares >= tuning.least_select_shares || (shares > 1 && worth >= 4 * tuning.least_select_shares) {
            return (threads, shares);
        }
        (if rows <= self.multiprocessors { threads_up_to(tuning.select_threads) } else { threads }, 1)
    }

    /// A row's only block makes every pass in one launch. Several need a launch for each.
    fn in_long_rows(
        &self,
        shape: Shape,
        work: SelectWork,
        selection: Selection,
        word_bytes: u64,
    ) -> Vec<Step> {
        let (tuning, length, rows) = (&self.tuning.groups, shape.length(), shape.rows());
        let (targets, capacity, sorted_bytes) = match selection {
            Selection::Top { k, is_sorted: true } => {
                let capacity = (4 * k)
                    .next_power_of_two()
                    .max(tuning.least_candidates)
                    .min(tuning.select_bytes / word_bytes);
                (1, capacity, capacity * word_bytes)
            }
            Selection::Top { k, is_sorted: false } => (1, k, 0),
            Selection::Ranks { count } => (count.next_power_of_two(), 0, 0),
        };
        // Clearing the counters should cost less than reading the row.
        let digit_bits =
            (tuning.select_bytes / 4 / targets).min(length / 2).ilog2().min(tuning.max_digit_bits);
        let (counters, passes) = (targets << digit_bits, work.word_bits.div_ceil(digit_bits));
        let (threads, shares) = self.selecting_blocks(rows, length);
        let work = SelectWork {
            capacity,
            shares,
            digit_bits,
            counters,
            passes,
            candidates: rows * SEARCH_BYTES,
            ..work
        };

        let packs = self.element_packs(
            &shape,
            true,
            tuning.bytes_in_flight / self.tuning.resident_threads,
            2 * tuning.max_elements,
        );
        let mut step = self.group_step(Strategy::SelectInLongRows, shape, packs, GroupWork::Select(work));
        step.kernel.max_threads = tuning.select_threads as u32;
        step.kernel.min_blocks = self.min_blocks(tuning.select_threads, 1);
        let step =
            Step { grid: [rows, shares], threads, shared_bytes: sorted_bytes.max(4 * counters), ..step };
        let launch = |first_pass, end_pass, scratch| Step {
            work: Work::Groups(GroupWork::Select(SelectWork { first_pass, end_pass, ..work })),
            scratch,
            ..step.clone()
        };
        let all_passes = passes + u32::from(matches!(selection, Selection::Top { .. }));
        if shares == 1 {
            return vec![launch(0, all_passes, Scratch::default())];
        }
        let scratch = Scratch {
            mailbox_bytes: rows * 4 * (counters + 2),
            workspace_bytes: work.candidates + rows * sorted_bytes,
        };
        (0..all_passes).map(|pass| launch(pass, pass + 1, scratch)).collect()
    }
}
