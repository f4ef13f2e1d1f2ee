//! Every number that the planner was tuned by, in a table for each kind of GPU.

use super::{GroupTuning, MapTuning, ScanTuning, TileCosts, Tuning};

pub fn for_architecture(architecture: u32) -> Tuning {
    match architecture {
        ..90 => BEFORE_HOPPER,
        90..120 => HOPPER,
        120.. => GEFORCE_BLACKWELL,
    }
}

/// For sm_90 to sm_110. It was measured on an H100.
const HOPPER: Tuning = Tuning {
    starts_early: true,
    prefetching_blocks: 2,
    late_start_bytes: 128 << 20,
    max_multiprocessors: 1 << 16,
    resident_threads: 1024,
    max_resident_threads: 2048,
    multiprocessor_shared_bytes: 228 << 10,
    max_resident_blocks: 8,
    threads: 256,
    max_threads: 512,
    waves: 8,
    idle_one_in: 10,
    small_input_bytes: Some(2 << 20),

    medium_acc_bytes: 32,
    bulky_acc_bytes: 64,
    least_bulky_bytes_per_thread: 256,

    large_value_bytes: 256,
    large_segment_value_bytes: 512,
    large_threads: 64,
    large_resident_threads: 128,
    large_scratch_bytes: 64 << 20,
    least_large_share: 4,
    values_in_a_frame: 3,

    light_pack_bytes: 16,
    heavy_pack_bytes: 64,
    ordered_pack_bytes: 96,
    max_pack_bytes: 256,
    lifted_pack_bytes: 1024,
    max_wide_pack: 32,
    max_strided_pack: 4,
    light_bytes_in_flight: 128,
    heavy_bytes_in_flight: 64,
    max_unroll: 8,
    max_strided_unroll: 4,

    max_fixed_length: 4,
    max_short_rows: 4,
    prefetch_bytes: 1 << 20,

    bytes_per_thread: 512,
    medium_bytes_per_thread: 256,
    max_medium_team: 128,
    least_bytes_per_thread: 32,
    least_lanes: 8,

    bytes_for_one_block: 64 << 10,
    least_bytes_per_block: 8 << 10,
    tiles_per_block: 4,
    two_pass_bytes: 64 << 20,
    ordered_waves: 32,
    least_row_turns: 2,

    max_narrow_columns: 4,
    short_column_length: 64,
    column_bytes: 4,
    column_tile_bytes: 64,
    column_acc_bytes: 128,
    column_waves: 4,
    least_column_turns: 4,

    untiled_input_bytes: Some(8 << 20),
    least_shifted_run_bytes: 256,
    least_direct_width_bytes: 32,
    tile_bytes: 40 << 10,
    max_tile_shared_bytes: 47 << 10,
    max_tile_pack: 16,
    resident_tile_threads: 1280,
    short_tile_waves: 4,
    tile_costs: TileCosts {
        instructions_per_byte: 10,
        per_thread: 150,
        per_stretch: 150,
        light: (4, 12),
        heavy: (8, 40),
        stretch_bytes: 48,
        bytes_in_flight: 96 << 10,
        busy_threads: 640,
        second_launch_bytes: 8 << 20,
    },

    few_segment_waves: 4,
    segment_threads: 128,
    segment_piece_bytes: 32 << 10,
    segment_weight_bytes: 32,
    max_segment_pieces: 1 << 14,
    piece_waves: 2,

    map: MapTuning {
        max_short_position: i32::MAX as u64,

        staged_bytes_per_thread: 128,
        least_bytes_per_thread: 32,
        large_row_bytes_per_thread: 256,
        large_row_bytes: 24 << 10,
        prefetch_bytes: 4 << 20,
        staged_unroll: 2,
        large_row_unroll: 4,
        short_row_threads: 64,
        max_threads: 512,
        max_large_row_threads: 384,
        long_odd_row_bytes: 1536,
        least_run_bytes: 128,
        one_block_bytes: 104 << 10,
        part_bytes: 64 << 10,
        max_cluster: 16,
        least_multiprocessors_for_large_clusters: 128,
        max_shared_bytes: 108 << 10,

        streamed_threads: 256,
        streamed_bytes_per_thread: 128,
        max_unroll: 4,
        shared_pack_bytes: 64,
        down_bytes_per_thread: 64,
        max_down_unroll: 8,
        least_transposed_length: 16,
        max_transposed_bytes: 40 << 10,
    },

    scan: ScanTuning {
        threads: 128,
        resident_blocks: 6,
        preparing_blocks: 6,
        max_cleaned_words: 256,
        tile_bytes: 36 << 10,
        max_tile: 1 << 15,
        least_tile: 2048,
        long_row_tiles: 64,
        long_input_tiles: 24,
        chunk_bytes: 256,
        max_chunk: 128,
        least_chunk: 2,
        pairwise_chunk_bytes: 128,
        max_pairwise_chunk: 32,
        pack_bytes: 64,
        max_pack: 8,
        bytes_in_flight: 128,
        max_unroll: 16,
        window_bytes: 256,
        least_window_bytes: 128,
        window_acc_bytes: 512,
        least_transposed_columns: 16,
        near_bytes: 1024,
        max_group: 32,
        brief_input_tiles: 16,
        max_brief_group: 256,
        values_in_a_frame: 9,
    },

    groups: GroupTuning {
        bytes_in_flight: 128 << 10,
        max_elements: 16,

        table_bytes: 224 << 10,
        table_threads: 1024,
        least_table_threads: 128,
        light_slot_bytes: 8,
        least_wide_columns: 8,
        max_table_rows: 1 << 16,

        partition_bytes_per_thread: 192,
        max_partitioned: 24,
        partition_blocks: 2,
        partition_waves: 4,
        max_share_tiles: 32,

        least_piece: 16,
        max_piece: 256,
        merged_pieces: 64,
        gathered_bytes: 128,
        max_gathered: 8,
        least_gathered: 4,
        lifted_bytes: 128,

        max_short_row: 256,
        short_row_words: 2048,
        select_bytes: 32 << 10,
        max_digit_bits: 12,
        least_candidates: 1024,
        select_threads: 1024,
        least_select_share: 16 << 10,
        least_select_shares: 6,
    },
};

/// For sm_75 to sm_89. None of those has been measured, so it differs only in what they lack.
const BEFORE_HOPPER: Tuning = Tuning {
    starts_early: false,
    multiprocessor_shared_bytes: 100 << 10,
    map: MapTuning { max_cluster: 1, max_shared_bytes: 44 << 10, ..HOPPER.map },
    scan: ScanTuning { tile_bytes: 18 << 10, resident_blocks: 4, ..HOPPER.scan },
    groups: GroupTuning {
        table_bytes: 48 << 10,
        table_threads: 512,
        partition_bytes_per_thread: 96,
        partition_blocks: 3,
        ..HOPPER.groups
    },
    ..HOPPER
};

/// For sm_120 and later, which have less shared memory and only portable clusters. None has been measured.
const GEFORCE_BLACKWELL: Tuning = Tuning {
    multiprocessor_shared_bytes: 100 << 10,
    map: MapTuning {
        one_block_bytes: 40 << 10,
        part_bytes: 30 << 10,
        max_cluster: 8,
        max_shared_bytes: 44 << 10,
        ..HOPPER.map
    },
    scan: BEFORE_HOPPER.scan,
    groups: GroupTuning { table_bytes: 96 << 10, table_threads: 1024, ..BEFORE_HOPPER.groups },
    ..HOPPER
};
