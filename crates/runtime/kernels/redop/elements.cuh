// For kernels that look at elements one by one, and not a row at a time.
#pragma once

#include "redop/row.cuh"
#include "redop/warp.cuh"

namespace redop {

// Calls `visit(item, index, exists)` for the elements from `begin` to `end`, with the whole warp together.
// `warps` take turns, and this is number `warp`. If packs have one element, they come in order.
template <class Config, class Row, class Visit>
void for_each_element(const Row& row, u64 begin, u64 end, u64 warp, u64 warps, Visit visit) {
  constexpr u32 pack = Config::pack, stride = warp_size * pack, turn = stride * Config::unroll;
  // The assembler can tell that these are the same in every lane. Otherwise it guards each vote in `visit`.
  const u64 rest = shuffle(end - rs::saturating_sub(end, begin) % turn + warp * warp_size, 0);
  begin = shuffle(begin + warp * turn, 0);
  end = shuffle(end, 0);
#pragma unroll 1
  for (; begin + turn <= end; begin += warps * turn) {
    const u64 first = begin + lane_id() * pack;
    decltype(row.template fetch<pack>(first)) packs[Config::unroll];
#pragma unroll
    for (u32 i = 0; i < Config::unroll; ++i) packs[i] = row.template fetch<pack>(first + i * stride);
    // The assembler would move each load down to its use, and leave few in flight.
    platform::sync_warp();
#pragma unroll
    for (u32 i = 0; i < Config::unroll; ++i) {
      const auto items = row.template open<pack>(packs[i]);
#pragma unroll
      for (u32 j = 0; j < pack; ++j) visit(items[j], first + (i * stride + j), true);
    }
  }
  // All the warps share what is less than a turn, since each load of it waits for the one before.
#pragma unroll 1
  for (begin = rest; begin < end; begin += warps * warp_size) {
    const u64 index = rs::min(begin + lane_id(), end - 1);
    visit(row.item(index), index, begin + lane_id() < end);
  }
}

// What the operator's function makes of an element alone: its label, its digit or its key.
template <class Op>
auto function_of(const Op& op, const typename Op::In& item) {
  return op.map(item, typename Op::Out{});
}

// The lanes of a warp that have one label.
struct Peers {
  u32 lanes;

  // The whole warp makes the call. A lane that takes no part has none.
  template <u32 bits>
  static Peers of(u32 label, bool takes_part) {
    u32 lanes = platform::warp_ballot(whole_warp, takes_part);
#pragma unroll
    for (u32 bit = 0; bit != bits; ++bit) {
      // All ones if the bit is set. With a `bool` in its place, ptxas can run out of predicates and give up.
      const u32 own = platform::hidden(i32(label << (31 - bit)) >> 31);
      lanes &= ~(platform::warp_ballot(whole_warp, own != 0) ^ own);
    }
    return {takes_part ? lanes : 0};
  }

  u32 count() const { return rs::count_ones(lanes); }
  u32 rank() const { return rs::count_ones(lanes & (1u << lane_id()) - 1); }
  bool is_first() const { return (lanes & -lanes) == 1u << lane_id(); }

  // The first gets all their partial results, combined in order. The whole warp makes the call.
  template <class Op>
  typename Op::Acc combine(const Op& op, typename Op::Acc acc) const {
    u32 later = lanes & ~1u << lane_id();
#pragma unroll 1
    for (u32 place = rank(); platform::warp_any(whole_warp, later != 0); place /= 2) {
      const auto right = shuffle(acc, rs::trailing_zeros(later) % warp_size);
      const bool is_taken = place % 2 == 1;
      if (!is_taken && later != 0) acc = op.combine(acc, right);
      const u32 taken = platform::warp_ballot(whole_warp, is_taken);
      later = is_taken ? 0 : later & ~taken;
    }
    return acc;
  }
};

// An operator for the scans of counts.
template <class Number>
struct Adding {
  using Acc = Number;

  Acc identity() const { return 0; }
  Acc combine(Acc left, Acc right) const { return left + right; }
};

}  // namespace redop
