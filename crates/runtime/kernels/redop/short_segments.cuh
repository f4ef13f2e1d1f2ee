// The kernel for many segments of any lengths. Each warp has the segments that start in its part of the
// input, and takes them in batches, one segment to a lane. It queues those that are longer than a piece, and
// reduces the others, shortest first, with teams that suit their lengths.
#pragma once

#include "redop/grid.cuh"
#include "redop/piece_queue.cuh"
#include "redop/segments.cuh"
#include "redop/span.cuh"
#include "redop/store.cuh"

namespace redop {

// The position of set bit number `n`, counting from 0.
inline u32 nth_set_bit(u32 bits, u32 n) {
  u32 position = 0;
#pragma unroll
  for (u32 step = 16; step > 0; step /= 2) {
    if (rs::count_ones(bits & ((1u << (position + step)) - 1)) <= n) position += step;
  }
  return position;
}

// One lane's part of a batch. The whole warp calls each function together.
template <class Config, class Op>
struct Batch {
  // Segments are taken in classes, each up to this many times as long as the one before.
  static constexpr u32 growth = 4;
  // The most packs that a lane takes of one segment, unless it has the whole warp.
  static constexpr u32 most_packs = 4;

  const Segments<Config, Op>& segments;
  u64 first;        // The number of lane 0's segment.
  Segment own;      // This lane's.
  bool is_pending;  // Whether it still needs its result.

  void queue_long_segments(const SegmentsWork& work) {
    u32 owners = platform::warp_ballot(whole_warp, own.length() > work.piece_length);
    for (; owners != 0; owners &= owners - 1) {
      const u32 owner = rs::trailing_zeros(owners);
      const bool is_queued = enqueue(work, first + owner, shuffle(own.length(), owner));
      if (lane_id() == owner) {
        // One that found no room is given the result for no elements.
        is_pending = !is_queued;
        own = {};
      }
    }
  }

  void reduce_pending() {
#pragma unroll 1
    for (u32 packs = 2; platform::warp_any(whole_warp, is_pending); packs *= growth) {
      const u32 longest = packs >= warp_size * most_packs ? ~0u : packs * Config::pack;
      const u32 owners = platform::warp_ballot(whole_warp, is_pending && u32(own.length()) <= longest);
      if (owners == 0) continue;
      is_pending &= (owners >> lane_id() & 1) == 0;
      // Small teams share the cost of segments' ends, but there must be segments enough for them all.
      const u32 to_use_all = warp_size >> rs::ilog2(2 * rs::count_ones(owners) - 1);
      reduce_in_teams(owners, rs::min(rs::clamp(to_use_all, packs / most_packs, packs / 2), warp_size));
    }
  }

 private:
  typename Op::Acc reduce(const Row<Config, typename Op::In>& row, u64 length, u32 lanes) const {
    if constexpr (Config::grouping == Grouping::InOrder) {
      return reduce_span_in_parts<Config::pack, most_packs>(segments.op, row, length, lanes);
    } else {
      return reduce_span<Config>(segments.op, row, 0, length, lanes);
    }
  }

  // Teams of `lanes` take the segments of the lanes in `owners` in turn. A team of one takes its own.
  void reduce_in_teams(u32 owners, u32 lanes) const {
    const u32 lane = lane_id();
    const u32 team = lane >> rs::ilog2(lanes);
    const u32 teams = warp_size >> rs::ilog2(lanes);
    const u32 count = rs::count_ones(owners);
#pragma unroll 1
    for (u32 done = 0; done < count; done += teams) {
      const bool has_work = lanes == 1 ? owners >> lane & 1 : done + team < count;
      const u32 owner = lanes == 1 ? lane : nth_set_bit(owners, done + team);
      const Segment segment = shuffle(own, owner);
      const u64 length = has_work ? segment.length() : 0;
      const auto acc = reduce(segments.row(first + owner, segment), length, lanes);
      if (has_work && Team{lanes}.rank() == 0) {
        store_row<Config>(segments.op, segments.problem, first + owner, acc, length);
      }
    }
  }
};

// The first segments that have at least `targets[i]` work before them, where each element and `weight` for
// each segment count as work. Each half of the warp searches for one. Bad offsets mislead it, but the warps'
// parts still reach from the first segment to the last, so each is checked.
inline Segment find_by_work(const u64* offsets, u64 count, u64 length, u64 weight, Array<u64, 2> targets) {
  constexpr u32 probes = warp_size / 2;
  const u32 half = lane_id() / probes;
  const u64 target = half == 0 ? targets[0] : targets[1];
  // The answer is from `first` to `first + width`.
  u64 first = 0;
#pragma unroll 1
  for (u64 width = count; width > 0;) {
    const u64 step = (width + probes - 1) / probes;
    const u64 probe = first + (lane_id() % probes + 1) * step - 1;
    const bool is_before = probe < count && rs::min(offsets[probe], length) + probe * weight < target;
    first += rs::count_ones(u16(platform::warp_ballot(whole_warp, is_before) >> half * probes)) * step;
    width = step - 1;
  }
  return {shuffle(first, 0), shuffle(first, probes)};
}

template <class Config, class Op>
void reduce_short_segments(const Op& op, const ProblemOf<Config>& problem, const SegmentsWork& work,
                           const u64* offsets) {
  const Segments<Config, Op> segments{op, problem, offsets};
  const u64 warp = (u64(blockIdx.x) * blockDim.x + threadIdx.x) / warp_size;
  wait_for_previous_kernel();
  const auto [begin, end] = find_by_work(offsets, segments.count(), problem.length, work.segment_weight,
                                         {warp * work.per_warp, (warp + 1) * work.per_warp});
  const auto read_own = [&, end = end](u64 first) {
    return first + lane_id() < end ? segments.read(first + lane_id()) : Segment{};
  };
  // Each batch's offsets are loaded while the one before it is reduced.
  Segment next = read_own(begin);
#pragma unroll 1
  for (u64 first = begin; first < end; first += warp_size) {
    const Segment own = segments.checked(first + lane_id(), next);
    next = read_own(first + warp_size);
    Batch<Config, Op> batch{segments, first, own, first + lane_id() < end};
    batch.queue_long_segments(work);
    batch.reduce_pending();
  }
}

}  // namespace redop
