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
  const u64 begin = blockIdx.x * work.share_length;
  const u64 end = rs::min(begin + work.share_length, problem.length);

  void count_share() const {
    // The rest of the block's memory is not there in this launch.
    u32* const counts = reinterpret_cast<u32*>(dynamic_shared());
    counts[threadIdx.x] = 0;
    platform::sync_block();
    for_each_element<Config>(row, begin, end, warp(), warps, [&](const In& item, u64, bool exists) {
      if (exists) platform::atomic_add(counts + function_of(op, item), 1u);
    });
    platform::sync_block();
    counts_of(threadIdx.x)[blockIdx.x] = counts[threadIdx.x];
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
    if (threadIdx.x == digits - 1) counts[shares] = sum;
  }

  void move_share() const {
    const u64* const counts = counts_of(threadIdx.x);
    u64 next_place = counts[blockIdx.x] + block_exclusive_scan<Shape>(Adding<u64>{}, counts[work.shares]);
#pragma unroll 1
    for (u64 first = begin; first < end; first += tile)
      move_tile(first, u32(rs::min(end - first, u64(tile))), next_place);
  }

 private:
  static u32 warp() { return threadIdx.x / warp_size; }
  static Shared& shared() { return *reinterpret_cast<Shared*>(dynamic_shared()); }
  u64* counts_of(u32 digit) const { return work.counts + digit * (work.shares + 1); }

  // `next_place` is for the next element that has this thread's digit.
  void move_tile(u64 first, u32 count, u64& next_place) const {
    const u32 own = warp() * warp_size * each + lane_id();
    u32* const warp_counts = shared().counts[warp()];
    In items[each];
    u32 ranks[each];
#pragma unroll
    for (u32 i = 0; i < each; ++i) items[i] = row.item(first + rs::min(own + i * warp_size, count - 1));
    for (u32 digit = lane_id(); digit < digits; digit += warp_size) warp_counts[digit] = 0;
#pragma unroll
    for (u32 i = 0; i < each; ++i)
      ranks[i] = rank_in_warp(warp_counts, function_of(op, items[i]), own + i * warp_size < count);
    platform::sync_block();
    find_starts(next_place);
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
      store_value<Config>(problem, shared().shifts[function_of(op, item)] + at, item);
    }
  }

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
  static void find_starts(u64& next_place) {
    u32 total = 0;
    for (u32 other = 0; other < warps; ++other) total += shared().counts[other][threadIdx.x];
    u32 start = block_exclusive_scan<Shape>(Adding<u32>{}, total);
    shared().shifts[threadIdx.x] = next_place - start;
    next_place += total;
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
  if (work.launch == 2) block.move_share();
}

}  // namespace redop
