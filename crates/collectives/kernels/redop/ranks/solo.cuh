// The steps of a collective that involve no peer: joining subtrees that others have reduced, and copying
// ranges.
#pragma once

#include "redop/store.cuh"

namespace redop {

// The last parameter of a merge. This and the two below are also declared in `gpu/arguments.rs`.
struct MergeWork {
  const u64* team_leaves;  // Only `merge_teams` has them.
  u64 count;               // What `finish` is given.
  const void* own_share;   // A column that is not in the input, since it did not cross the network.
  u64 own_place;           // The columns before that one, which may be all.
  const u64* has_failed;   // If there is one: whether the network has failed, so that the items are junk.
};

struct CopiedRange {
  u64 from;  // In the input.
  u64 to;    // In the output.
  u64 length;
};

// The last parameter of `copy_ranges`.
struct CopyWork {
  const CopiedRange* ranges;  // One for each row of blocks.
};

template <class Op>
struct Subtree {
  typename Op::Acc acc;
  u64 leaves;  // 0 if it is empty, and otherwise a power of two that divides the leaves before it.
};

// A thread takes a row of items that stand for subtrees, and rebuilds the pairwise tree above them.
template <class Config, class Item, class Op, class SubtreeOf>
void join_subtrees(const Op& op, const ProblemOf<Config>& problem, MergeWork work, SubtreeOf subtree_of) {
  const u64 number = u64(blockIdx.x) * blockDim.x + threadIdx.x;
  if (number >= problem.rows.value) return;
  // It is the host's memory, so the load must be one that is cached.
  if (work.has_failed != nullptr && *work.has_failed != 0) return;
  const auto row = Row<Config, Item>::number(problem, number);
  const auto item = [&](u64 i) -> Item {
    if (i == work.own_place) return static_cast<const Item*>(work.own_share)[number];
    return row.item(i < work.own_place ? i : i - 1);
  };
  // As in a binary counter, there is a subtree waiting for each set bit of `seen`.
  typename Op::Acc waiting[Config::depth];
  u64 seen = 0;
#pragma unroll 1
  for (u64 i = 0; i < problem.length; ++i) {
    auto [acc, leaves] = subtree_of(i, item(i));
    if (leaves == 0) continue;
    u32 level = rs::ilog2(leaves);
    for (; seen >> level & 1; ++level) acc = op.combine(waiting[level], acc);
    waiting[level] = acc;
    seen += leaves;
  }
  auto result = seen == 0 ? op.identity() : waiting[rs::trailing_zeros(seen)];
#pragma unroll 1
  for (u64 rest = seen & (seen - 1); rest != 0; rest &= rest - 1)
    result = op.combine(waiting[rs::trailing_zeros(rest)], result);
  store_value<Config>(problem, row.output, op.finish(result, work.count));
}

// The operator is a `Merge`, whose accumulators know their counts.
template <class Config, class Op>
void merge_subtrees(const Op& op, const ProblemOf<Config>& problem, MergeWork work) {
  join_subtrees<Config, typename Op::Acc>(op, problem, work,
                                          [](u64, const auto& acc) { return Subtree<Op>{acc, acc.count}; });
}

// Each item is a team's accumulator.
template <class Config, class Op>
void merge_teams(const Op& op, const ProblemOf<Config>& problem, MergeWork work) {
  join_subtrees<Config, typename Op::Acc>(
      op, problem, work, [&](u64 team, const auto& acc) { return Subtree<Op>{acc, work.team_leaves[team]}; });
}

// The same where every team is one rank, which has sent its elements as they are.
template <class Config, class Op>
void merge_ranks(const Op& op, const ProblemOf<Config>& problem, MergeWork work) {
  join_subtrees<Config, typename Op::In>(
      op, problem, work, [&](u64 rank, const auto& x) { return Subtree<Op>{op.lift(x, rank), 1}; });
}

// A thread loads `Config::copies` items before it stores any.
template <class Config, class Op>
void copy_ranges(const Op&, const ProblemOf<Config>& problem, CopyWork work) {
  constexpr u32 copies = Config::copies;
  const auto [from, to, length] = work.ranges[blockIdx.y];
  const u64 first = u64(blockIdx.x) * blockDim.x * copies + threadIdx.x;
  const auto row = Row<Config, typename Op::In>::first(problem);
  typename Op::In items[copies];
#pragma unroll
  for (u32 i = 0; i < copies; ++i) {
    if (first + i * blockDim.x < length) items[i] = row.item(from + first + i * blockDim.x);
  }
#pragma unroll
  for (u32 i = 0; i < copies; ++i) {
    if (first + i * blockDim.x < length) store_value<Config>(problem, to + first + i * blockDim.x, items[i]);
  }
}

}  // namespace redop

#include "redop/ranks/solo_layout.cuh"
