// One pass of a radix sort: puts elements in the order of a digit, and keeps those with one digit in theirs.
// A block has a thread for each digit.
#pragma once

#include "redop/elements.cuh"
#include "redop/grid.cuh"
#include "redop/group_work.cuh"
#include "redop/prefixes.cuh"
#include "redop/store.cuh"

namespace redop {

template <class Config, class Op>
struct Partition {
  using In = typename Op::In;
  static constexpr u32 digit_bits = 8, digits = 1 << digit_bits, warps = digits / warp_size;
  static constexpr u32 each = Config::elements_each, tile = digits * each;
  using Shape = Block<digits>;
  static_assert(Config::max_threads == digits);

  struct Shared {
    u32 counts[warps][digits];
    u64 shifts[digits];  // From a place in the sorted tile to the element's place in the output.
    In sorted[tile];
  };
  static_assert(sizeof(Shared) == Config::shared_bytes);

  const Op& op;
  const ProblemOf<Config>& problem;
  const PartitionWork& work;
  const Row<Config, In> row = Row<Config, In>::first(problem);

  void count_share() const {
    // In this launch the block's memory has only counts, for each tile and digit.
    u32* const counts = reinterpret_cast<u32*>(dynamic_shared());
    const u32 tiles = 1 << work.tiles_log2;
    const u64 first_tile = u64(blockIdx.x) * tiles, begin = first_tile * tile;
    for (u32 number = 0; number < tiles; ++number) counts[number * digits + threadIdx.x] = 0;
    platform::sync_block();
    const auto count = [&](const In& item, u64 index, bool exists) {
      if (exists)
        platform::atomic_add(counts + u32(index - begin) / tile * digits + function_of(op, item), 1u);
    };
    for_each_element<Config>(row, begin, rs::min(begin + tiles * tile, problem.length), warp(), warps, count);
    platform::sync_block();
    u32 sum = 0;
    for (u32 number = 0; number < tiles; ++number) {
      work.in_share[(first_tile + number) * digits + threadIdx.x] = sum;
      sum += counts[number * digits + threadIdx.x];
    }
    counts_of(threadIdx.x)[blockIdx.x] = sum;
  }

  // A block for each digit replaces each share's count with the sum of those before it.
  void add_up_digit() const {
    u64* const counts = counts_of(blockIdx.x);
    const u32 shares = u32(work.shares), part = ceil_div(shares, digits);
    const u32 first = threadIdx.x * part, last = rs::min(first + part, shares);
    u64 sum = 0;
    for (u32 share = first; share < last; ++share) sum += counts[share];
    sum = block_exclusive_scan<Shape>(Adding<u64>{}, sum);
    for (u32 share = first; share < last; ++share) {
      const u64 count = counts[share];
      counts[share] = sum;
      sum += count;
    }
    if (threadIdx.x == digits - 1) work.totals[blockIdx.x] = sum;
  }

  // Neighbouring tiles move at the same time, so the short runs that they store fill whole lines of L2.
  void move_tile() const {
    const u64 first = u64(blockIdx.x) * tile;
    const u32 count = u32(rs::min(problem.length - first, u64(tile)));
    const u32 own = warp() * warp_size * each + lane_id();
    u32* const warp_counts = shared().counts[warp()];
    In items[each];
    u32 ranks[each];
#pragma unroll
    for (u32 i = 0; i < each; ++i) items[i] = row.item(first + rs::min(own + i * warp_size, count - 1));
    if (!is_alone()) {
      const u64 in_earlier_tiles = counts_of(threadIdx.x)[blockIdx.x >> work.tiles_log2] +
                                   work.in_share[u64(blockIdx.x) * digits + threadIdx.x];
      shared().shifts[threadIdx.x] =
          in_earlier_tiles + block_exclusive_scan<Shape>(Adding<u64>{}, work.totals[threadIdx.x]);
    }
    for (u32 digit = lane_id(); digit < digits; digit += warp_size) warp_counts[digit] = 0;
#pragma unroll
    for (u32 i = 0; i < each; ++i)
      ranks[i] = rank_in_warp(warp_counts, function_of(op, items[i]), own + i * warp_size < count);
    platform::sync_block();
    find_starts();
    platform::sync_block();
#pragma unroll
    for (u32 i = 0; i < each; ++i) {
      if (own + i * warp_size < count)
        shared().sorted[warp_counts[function_of(op, items[i])] + ranks[i]] = items[i];
    }
    platform::sync_block();
#pragma unroll 4
    for (u32 at = threadIdx.x; at < count; at += digits) {
      const In item = shared().sorted[at];
      const u64 place = shared().shifts[function_of(op, item)] + at;
      if (place < work.kept) store_value<Config>(problem, place, item);
    }
  }

 private:
  static u32 warp() { return threadIdx.x / warp_size; }
  // The only tile needs no counts but its own, so no launch comes before.
  static bool is_alone() { return gridDim.x == 1; }
  static Shared& shared() { return *reinterpret_cast<Shared*>(dynamic_shared()); }
  u64* counts_of(u32 digit) const { return work.counts + digit * work.shares; }

  // The warp's elements so far that have this digit.
  static u32 rank_in_warp(u32* counts, u32 digit, bool exists) {
    const Peers peers = Peers::of<digit_bits>(digit, exists);
    platform::sync_warp();
    const u32 earlier = counts[digit];
    platform::sync_warp();
    if (peers.is_first()) counts[digit] = earlier + peers.count();
    return earlier + peers.rank();
  }

  // Replaces each warp's count of this thread's digit with where those elements start in the sorted tile.
  static void find_starts() {
    u32 total = 0;
    for (u32 other = 0; other < warps; ++other) total += shared().counts[other][threadIdx.x];
    u32 start = block_exclusive_scan<Shape>(Adding<u32>{}, total);
    shared().shifts[threadIdx.x] = is_alone() ? 0 : shared().shifts[threadIdx.x] - start;
    for (u32 other = 0; other < warps; ++other) {
      const u32 count = shared().counts[other][threadIdx.x];
      shared().counts[other][threadIdx.x] = start;
      start += count;
    }
  }
};

template <class Config, class Op>
void partition(const Op& op, const ProblemOf<Config>& problem, const PartitionWork& work) {
  const Partition<Config, Op> block{op, problem, work};
  wait_for_previous_kernel();
  if (work.launch == 0) block.count_share();
  if (work.launch == 1) block.add_up_digit();
  if (work.launch == 2) block.move_tile();
}

}  // namespace redop
