//! What each number that the planner is tuned by means. `tables.rs` has their values.

mod scale;
mod tables;

pub use scale::Scale;

#[derive(Clone, Copy)]
pub struct Tuning {
    // The GPU.
    /// Whether a kernel can start while the one before it ends.
    pub starts_early: bool,
    /// In a map or a scan, the first so many blocks on each multiprocessor bring a tile into L2 before they wait.
    pub prefetching_blocks: u64,
    /// From here only a light operator's blocks do. Early ones take whatever places come free first, and so can end up
    /// three on one multiprocessor and one on another, which costs a long kernel more than its launch.
    pub late_start_bytes: u64,
    /// The planner takes a larger GPU for one of this size.
    pub max_multiprocessors: u64,
    /// The threads on a multiprocessor when each may use 64 registers.
    pub resident_threads: u64,
    /// The most that it can hold. The driver reserves a stack for each.
    pub max_resident_threads: u64,
    /// The shared memory of a multiprocessor.
    pub multiprocessor_shared_bytes: u64,
    /// The most blocks that a multiprocessor is asked to hold.
    pub max_resident_blocks: u64,
    /// The threads in a block whose warps work apart.
    pub threads: u64,
    /// The most threads in a block that works on one row.
    pub max_threads: u64,
    /// Work is cut into this many times what the GPU holds at once, so that the last wave matters little.
    pub waves: u64,
    /// One wave is better than that, if it leaves no more than one place in this many empty.
    pub idle_one_in: u64,
    /// Up to here a call's time is mostly its launch, so an awkward layout gets a general kernel and not its own.
    pub small_input_bytes: Option<u64>,

    // Accumulators.
    /// Up to here an accumulator is a few numbers.
    pub medium_acc_bytes: u64,
    /// Past this, a thread needs twice the registers.
    pub bulky_acc_bytes: u64,
    /// The least input that is worth a thread's filling such an accumulator.
    pub least_bulky_bytes_per_thread: u64,

    // Large values.
    /// Past this, an element or an accumulator is large.
    pub large_value_bytes: u64,
    /// The same for segments.
    pub large_segment_value_bytes: u64,
    /// The threads in a block that works on them.
    pub large_threads: u64,
    /// Those that a multiprocessor gets. More would only leave more partial results to join.
    pub large_resident_threads: u64,
    /// The most scratch memory for their partial results.
    pub large_scratch_bytes: u64,
    /// A share is worth at least this many of its partial result.
    pub least_large_share: u64,
    /// About how many of them a stack frame holds.
    pub values_in_a_frame: u64,

    // Packs.
    /// A pack's bytes for an operator that does little for each pack.
    pub light_pack_bytes: u64,
    /// A pack's bytes where longer packs spread the cost of a `fold` or of a meeting between lanes.
    pub heavy_pack_bytes: u64,
    /// The most for lanes that meet after every pack. Items of an odd size are rounded up to this, and not down.
    pub ordered_pack_bytes: u64,
    /// The most bytes that a pack may grow to, so as to fill whole words.
    pub max_pack_bytes: u64,
    /// The most bytes in the accumulators of a pack's elements, for an operator with no `fold`.
    pub lifted_pack_bytes: u64,
    /// More small elements than this, once widened, would not fit in registers.
    pub max_wide_pack: u64,
    /// The most elements in a pack that is loaded one by one.
    pub max_strided_pack: u64,
    /// What a thread loads before it uses any of it.
    pub light_bytes_in_flight: u64,
    /// The same for an operator that needs more registers.
    pub heavy_bytes_in_flight: u64,
    /// The most packs that a thread loads at once.
    pub max_unroll: u64,
    /// The same for packs that are loaded one element at a time.
    pub max_strided_unroll: u64,

    // Short rows.
    /// Rows up to this long, such as pixels and points, get a kernel for their exact length.
    pub max_fixed_length: u64,
    /// The most rows that a thread loads at once.
    pub max_short_rows: u64,
    /// How far ahead they are prefetched. Much further, and L2 would drop them again.
    pub prefetch_bytes: u64,

