// How the kernels that group and select deal their elements out: the part of a plan that is a kernel
// argument.
#pragma once

#include "redop/problem.cuh"

namespace redop {

// Who has a table of the groups' partial results.
enum class Sharing {
  Thread,  // Each thread, so that nothing collides.
  Warp,    // Each warp. Lanes with one label combine their elements first.
  Block,   // The block, which changes a slot by compare-and-swap.
  Counts,  // Nobody, since the operator only counts.
};

struct LabelsWork {
  u64 groups;
};

struct TablesWork {
  u32 groups;
  u32 only_merges;  // Whether this is the second launch.
  u64 shares;       // Of each row. Each gets a block.
  u64 warp_span;    // The consecutive elements of each warp, if their order matters.
  u8* partials;     // For each share, row and group.
  u32* counts;      // The same.
};

struct PartitionWork {
  u64 launch;      // 0 counts, 1 adds up the counts, and 2 moves the elements.
  u64 shares;      // Each gets a block that counts.
  u64 tiles_log2;  // In a share. Each gets a block that moves it.
  u64 kept;        // The elements that the output has room for.
  u64* totals;     // For each digit.
  u64* counts;     // For each digit, one for each share.
  u32* in_share;   // For each tile and digit, the count in the share's earlier tiles.
};

// The results of segments along an axis are blocks of `inner`, one for each segment in turn.
struct SegmentPlaces {
  u64 segments;
  Divisor rows;  // Across the cut axis. Neighbouring columns that are read as one count once.
  Divisor inner;
  i64 first_output;
};

struct AlongWork {
  SegmentPlaces places;
  u32 only_prepares;  // Whether this is the launch before the first.
  u32 lanes;          // In a team.
  u32 tile_log2;      // The elements in a piece of the first launch.
  u32 part_log2;      // Those that each of this launch's inputs stands for.
  u32 piece_log2;     // Those in one of its pieces.
  u32 checkers;       // The blocks that check the offsets, in eights.
  u8* verdicts;       // For each of those, whether it found a bad one.
  u64* owners;        // For each tile, the last segment that starts no later.
  const u8* parts;    // The partial results of the launch before.
  u8* partials;       // Those of this one.
};

struct LargeAlongWork {
  SegmentPlaces places;
  u64 shares;  // This and the rest are as in `LargeWork`.
  u64 slots_each;
  u8* slots;
  u32* arrivals;
};

// An element's word has its key and, for `top_k`, then its position counted from the end of its row.
struct SelectWork {
  u32 results;  // Of each row.
  u32 word_bits;
  u32 index_bits;
  u32 capacity;    // The words of one row that are sorted together.
  u32 rows_each;   // The short rows of a block.
  u32 shares;      // Of a long row. Each gets a block.
  u32 digit_bits;  // What each pass over a long row decides.
  u32 counters;    // Those of all its targets.
  u32 passes;
  u32 first_pass;  // This launch makes those from here to the next. The one after the last collects.
  u32 end_pass;
  u32*
      mailbox;  // For each row that is shared: its counters, its blocks' arrivals and its candidates' number.
  u8* searches;    // For each such row.
  u8* candidates;  // The same.
};

}  // namespace redop
