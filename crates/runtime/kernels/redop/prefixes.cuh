// Scans across the lanes of a warp and the threads of a block, for users' own kernels. Each result has the
// bits of the pairwise tree over its prefix. Every lane in `mask`, or every thread, must make the call.
#pragma once

#include "redop/subtrees.cuh"

namespace redop {

// Each lane gets the partial result of its team's lanes up to and including itself.
template <u32 lanes = warp_size, u32 stride = 1, class Op>
typename Op::Acc warp_scan(const Op& op, typename Op::Acc acc, u32 mask = whole_warp) {
  static_assert(lanes > 0 && warp_size % (lanes * stride) == 0,
                "lanes and stride are powers of two that fit a warp");
  const Team team{lanes, stride};
#pragma unroll(sizeof(acc) <= 32 ? 5 : 1)
  for (u32 distance = 1; distance < lanes; distance *= 2) {
    // The upper half of each subtree takes the result of the lower half's last lane.
    const bool is_upper = team.rank() & distance;
    const u32 source = is_upper ? (team.rank() & -distance) - 1 : team.rank();
    const auto left = shuffle(acc, team.first_lane() + source * stride, mask);
    if (is_upper) acc = op.combine(left, acc);
  }
  return acc;
}

// The same without itself. Each team's first lane gets the identity.
template <u32 lanes = warp_size, u32 stride = 1, class Op>
typename Op::Acc warp_exclusive_scan(const Op& op, const typename Op::Acc& acc, u32 mask = whole_warp) {
  const bool is_first = Team{lanes, stride}.rank() == 0;
  const auto before = shuffle(warp_scan<lanes, stride>(op, acc, mask), lane_id() - !is_first * stride, mask);
  return is_first ? op.identity() : before;
}

template <class Shape, bool is_exclusive, class Op>
typename Op::Acc scan_across_warps(const Op& op, typename Op::Acc acc) {
  __shared__ typename Op::Acc of_warp[ceil_div(Shape::max_threads, warp_size)];
  const u32 lane = Shape::rank() % warp_size, warp = Shape::rank() / warp_size;
  const u32 whole_warps = Shape::threads() / warp_size;
  acc = warp_scan(op, acc, Shape::mask());
  if (lane == warp_size - 1) of_warp[warp] = acc;
  if constexpr (is_exclusive) acc = shuffle(acc, lane - (lane > 0), Shape::mask());
  platform::sync_block();
  join_subtrees<Shape>(op, of_warp, whole_warps, 1, whole_warps, [](u32 at) { return at; });
  bool is_empty = is_exclusive && lane == 0;
  Earlier<typename Op::Acc>{of_warp + warp, warp, 1}.for_each([&](const auto& subtree) {
    acc = is_empty ? subtree : op.combine(subtree, acc);
    is_empty = false;
  });
  // The next call may overwrite the subtrees.
  platform::sync_block();
  return is_empty ? op.identity() : acc;
}

// Each thread gets the partial result of the block's threads up to and including itself.
template <class Shape, class Op>
typename Op::Acc block_scan(const Op& op, const typename Op::Acc& acc) {
  return scan_across_warps<Shape, false>(op, acc);
}

// The same without itself. Thread 0 gets the identity.
template <class Shape, class Op>
typename Op::Acc block_exclusive_scan(const Op& op, const typename Op::Acc& acc) {
  return scan_across_warps<Shape, true>(op, acc);
}

}  // namespace redop