    // Teams.
    /// What a thread reduces when there are rows enough to fill the GPU.
    pub bytes_per_thread: u64,
    /// The same for an accumulator of a few numbers.
    pub medium_bytes_per_thread: u64,
    /// The largest team that is worth making for that.
    pub max_medium_team: u64,
    /// What a thread reduces when there are too few rows to fill the GPU.
    pub least_bytes_per_thread: u64,
    /// The fewest lanes that share a row which has work for them all.
    pub least_lanes: u64,

    // Long rows.
    /// What one block reduces before a second is worth their meeting.
    pub bytes_for_one_block: u64,
    /// What each of several blocks reduces at least.
    pub least_bytes_per_block: u64,
    /// How many times that, or how many tiles, a block should have if there are many waves.
    pub tiles_per_block: u64,
    /// Ordered rows with more than this in all are cut into many shares that a second kernel merges.
    pub two_pass_bytes: u64,
    /// The waves of those shares. Their lengths are powers of two, which balance only if there are many.
    pub ordered_waves: u64,
    /// The fewest turns of loads in one of them.
    pub least_row_turns: u64,

    // Columns.
    /// Up to this many columns are too few for a warp to lie across.
    pub max_narrow_columns: u64,
    /// Unless they are no longer than this.
    pub short_column_length: u64,
    /// The bytes of one load across neighbouring columns.
    pub column_bytes: u64,
    /// What a thread loads at once from columns.
    pub column_tile_bytes: u64,
    /// The most bytes in the accumulators of one thread's columns.
    pub column_acc_bytes: u64,
    /// The waves for columns, whose partial results cost more, if one wave would leave the GPU part empty.
    pub column_waves: u64,
    /// The fewest turns of loads in a share of a column.
    pub least_column_turns: u64,

    // Tiles.
    /// Up to here, an input gains too little from tiles to repay the search for one.
    pub untiled_input_bytes: Option<u64>,
    /// Unaligned runs that are shorter than this go through tiles.
    pub least_shifted_run_bytes: u64,
    /// So do columns that are narrower than this in all.
    pub least_direct_width_bytes: u64,
    /// The most input in a tile.
    pub tile_bytes: u64,
    /// The most shared memory for it, with its padding. Every GPU gives a block 48 KiB.
    pub max_tile_shared_bytes: u64,
    /// The most elements that a thread reads from it at once.
    pub max_tile_pack: u64,
    /// The threads that a multiprocessor holds of most tiles' kernels, which need few registers.
    pub resident_tile_threads: u64,
    /// The waves of blocks that take tiles of whole rows in turn.
    pub short_tile_waves: u64,
    pub tile_costs: TileCosts,

    // Segments.
    /// Segments are few if offering each the whole GPU takes no more waves than this.
    pub few_segment_waves: u64,
    /// The threads in a block that works on segments, whose warps end at very different times.
    pub segment_threads: u64,
    /// The longest segment that one warp reduces alone, unless the input is huge.
    pub segment_piece_bytes: u64,
    /// The input that takes as long as one more segment does.
    pub segment_weight_bytes: u64,
    /// A huge input gets longer pieces, so that it has no more than this.
    pub max_segment_pieces: u64,
    /// The waves of warps that take pieces in turn.
    pub piece_waves: u64,

    pub map: MapTuning,
    pub scan: ScanTuning,
    pub groups: GroupTuning,
}

/// The most bytes in a table of groups on the CPU, which then stays in a cache.
pub const CPU_TABLE_BYTES: usize = 2 << 20;

/// The numbers for grouping and selecting.
#[derive(Clone, Copy)]
pub struct GroupTuning {
    /// What a multiprocessor's threads load together, before they use any of it.
    pub bytes_in_flight: u64,
    /// The most elements that a thread has at once, when it takes them one by one.
    pub max_elements: u64,

