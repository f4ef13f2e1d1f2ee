// What the kernels that scan share. A block loads a tile, and adds up each chunk. It joins those totals into
// subtrees, and looks back for those of earlier tiles. Each chunk then has all that comes before it.
#pragma once

#include "redop/look_back.cuh"
#include "redop/scan_chunks.cuh"

namespace redop {

// Calls `visit(number)` for each number below `count`, across the whole grid.
template <u32 unroll = 1, class Visit>
void for_each_in_grid(u64 count, Visit visit) {
  const u64 threads = u64(gridDim.x) * blockDim.x;
  u64 number = u64(blockIdx.x) * blockDim.x + threadIdx.x;
#pragma unroll 1
  for (; number + (unroll - 1) * threads < count; number += unroll * threads) {
#pragma unroll
    for (u32 i = 0; i < unroll; ++i) visit(number + i * threads);
  }
#pragma unroll 1
  for (; unroll > 1 && number < count; number += threads) visit(number);
}

// If many tiles wait for each other, a kernel is launched once before just to do this.
inline void clear_posted(const ScanWork& work) {
  for_each_in_grid(work.posted_words, [&](u64 word) { work.posted[word] = 0; });
}

// Few tiles clear up after themselves instead. Each is counted once it has looked back, and its thread 0 is
// told how many were before it.
inline u32 count_finished(const ScanWork& work) {
  if (work.finished == nullptr || threadIdx.x != 0) return 0;
  return platform::atomic_increment(work.finished, u32(work.tiles) - 1);
}

// The last one clears what was posted. Some tile has read each word by then, so no post is still on its way.
// The whole block makes the call.
inline void clean_up_if_last(const ScanWork& work, u32 finished_before) {
  if (work.finished == nullptr || !platform::block_any(finished_before + 1 == work.tiles)) return;
  for (u32 word = threadIdx.x; word < work.posted_words; word += blockDim.x) work.posted[word] = 0;
}

// Calls `visit(ticket)` for each of this block's tiles. It has only one, unless they are in scratch memory.
template <class Config, class Visit>
void for_each_tile(const ScanWork& work, Visit visit) {
  const u64 turns = Config::in_scratch ? work.turns : 1;
#pragma unroll 1
  for (u64 turn = 0; turn < turns; ++turn) {
    const u64 ticket = work.tickets != nullptr ? draw_ticket(work) : blockIdx.x * turns + turn;
    if (!Config::in_scratch || (ticket & ~has_bad_offsets) < work.tiles) visit(ticket);
    if constexpr (Config::in_scratch) platform::sync_block();
  }
}

// A block's memory. Each chunk has a seat there for its total, and the seats of one row are `stride()` apart.
template <class Config, class Op>
struct TileScan {
  using Acc = typename Op::Acc;

  const Op& op;
  const ScanWork& work;

  template <class T>
  T* region(u32 offset) const {
    u8* const own = Config::in_scratch ? work.scratch + blockIdx.x * work.block_bytes : dynamic_shared();
    return reinterpret_cast<T*>(own + offset);
  }

  u32 stride() const { return Config::has_columns ? work.columns.value : 1; }
  SlotImage<Config> image() const { return {region<u8>(0)}; }
  Chunks<Config, Op> chunks() const { return {op, image(), i32(Config::is_reversed ? -stride() : stride())}; }
  Acc* totals() const { return region<Acc>(work.totals); }

  LookBack<Config, Op> look_back(u64 tile, u64 number, u32 columns) const {
    return {op, work, region<Acc>(work.near), region<Acc>(work.list), stride(), columns, tile, number};
  }

  // Leaves the subtrees of the whole chunks in their seats. The whole block makes the call.
  template <class ChunkAt>
  void add_up(u32 seats, ChunkAt chunk_at) const {
    u16* const numbers = region<u16>(work.numbers);
#pragma unroll 1
    for (u32 seat = threadIdx.x; seat < seats; seat += Config::max_threads) {
      const Chunk chunk = chunk_at(seat);
      numbers[seat] = chunk.count == work.chunk ? chunk.number : 0;
      if (chunk.count == work.chunk) totals()[seat] = chunks().total(chunk);
    }
    platform::sync_block();
    join_subtrees<Block<Config::max_threads>>(op, totals(), seats, stride(), work.chunks.value,
                                              [&](u32 seat) { return u32(numbers[seat]); });
  }

  // What comes before chunk `number` of its row, which has that seat. `listed` is from the look-back.
  Earlier<Acc> before(u32 seat, u32 number, u32 column, u32 listed) const {
    return {totals() + seat, number, stride(), region<Acc>(work.list) + column, listed};
  }
};

}  // namespace redop
