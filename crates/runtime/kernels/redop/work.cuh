// How each strategy deals rows out to threads: the part of a plan that is a kernel argument.
#pragma once

#include "redop/problem.cuh"

namespace redop {

struct ShortRowsWork {
  u64 prefetch_distance;  // In rows.
};

struct LanesWork {
  u64 lanes;         // In a team: a power of two, up to a warp.
  u64 shares;        // Of each row. Each gets a team.
  u64 share_length;  // In elements.
};

struct BlocksWork {
  u64 block_length;  // A power of two. A row gets a block for each so many elements, if the grid has them.
  u64* mailbox;      // Where the blocks of a row meet.
};

constexpr u32 max_inputs = 12;

// A block that maps has a tile, within one line of the walk.
struct MapWork {
  Divisor tile_length;  // In elements. For `just_map_down`: the packs in `period_runs` runs.
  Divisor lines;        // In the walk. For `just_map_transposed`: the tiles that lie across them all.
  u64 line_length;
  Divisor per_line;        // The tiles along each.
  u64 period_runs;         // From each of a thread's packs to the next, for `just_map_down`.
  u32 rows;                // In a tile of whole rows.
  u32 lanes;               // In the team that reduces one of those.
  u64 warp_span;           // What each warp reduces of a longer row.
  u64 prefetch_distance;   // In elements, to the tile that such a block brings into L2. 0 is none.
  u64 prefetching_blocks;  // The first so many bring their own tiles there before they wait for anything.
  u32 images[max_inputs];  // Where each staged input's first whole pack is in shared memory.
};

// A tile is a box of up to this many reduced axes, and as many kept ones. They are a problem's first of each.
constexpr u32 tile_rank = 4;
constexpr u32 max_tiled_inputs = 4;

// Where one input's part of a tile is in shared memory. Its axes are the reduced ones and then the kept ones.
struct TileImage {
  i64 strides[2 * tile_rank];  // In global memory.
  i32 pitches[2 *
              tile_rank];  // In shared memory. Each equals its stride modulo 16, so words are copied whole.
  u32 origin;              // Where the first element would be, if it were aligned to a line.
  u32 outer_axes;          // A bit for each axis that leads from one stretch of memory to another.
  u32 stretches;           // In a whole tile.
  u32 offsets;             // Where the list for `Spacing::Listed` is.
  SmallDivisor team;       // The threads that copy one stretch.
};

struct TilesWork {
  u64 share_length;                     // In elements. Each share of a tile's rows gets a block.
  i64 share_stride;                     // From one share's partial result to the next share's.
  i64 first_output;                     // With the next, finds which line of its row a partial result is for.
  Divisor line_stride;                  // Lines are consecutive parts of a row that are reduced side by side.
  Divisor period;                       // The elements along the reduced axes that a tile has the whole of.
  Divisor cut_size;                     // The length of the next, which tiles cut up.
  i32 output_strides[tile_rank];        // Of the kept axes.
  SmallDivisor extents[2 * tile_rank];  // Of a whole tile.
  u32 last_extents[tile_rank];          // Of the last tile along each kept axis.
  SmallDivisor rows;                    // In a whole tile.
  SmallDivisor small_period;
  u32 cut_axis;
  u32 kept_rank;     // The kept axes along which a tile has more than one row.
  u32 length;        // The most elements of a row in one tile.
  u32 lanes;         // The threads that share those.
  u32 chunk;         // The consecutive elements that each of them takes.
  u32 second_image;  // The bytes from each image to the one for what follows the end of the cut axis.
  u64 line_axis;     // For `reduce_line_tiles`, the kept axis from line to line. Otherwise it is no axis.
  TileImage images[max_tiled_inputs];
};

struct LargeWork {
  u64 shares;      // Of each row. Each gets a thread.
  u64 slots_each;  // The partial results that each thread has room for.
  u8* slots;
  u32* arrivals;  // For each thread, whether one of two that meet there has arrived.
};

// Part of a long segment, waiting for a warp.
struct QueuedPiece {
  u64 segment;
  u32 first;     // Where the segment's first piece is in the queue.
  u32 finished;  // In that first piece: how many of the segment's pieces are done.
};

// Zero before a call, and after it.
struct QueueCounts {
  u64 pieces;
  u64 finished_blocks;
};

struct SegmentsWork {
  u64 piece_length;    // A power of two: the most elements that one warp reduces alone.
  u64 segment_weight;  // The elements that cost as much as one more segment does.
  u64 per_warp;        // The work of each warp, counted in elements.
  u64 queue_capacity;  // In pieces.
  QueuedPiece* queue;  // It is followed by a partial result for each piece.
  QueueCounts* counts;
};

// Where a tile of a scan of segments begins.
struct TileStart {
  u64 position;
  u64 index;   // Of the element there, in its segment.
  u64 offset;  // The number of the first offset that is no earlier.
};

struct ScanWork {
  u64 tiles;
  u64 turns;               // The tiles that each block takes.
  u64 slabs;               // In the walk. Each has a line for every place in a row.
  u64 inner;               // The columns of a line.
  Divisor windows;         // The tiles across a slab.
  Divisor per_row;         // The tiles along it.
  SmallDivisor length;     // The lines of one slab in a whole tile.
  SmallDivisor columns;    // Its columns.
  SmallDivisor chunks;     // The chunks along it.
  u32 slabs_each;          // Its slabs.
  u32 chunk;               // The elements of a whole chunk.
  u32 group;               // A power of two: the tiles in a group of the look-back.
  u32 only_prepares;       // Whether this is the launch before the scan.
  u32 prefetching_blocks;  // The first so many bring a tile into L2 before they wait for anything.
  // Where each of these is in a block's memory, after the image.
  u32 totals, numbers, near, list, heads, summary;
  u64 block_bytes;
  u64* tickets;   // Zero before a call, and after it. Null if no tile waits for another.
  u64* posted;    // What tiles tell later ones.
  u32* finished;  // The tiles that have looked back, if no launch prepares. Then `posted` is left zero, too.
  u64 posted_words;
  TileStart* starts;
  u8* scratch;  // The blocks' memory, if it is not shared memory.
};

}  // namespace redop