    // Tables.
    /// The shared memory of a block, which has a multiprocessor to itself.
    pub table_bytes: u64,
    /// The most threads in it, and the fewest that keep memory busy.
    pub table_threads: u64,
    pub least_table_threads: u64,
    /// Past this, an accumulator needs twice the registers.
    pub light_slot_bytes: u64,
    /// From this many columns, gathering their lines beats a pass for each.
    pub least_wide_columns: u64,
    pub max_table_rows: u64,

    // Sorting.
    /// What a thread moves, and the most elements that this comes to. Larger tiles store longer runs.
    pub partition_bytes_per_thread: u64,
    pub max_partitioned: u64,
    /// The blocks that a multiprocessor holds, and the waves of them.
    pub partition_blocks: u64,
    pub partition_waves: u64,
    /// The most tiles that one block counts the digits of. Each takes 1 KiB of shared memory.
    pub max_share_tiles: u64,

    // Segments along an axis.
    /// The elements that a thread takes of one piece.
    pub least_piece: u64,
    pub max_piece: u64,
    /// The pieces that a thread merges.
    pub merged_pieces: u64,
    /// What it loads at once, and the most loads.
    pub gathered_bytes: u64,
    pub max_gathered: u64,
    /// It takes fewer columns rather than make fewer loads than this.
    pub least_gathered: u64,
    /// The most bytes in the accumulators of those.
    pub lifted_bytes: u64,

    // Selecting.
    /// Rows up to this long are sorted whole, so many words to a block.
    pub max_short_row: u64,
    pub short_row_words: u64,
    /// The shared memory for the counters of a pass, and then for the candidates.
    pub select_bytes: u64,
    pub max_digit_bits: u32,
    /// The words that may be sorted for however small a `k`, which often saves a pass.
    pub least_candidates: u64,
    /// The most threads in a block.
    pub select_threads: u64,
    /// The elements that are worth another block for a row.
    pub least_select_share: u64,
    /// The fewest blocks for a row that repay a launch for each pass, unless the row has many shares' worth.
    pub least_select_shares: u64,
}

/// The numbers for scans.
#[derive(Clone, Copy)]
pub struct ScanTuning {
    /// The threads in a block.
    pub threads: u64,
    /// The blocks that a multiprocessor must have registers for.
    pub resident_blocks: u64,
    /// Those that it gets of the launch that prepares.
    pub preparing_blocks: u64,
    /// If tiles post no more words than this, one block clears them afterwards, which is quicker than that launch.
    pub max_cleaned_words: u64,
    /// The most shared memory for a tile's elements and totals.
    pub tile_bytes: u64,
    /// The most elements that this comes to. Kernels divide numbers up to twice that in 16 bits.
    pub max_tile: u64,
    /// The fewest, for an input that cannot fill the GPU.
    pub least_tile: u64,
    /// Rows of this many tiles get blocks and tiles of twice the size, which look back half as often.
    pub long_row_tiles: u64,
    /// The input must also have this many for each multiprocessor.
    pub long_input_tiles: u64,
    /// What a thread scans after one look at the subtrees before it.
    pub chunk_bytes: u64,
    pub max_chunk: u64,
    pub least_chunk: u64,
    /// The same under `Order::Pairwise`, which keeps every prefix of a chunk in registers.
    pub pairwise_chunk_bytes: u64,
    pub max_pairwise_chunk: u64,
    /// What a thread has of the image in registers at once.
    pub pack_bytes: u64,
    pub max_pack: u64,
    /// What it loads before it writes any to the image.
    pub bytes_in_flight: u64,
    pub max_unroll: u64,
    /// The width of a tile of columns, in elements or in accumulators if those are larger.
    pub window_bytes: u64,
    /// The least that this leaves of elements, and the most bytes in their accumulators.
    pub least_window_bytes: u64,
    pub window_acc_bytes: u64,
    /// From here, a transposed array is taken down the columns.
    pub least_transposed_columns: u64,
    /// The most bytes in the totals of a group of tiles, and the most tiles.
    pub near_bytes: u64,
    pub max_group: u64,
    /// With up to this many tiles for each multiprocessor, the time is mostly waits. Larger groups have fewer in a row.
    pub brief_input_tiles: u64,
    pub max_brief_group: u64,
    /// About how many large values a stack frame holds.
    pub values_in_a_frame: u64,
}

