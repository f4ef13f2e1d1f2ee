//! The tables as tests use them, so that small inputs reach the paths of large ones.

use super::{GroupTuning, MapTuning, ScanTuning, TileCosts, Tuning, tables};

/// How large an input must be to reach each path.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Scale {
    /// As users get it.
    #[default]
    Full,
    /// For tests: small inputs get the kernels that are kept for large ones.
    Specialising,
    /// For tests: they also reach the paths with many blocks, shares and pieces.
    Down,
}

impl Tuning {
    pub fn of(architecture: u32, scale: Scale) -> Self {
        let table = tables::for_architecture(architecture);
        match scale {
            Scale::Full => table,
            Scale::Specialising => Self { small_input_bytes: None, untiled_input_bytes: None, ..table },
            Scale::Down => Self {
                max_multiprocessors: 4,
                waves: 2,
                small_input_bytes: None,
                untiled_input_bytes: None,
                tile_bytes: 4 << 10,
                tile_costs: TileCosts { bytes_in_flight: 0, second_launch_bytes: 0, ..table.tile_costs },
                prefetch_bytes: 4 << 10,
                bytes_for_one_block: 4 << 10,
                least_bytes_per_block: 1 << 10,
                two_pass_bytes: 64 << 10,
                ordered_waves: 4,
                column_waves: 2,
                segment_piece_bytes: 1 << 10,
                map: MapTuning {
                    max_short_position: 1 << 14,
                    large_row_bytes: 16 << 10,
                    one_block_bytes: 8 << 10,
                    part_bytes: 4 << 10,
                    least_multiprocessors_for_large_clusters: 1,
                    max_shared_bytes: 40 << 10,
                    streamed_threads: 32,
                    ..table.map
                },
                scan: ScanTuning {
                    threads: 32,
                    tile_bytes: 4608,
                    max_cleaned_words: 24,
                    least_tile: 256,
                    long_row_tiles: 40,
                    long_input_tiles: 10,
                    chunk_bytes: 64,
                    pairwise_chunk_bytes: 64,
                    window_bytes: 128,
                    max_group: 4,
                    brief_input_tiles: 3,
                    max_brief_group: 8,
                    ..table.scan
                },
                groups: GroupTuning {
                    max_elements: 4,
                    table_bytes: 16 << 10,
                    table_threads: 128,
                    least_table_threads: 64,
                    max_partitioned: 4,
                    partition_blocks: 1,
                    partition_waves: 1,
                    least_piece: 4,
                    max_piece: 8,
                    merged_pieces: 8,
                    max_short_row: 64,
                    short_row_words: 256,
                    least_candidates: 64,
                    select_threads: 512,
                    least_select_share: 1 << 10,
                    least_select_shares: 2,
                    ..table.groups
                },
                ..table
            },
        }
    }
}
