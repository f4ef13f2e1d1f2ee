// What one thread does with packs of consecutive elements.
#pragma once

#include "redop/operator.cuh"
#include "redop/problem.cuh"

namespace redop {

// Takes in the first `valid` elements, fewer than N, as one full pack for each set bit of `valid`. Full packs
// keep the operator's `fold` in use, and its counts constant.
template <class Op, u64 N>
void fold_some(const Op& op, typename Op::Acc& acc, const Array<typename Op::In, N>& pack, u64 index,
               u32 valid) {
  if constexpr (N > 1) {
    Array<typename Op::In, N / 2> half;
#pragma unroll
    for (u32 i = 0; i < N / 2; ++i) half[i] = pack[i];
    if (valid & N / 2) {
      op.fold(acc, half, index);
      index += N / 2;
#pragma unroll
      for (u32 i = 0; i < N / 2; ++i) half[i] = pack[N / 2 + i];
    }
    fold_some(op, acc, half, index, valid);
  }
}

// The partial result of the first `valid` elements, of which there is at least one.
template <Grouping grouping, class Op, u64 N>
typename Op::Acc reduce_pack(const Op& op, const Array<typename Op::In, N>& pack, u64 index, u32 valid) {
  if constexpr (grouping != Grouping::Pairwise && Op::template has_fold<N>) {
    auto acc = op.identity();
    if (valid == N) {
      op.fold(acc, pack, index);
    } else {
      fold_some(op, acc, pack, index, valid);
    }
    return acc;
  } else {
    if (valid == N) return lift_pack(op, pack, index);
    return tree<N>(op, [&](u32 i) { return op.lift(pack[i], index + i); }, valid);
  }
}

// Takes in the full packs that start at `at`, `at + stride` and so on, `unroll` of them at a time, each time
// moving on by `step`. All loads of one turn are issued before the first is used.
// With `in_step` the whole block makes the call, and takes each turn together.
template <u32 pack, u32 unroll, bool in_step = false, class Op, class Row>
void fold_packs(const Op& op, typename Op::Acc& acc, const Row& row, u64 at, u64 end, u32 stride, u64 step) {
#pragma unroll 1
  for (; in_step ? platform::block_any(at + pack <= end) : at + pack <= end; at += step) {
    if (at + pack > end) continue;
    const u32 room = u32(rs::min(end - pack - at, u64(~0u)));
    decltype(row.template fetch<pack>(at)) packs[unroll];
#pragma unroll
    for (u32 i = 0; i < unroll; ++i) {
      if (i * stride <= room) packs[i] = row.template fetch<pack>(at + i * stride);
    }
#pragma unroll
    for (u32 i = 0; i < unroll; ++i) {
      if (i * stride <= room) op.fold(acc, row.template open<pack>(packs[i]), at + i * stride);
    }
  }
}

constexpr u32 levels_in_registers(u32 bytes) {
  return bytes <= 8 ? 6 : bytes <= 16 ? 4 : bytes <= 32 ? 1 : 0;
}

// Joins equal subtrees as they arrive, like carries in a binary counter, so that they form the pairwise tree.
// The busy low levels are in registers, because even a few stores to local memory slow the stream of loads.
template <class Op, u32 low_levels = levels_in_registers(sizeof(typename Op::Acc))>
struct Carries {
  using Acc = typename Op::Acc;

  Acc* high;  // One for each level of the tree.
  Array<Acc, low_levels> low{};

  // `acc` is subtree number `position`. If it is the last, this gives the whole tree's result.
  Acc push(const Op& op, Acc acc, u32 position, bool is_last) {
    bool is_carried = true;
#pragma unroll
    for (u32 level = 0; level != low_levels; ++level, position /= 2) {
      if (is_carried && position % 2 == 1) acc = op.combine(low[level], acc);
      const Acc waiting = low[level];
      low[level] = is_carried ? Acc(acc) : Acc(waiting);
      is_carried &= position % 2 == 1 || is_last;
    }
    if (!is_carried) return acc;
    u32 level = 0;
#pragma unroll 1
    for (; is_last ? position != 0 : position % 2 == 1; position /= 2, ++level) {
      if (position % 2 == 1) acc = op.combine(high[level], acc);
    }
    if (!is_last) high[level] = acc;
    return acc;
  }
};

}  // namespace redop
