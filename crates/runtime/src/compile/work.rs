//! The kernel argument that says how a strategy deals rows out to threads. `work.cuh` explains the fields.

use super::arguments::{Divisor, SmallDivisor};
use super::groups::push_group_work;
use super::scan::push_scan_work;
use crate::driver::Parameters;
use crate::kernel_struct;
use crate::limits::MAX_INPUTS;
use crate::plan::{MAX_TILED_INPUTS, PIECE_BYTES, QUEUE_COUNTS_BYTES, Step, TILE_RANK, TiledWork, Work};

kernel_struct! {
    struct ShortRowsWork {
        prefetch_distance: u64,
    }

    struct LanesWork {
        lanes: u64,
        shares: u64,
        share_length: u64,
    }

    struct BlocksWork {
        block_length: u64,
        mailbox: u64,
    }

    struct LargeWork {
        shares: u64,
        slots_each: u64,
        slots: u64,
        arrivals: u64,
    }

    struct SegmentsWork {
        piece_length: u64,
        segment_weight: u64,
        per_warp: u64,
        queue_capacity: u64,
        queue: u64,
        counts: u64,
    }

    struct MapWork {
        tile_length: Divisor,
        lines: Divisor,
        line_length: u64,
        per_line: Divisor,
        period_runs: u64,
        rows: u32,
        lanes: u32,
        warp_span: u64,
        prefetch_distance: u64,
        prefetching_blocks: u64,
        images: [u32; MAX_INPUTS],
    }

    #[derive(Default)]
    struct TileImage {
        strides: [i64; 2 * TILE_RANK],
        pitches: [i32; 2 * TILE_RANK],
        origin: u32,
        outer_axes: u32,
        stretches: u32,
        offsets: u32,
        team: SmallDivisor,
    }

    struct TilesWork {
        share_length: u64,
        share_stride: i64,
        first_output: i64,
        line_stride: Divisor,
        period: Divisor,
        cut_size: Divisor,
        output_strides: [i32; TILE_RANK],
        extents: [SmallDivisor; 2 * TILE_RANK],
        last_extents: [u32; TILE_RANK],
        rows: SmallDivisor,
        small_period: SmallDivisor,
        cut_axis: u32,
        kept_rank: u32,
        length: u32,
        lanes: u32,
        chunk: u32,
        second_image: u32,
        line_axis: u64,
        images: [TileImage; MAX_TILED_INPUTS],
    }
}

/// C++ that checks the layouts of these.
pub fn assertions() -> String {
    let structs = [
        ShortRowsWork::assertions,
        LanesWork::assertions,
        BlocksWork::assertions,
        LargeWork::assertions,
        SegmentsWork::assertions,
        MapWork::assertions,
        TileImage::assertions,
        TilesWork::assertions,
    ];
    let queue = format!(
        "static_assert(sizeof(QueuedPiece) == {PIECE_BYTES} && sizeof(QueueCounts) == {QUEUE_COUNTS_BYTES});\n"
    );
    structs.map(|assertions| assertions()).concat() + &queue
}

/// Adds a step's as the next parameter. The other two are addresses of scratch memory.
pub fn push_work(parameters: &mut Parameters, step: &Step, mailbox: u64, workspace: u64) {
    match step.work {
        Work::ShortRows { prefetch_distance } => parameters.push(&ShortRowsWork { prefetch_distance }),
        Work::Lanes { lanes, shares, share_length } => {
            parameters.push(&LanesWork { lanes, shares, share_length })
        }
        Work::Blocks { block_length } => parameters.push(&BlocksWork { block_length, mailbox }),
        Work::Tiles(ref work) => parameters.push(&TilesWork::of(work)),
        Work::Map(ref work) => parameters.push(&MapWork {
            tile_length: Divisor::new(work.tiles.length),
            lines: Divisor::new(work.tiles.lines),
            line_length: work.tiles.line_length,
            per_line: Divisor::new(work.tiles.per_line),
            period_runs: work.tiles.period_runs,
            rows: work.tiles.rows as u32,
            lanes: work.tiles.lanes as u32,
            warp_span: work.tiles.warp_span,
            prefetch_distance: work.tiles.prefetch_distance,
            prefetching_blocks: work.tiles.prefetching_blocks,
            images: work.tiles.images,
        }),
        Work::Scan(ref work) => push_scan_work(parameters, work, mailbox, workspace),
        Work::Groups(work) => push_group_work(parameters, (work, &step.shape), mailbox, workspace),
        Work::Large { shares, slots_each } => {
            parameters.push(&LargeWork { shares, slots_each, slots: workspace, arrivals: mailbox })
        }
        Work::Segments { piece_length, segment_weight, per_warp, queue_capacity } => {
            parameters.push(&SegmentsWork {
                piece_length,
                segment_weight,
                per_warp,
                queue_capacity,
                queue: workspace,
                counts: mailbox,
            })
        }
    };
}

impl TilesWork {
    fn of(work: &TiledWork) -> Self {
        let tile = &work.tile;
        let mut images = [TileImage::default(); MAX_TILED_INPUTS];
        for (position, (target, image)) in (0..).zip(images.iter_mut().zip(&tile.images)) {
            *target = TileImage {
                strides: image.strides,
                pitches: image.pitches,
                origin: image.origin as u32,
                outer_axes: image.outer_axes,
                stretches: image.stretches as u32,
                offsets: (tile.lists + position * tile.list_bytes) as u32,
                team: SmallDivisor::new(image.team(tile.threads)),
            };
        }
        Self {
            share_length: work.share_length,
            share_stride: work.results as i64,
            first_output: work.first_output,
            line_stride: Divisor::new(work.line_stride),
            period: Divisor::new(tile.period),
            cut_size: Divisor::new(work.cut_size),
            output_strides: work.output_strides,
            extents: tile.extents.map(SmallDivisor::new),
            last_extents: work.last_extents.map(|extent| extent as u32),
            rows: SmallDivisor::new(tile.rows),
            small_period: SmallDivisor::new(tile.period),
            cut_axis: tile.cut_axis as u32,
            kept_rank: work.kept_rank as u32,
            length: tile.length as u32,
            lanes: tile.lanes as u32,
            chunk: tile.chunk as u32,
            second_image: tile.second_image as u32,
            line_axis: tile.line_axis.unwrap_or(TILE_RANK) as u64,
            images,
        }
    }
}