/// The numbers for calls that map each element.
#[derive(Clone, Copy)]
pub struct MapTuning {
    /// Up to here, positions and strides are computed in 32 bits.
    pub max_short_position: u64,

    // Rows on chip.
    /// What a thread stages.
    pub staged_bytes_per_thread: u64,
    /// The least that it stages of each input, when there are too few rows to fill the GPU.
    pub least_bytes_per_thread: u64,
    /// The same for a row of over `large_row_bytes`. Its blocks are limited by shared memory, and not by registers.
    pub large_row_bytes_per_thread: u64,
    pub large_row_bytes: u64,
    /// How far ahead such rows are brought into L2.
    pub prefetch_bytes: u64,
    /// The packs whose unstaged inputs a thread loads at once.
    pub staged_unroll: u64,
    /// The same for a large row, whose weights come from L2.
    pub large_row_unroll: u64,
    /// The threads in a block that has several rows.
    pub short_row_threads: u64,
    /// The most in one that has a row, or part of one.
    pub max_threads: u64,
    /// The same for a large row.
    pub max_large_row_threads: u64,
    /// From here, a row that is not whole packs gets a block.
    pub long_odd_row_bytes: u64,
    /// A row of several runs that are shorter than this takes two passes.
    pub least_run_bytes: u64,
    /// The longest row for one block, where there are clusters.
    pub one_block_bytes: u64,
    /// What each block of a cluster has, if the cluster can be large enough.
    pub part_bytes: u64,
    /// The most blocks in a cluster.
    pub max_cluster: u64,
    /// A smaller GPU, or a slice of one, may have no room for a cluster past the portable size.
    pub least_multiprocessors_for_large_clusters: u64,
    /// The most shared memory for a block. A multiprocessor holds two, so one can load while the other computes.
    pub max_shared_bytes: u64,

    // Maps by themselves.
    /// The threads in a block.
    pub streamed_threads: u64,
    /// What each of them loads and stores.
    pub streamed_bytes_per_thread: u64,
    /// The most packs that this comes to.
    pub max_unroll: u64,
    /// The most bytes in a pack of the arrays that all runs share.
    pub shared_pack_bytes: u64,
    /// What a thread loads of the others, from several runs.
    pub down_bytes_per_thread: u64,
    /// The most runs that this comes to.
    pub max_down_unroll: u64,
    /// A transposed input goes through shared memory if both sides of a square have this many elements.
    pub least_transposed_length: u64,
    /// The most shared memory for the squares.
    pub max_transposed_bytes: u64,
}

/// What the parts of a tile's work cost.
#[derive(Clone, Copy)]
pub struct TileCosts {
    /// What a multiprocessor's threads execute in the time that it is sent a byte.
    pub instructions_per_byte: u64,
    /// The instructions for each thread of each tile.
    pub per_thread: u64,
    /// Those for each stretch of memory.
    pub per_stretch: u64,
    /// Those for each element, and for each joining of partial results, if the accumulator is one number.
    pub light: (u64, u64),
    /// The same for any other.
    pub heavy: (u64, u64),
    /// The bytes that are wasted at the ends of a stretch.
    pub stretch_bytes: u64,
    /// What a multiprocessor's tiles must come to, to keep memory busy.
    pub bytes_in_flight: u64,
    /// The threads that keep a multiprocessor busy.
    pub busy_threads: u64,
    /// What could be read in the time of a launch that merges.
    pub second_launch_bytes: u64,
}
