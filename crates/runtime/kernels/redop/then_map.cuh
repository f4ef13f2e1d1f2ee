// Kernels that stage rows in shared memory, reduce them there and then map them, so memory is read once.
#pragma once

#include "redop/map.cuh"
#include "redop/span.cuh"
#include "redop/staged_rows.cuh"

namespace redop {

// Leaves a result where the map finds it. `place` is its row's number within the tile.
template <class Config, class Out>
void keep_result(u32 place, const Out& result) {
  if constexpr (constexpr Gait gait = Config::gaits[results_array<Config>]; gait.bytes > 0)
    store_piece<gait.bytes>(Copy{}, dynamic_shared() + place * gait.bytes,
                            reinterpret_cast<const u8*>(&result));
}

// The first blocks may have started while the previous kernel runs. L2 sees what that still writes, so their
// tiles can be on their way there meanwhile.
template <class Config>
void prefetch_and_wait(const MapWork& work, const Walk<Config>& walk, const WalkTile<Config>& tile) {
  if (blockIdx.x < work.prefetching_blocks) prefetch_inputs<Config>(walk, tile.begin, tile.end - tile.begin);
  wait_for_previous_kernel();
}

// A block has several whole rows, and a team of lanes reduces each.
template <class Config, class Op>
void reduce_then_map_short_rows(const Op& op, const ProblemOf<Config>& problem, const MapWork& work,
                                const Walk<Config>& walk) {
  const u64 first_row = u64(blockIdx.x) * work.rows;
  const u32 rows = u32(rs::min(problem.rows.value - first_row, u64(work.rows))), length = u32(problem.length);
  const auto tile =
      WalkTile<Config>::of(walk, blockIdx.x * work.tile_length.value, work.tile_length.value, walk.count);
  const Images<Config, true> images{work, tile, first_row};
  prefetch_and_wait(work, walk, tile);
  stage(walk, images);
  const u32 lanes_log2 = rs::ilog2(work.lanes);
#pragma unroll 1
  for (u32 first = 0; first < rows; first += Config::max_threads >> lanes_log2) {
    const u32 place = first + (threadIdx.x >> lanes_log2);
    const StagedRow<Config, typename Op::In> row{walk, {work, tile}, tile.begin + place * length};
    const auto acc = reduce_span<Config>(op, row, 0, place < rows ? length : 0, work.lanes);
    if (place < rows && Team{work.lanes}.rank() == 0) {
      const auto result = op.finish(acc, length);
      keep_result<Config>(place, result);
      store_value<Config>(problem, first_row + place, result);
    }
  }
  platform::sync_block();
  map_tile<Config>(op, walk, images, tile);
}

// Joins thread 0's `acc` of each block of a cluster, in order, in thread 0 of each. Every thread makes the
// call, and has arrived at the cluster's barrier once before.
template <class Op>
typename Op::Acc cluster_reduce(const Op& op, typename Op::Acc acc) {
  using Slot = Words<typename Op::Acc>;
  Slot* const slots = reinterpret_cast<Slot*>(dynamic_shared());
  // A block's shared memory is there only once the block has started.
  platform::wait_in_cluster();
  if (threadIdx.x < warp_size) {
    const Slot words = to_words(shuffle(acc, 0));
#pragma unroll
    for (u32 i = 0; i < sizeof(Slot) / 4; ++i) {
      if (threadIdx.x < gridDim.y) platform::store_in_cluster(&slots[blockIdx.y][i], threadIdx.x, words[i]);
    }
  }
  platform::arrive_in_cluster<true>();
  platform::wait_in_cluster();
  if (threadIdx.x < warp_size) {
    if (threadIdx.x < gridDim.y) acc = from_words<typename Op::Acc>(slots[threadIdx.x]);
    acc = team_reduce(op, acc, Team{1u << (rs::ilog2(gridDim.y - 1) + 1)}, gridDim.y);
    // The result is about to take the slots' place.
    platform::sync_warp();
  }
  return acc;
}

// A row goes to a block or a cluster, and each warp reduces a span of it. The grid is rows by blocks.
template <class Config, class Op>
void reduce_then_map_long_rows(const Op& op, const ProblemOf<Config>& problem, const MapWork& work,
                               const Walk<Config>& walk) {
  if constexpr (Config::in_clusters) platform::arrive_in_cluster<false>();
  const u32 length = u32(problem.length), first = blockIdx.y * u32(work.tile_length.value),
            span = u32(work.warp_span);
  const u64 start = u64(blockIdx.x) * length;
  const auto tile = WalkTile<Config>::of(walk, start + first, work.tile_length.value, start + length);
  const Images<Config, true> images{work, tile};
  prefetch_and_wait(work, walk, tile);
  // Shared memory is full of rows that are being computed, so by itself it keeps too few loads in flight.
  if (work.prefetch_distance > 0)
    prefetch_inputs<Config>(walk, tile.begin + work.prefetch_distance, tile.end - tile.begin);
  stage(walk, images);

  const StagedRow<Config, typename Op::In> row{walk, {work, tile}, typename Config::Index(start)};
  const u32 end = u32(tile.end - start), begin = rs::min(first + threadIdx.x / warp_size * span, end);
  auto acc = reduce_span<Config>(op, row, begin, rs::min(begin + span, end), warp_size);
  const u32 valid_warps = Config::in_clusters ? ceil_div(end - first, span) : blockDim.x / warp_size;
  if (blockDim.x > warp_size)
    acc = reduce_across_warps<BlockOfUpTo<Config::max_threads>>(op, acc, valid_warps);
  if constexpr (Config::in_clusters) acc = cluster_reduce(op, acc);
  if (threadIdx.x == 0) {
    const auto result = op.finish(acc, length);
    keep_result<Config>(0, result);
    if (blockIdx.y == 0) store_value<Config>(problem, blockIdx.x, result);
  }
  platform::sync_block();
  map_tile<Config>(op, walk, images, tile);
}

}  // namespace redop
