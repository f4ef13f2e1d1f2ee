//! Segments. Their lengths are on the device, so the plan knows only their number and the input's length.

use arrayvec::ArrayVec;

use super::{Launch, Loads, Planner, Shape, Strategy, WARP, Weight, floor_power};

/// The queue of pieces has at most twice this many entries, however long the input.
const MAX_PIECES: u64 = 1 << 14;
/// The size of `Piece` in `segments.cuh`.
const PIECE_BYTES: u64 = 16;

impl Planner<'_> {
    pub(super) fn segments(&self, shape: &Shape, count: u64) -> ArrayVec<Launch, 2> {
        let (tuning, length, item) = (self.tuning, shape.length(), shape.item_bytes());
        // A segment can start anywhere, as a row does that is one element after an aligned one.
        let mut anywhere = shape.clone();
        anywhere.starts = [1; _];
        let base = |strategy: Strategy| {
            let mut packs = self.packs(&anywhere, 1, WARP << u32::from(strategy.is_by_blocks()));
            if packs.loads == Loads::Aligned && shape.reduced.len() > 1 {
                packs.loads = Loads::Shifted;
            }
            self.base(strategy, shape.clone(), 1, packs)
        };

        let whole_gpu = self.by_blocks(
            base(Strategy::FewSegments),
            1,
            floor_power(length * item / tuning.least_bytes_per_thread),
        );
        if count * whole_gpu.splits * whole_gpu.threads <= 4 * self.resident_threads(1) {
            let launch = Launch {
                grid: (count, whole_gpu.splits),
                mailbox_bytes: count * whole_gpu.mailbox_bytes,
                ..whole_gpu
            };
            return [launch].into_iter().collect();
        }

        let mut short = base(Strategy::ShortSegments);
        let (warps, warps_per_block) = (self.resident_threads(1) / WARP, short.threads / WARP);
        let least_span =
            floor_power(tuning.segment_piece_bytes / item).max(WARP * u64::from(short.kernel.pack));
        short.span = length.div_ceil(MAX_PIECES).next_power_of_two().max(least_span);
        // A batch is worth about one piece, and there are batches for every warp if possible.
        short.lanes = floor_power((short.span / (length / count).max(1)).min(count / warps)).min(WARP);
        short.grid.0 = count.div_ceil(short.lanes).min(tuning.waves * warps).div_ceil(warps_per_block);
        if length <= short.span {
            return [short].into_iter().collect();
        }
        // A segment longer than one span has fewer pieces than twice its length in spans.
        // Sixteen at a time keep the partial results, which follow the queue, aligned.
        short.splits = (2 * length.div_ceil(short.span)).next_multiple_of(16);
        short.mailbox_bytes = 16;
        short.workspace_bytes = short.splits * (PIECE_BYTES + self.acc_bytes());
        let mut long = short.clone();
        long.kernel.strategy = Strategy::LongSegments;
        long.grid.0 = short.splits.min(2 * warps).div_ceil(warps_per_block);
        // Tiny segments waste a block each, but there are few if the mean is long.
        let team = self.medium_team(length * item / count);
        if self.weight() != Weight::Heavy && team > WARP {
            let kernel = base(Strategy::BlockSegments).kernel;
            short = Launch { kernel, grid: (count, 1), threads: team, ..short };
        }
        [short, long].into()
    }
}
