// What every scan is made of. The pairwise tree over the first n parts of a row has one subtree for each set
// bit of n, and joins them from the smallest. So a scan builds each subtree once, and all prefixes share
// them.
#pragma once

#include "redop/block.cuh"

namespace redop {

// Replaces each part with the largest subtree that ends there. `number_of(at)` is its place in its row, whose
// parts are `stride` apart and at most `longest`. The whole block makes the call, after a barrier.
template <class Shape, class Op, class NumberOf>
void join_subtrees(const Op& op, typename Op::Acc* parts, u32 count, u32 stride, u32 longest,
                   NumberOf number_of) {
#pragma unroll 1
  for (u32 distance = 1; 2 * distance <= longest; distance *= 2) {
#pragma unroll 1
    for (u32 at = Shape::rank(); at < count; at += Shape::threads()) {
      if ((number_of(at) + 1 & 2 * distance - 1) == 0)
        parts[at] = op.combine(parts[at - distance * stride], parts[at]);
    }
    platform::sync_block();
  }
}

// The subtrees that come before one part, nearest first: those that `join_subtrees` left in its row, and then
// a list of any from further back.
template <class Acc>
struct Earlier {
  const Acc* part;
  u32 number;  // Of that part in its row.
  u32 stride;  // In the row, and in the list.
  const Acc* list = nullptr;
  u32 listed = 0;

  // It is one loop, so that `visit` is compiled once.
  template <class Visit>
  void for_each(Visit visit) const {
#pragma unroll 1
    for (u32 left = number, next = 0; left != 0 || next < listed; left &= left - 1) {
      const Acc subtree = *(left != 0 ? part - (number - left + 1) * stride : list + next++ * stride);
      visit(subtree);
    }
  }

  // Their tree, or the identity if there are none.
  template <class Op>
  Acc joined(const Op& op) const {
    Acc acc = op.identity();
    bool is_first = true;
    for_each([&](const Acc& subtree) {
      acc = is_first ? subtree : op.combine(subtree, acc);
      is_first = false;
    });
    return acc;
  }
};

}  // namespace redop
