//! One block or several for each row. The last of them to finish merges them all, in the same launch.

use super::planner::{Packs, Planner, WARP, Weight};
use super::steps::{Step, Strategy, Work};
use crate::call::Shape;

/// The sizes that the choices below are made from.
struct Sizes {
    rows: u64,
    row_bytes: u64,
    /// What the largest block would load in one turn.
    tile_bytes: u64,
}

impl Planner<'_> {
    /// `team` is how many threads a row could use.
    pub(super) fn by_blocks(&self, shape: Shape, columns: u64, packs: Packs, team: u64) -> Step {
        let length = shape.length();
        let item_bytes = shape.item_bytes() * columns;
        let max_threads = self.max_threads(Strategy::ByBlocks, columns);
        let sizes = Sizes {
            rows: shape.rows() / columns,
            row_bytes: length * item_bytes,
            tile_bytes: max_threads * item_bytes * packs.pack * packs.unroll,
        };
        let threads = team.min(self.block_size(&sizes, max_threads)).max(WARP);
        // The last block to finish gives each of the others one of its threads.
        let most_blocks =
            self.blocks_per_row(&sizes, self.resident_threads(columns) / threads).clamp(1, threads);

        let one_pack_each = threads * packs.pack;
        let block_length = match self.is_free() {
            true => one_pack_each * packs.unroll.next_power_of_two(),
            false => length.div_ceil(most_blocks).next_power_of_two().max(one_pack_each),
        };
        let blocks = length.div_ceil(block_length).clamp(1, most_blocks);

        let mut step = self.step(Strategy::ByBlocks, shape, columns, packs, Work::Blocks { block_length });
        step.threads = threads;
        step.grid = [sizes.rows, blocks];
        let is_long = blocks > 1 && sizes.rows * sizes.row_bytes >= self.tuning.late_start_bytes;
        step.starts_early &= self.weight() == Weight::Light || !is_long;
        if blocks > 1 {
            // As `grid_gather` lays it out: a ticket, and a slot for each 4-byte word of each block's result.
            let slots = 1 + blocks * (self.acc_bytes() * columns).div_ceil(4);
            step.scratch.mailbox_bytes = sizes.rows * slots * size_of::<u64>() as u64;
        }
        step
    }

    /// Smaller blocks spread a small input over more multiprocessors, unless one large block can take a whole row.
    fn block_size(&self, sizes: &Sizes, max_threads: u64) -> u64 {
        let is_small = sizes.rows * sizes.row_bytes < self.multiprocessors * sizes.tile_bytes;
        let is_one_tile =
            (sizes.tile_bytes / 2 + 1..=self.tuning.bytes_for_one_block).contains(&sizes.row_bytes);
        if is_small && !is_one_tile { max_threads / 2 } else { max_threads }
    }

    /// One wave of blocks that nearly fills the GPU is best, and failing that, many waves. It holds `resident`.
    fn blocks_per_row(&self, sizes: &Sizes, resident: u64) -> u64 {
        let tuning = self.tuning;
        let one_wave = resident / sizes.rows;
        let many_waves = tuning.waves * resident / sizes.rows;
        // Where blocks meet cheaply and would still have several tiles each, only a full wave beats many.
        let is_long = sizes.rows * sizes.row_bytes
            >= tuning.tiles_per_block * sizes.tile_bytes * tuning.waves * resident;
        let may_idle =
            if self.weight() == Weight::Light && is_long { 0 } else { resident / tuning.idle_one_in };
        let wanted = if resident % sizes.rows <= may_idle { one_wave } else { many_waves };

        let with_work = match sizes.row_bytes <= tuning.bytes_for_one_block {
            true => 1,
            false => sizes.row_bytes / tuning.least_bytes_per_block,
        };
        // Many waves of blocks with little work each would only add meetings.
        let is_thin = with_work < tuning.tiles_per_block * wanted;
        with_work.min(if is_thin { wanted.min(one_wave) } else { wanted })
    }
}
