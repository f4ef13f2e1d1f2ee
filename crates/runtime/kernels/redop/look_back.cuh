// How a tile learns what came before it in its rows. Tiles post their totals, and the last of each group
// posts the largest subtree that ends with it. So no tile waits for a chain of others, and the grouping
// depends on nothing but its number.
#pragma once

#include "redop/grid.cuh"
#include "redop/subtrees.cuh"
#include "redop/work.cuh"

namespace redop {

// Set in the counter of tickets, and so in each ticket, if the offsets cannot be followed.
constexpr u64 has_bad_offsets = 1ull << 63;

// The number of a block's next tile. Tiles only wait for lower numbers, which running blocks already have. So
// all of them end, however few the GPU runs at once. The whole block makes the call.
inline u64 draw_ticket(const ScanWork& work) {
  __shared__ u64 ticket;
  if (threadIdx.x == 0) {
    ticket = platform::atomic_add(work.tickets, 1ull);
    if ((ticket & ~has_bad_offsets) + 1 == gridDim.x * work.turns) platform::atomic_exchange(work.tickets, 0);
  }
  platform::sync_block();
  return ticket;
}

// Each column of a tile is part of a different row.
template <class Config, class Op>
struct LookBack {
  using Acc = typename Op::Acc;
  using Shape = Block<Config::max_threads>;
  static constexpr u32 words = sizeof(Words<Acc>) / 4;
  // A tile takes microseconds, so only a broken GPU gets to this.
  static constexpr u32 max_polls = 1 << 30;

  const Op& op;
  const ScanWork& work;
  Acc* near;    // For the totals of the tiles before this one in its group.
  Acc* list;    // For the subtrees before this tile, nearest first.
  u32 stride;   // The columns that those have room for.
  u32 columns;  // The ones that exist.
  u64 tile;
  u64 number;  // The tiles before this one in its rows.

  // Posts `total_of(column)` for the tiles after this one, if it `hands_on`. Then fills the list, and gives
  // its length. The whole block makes the call.
  template <class TotalOf>
  u32 run(bool hands_on, TotalOf total_of) const {
    const u32 in_group = u32(number) & work.group - 1;
    const u64 groups = number >> rs::ilog2(work.group);
    const bool posts_subtree = hands_on && number > 0 && in_group == work.group - 1;
    if (hands_on && !posts_subtree) post_each(total_of);
    if (number == 0) return 0;

    // A subtree is posted before anything is awaited that is not part of it, or each would wait for the last.
    const u32 of_near = rs::count_ones(in_group), of_groups = rs::count_ones(groups);
    const u32 needed = posts_subtree ? rs::trailing_zeros(~groups) : of_groups;
    gather(in_group, groups, 0, in_group + needed);
    join_subtrees<Shape>(op, near, in_group * stride, stride, in_group, [&](u32 at) { return line_of(at); });
    const auto up_to = [&](u32 column, u32 far) {
      return Earlier<Acc>{near + in_group * stride + column, in_group, stride,
                          list + of_near * stride + column, far};
    };
    if (posts_subtree) {
      post_each([&](u32 column) {
        Acc acc = total_of(column);
        up_to(column, needed).for_each([&](const Acc& subtree) { acc = op.combine(subtree, acc); });
        return acc;
      });
      gather(in_group, groups, in_group + needed, in_group + of_groups);
    }

    constexpr bool keeps_apart = Config::grouping == Grouping::Pairwise;
    for (u32 column = threadIdx.x; column < columns; column += Config::max_threads) {
      if constexpr (keeps_apart) {
        u32 listed = 0;
        up_to(column, 0).for_each([&](const Acc& subtree) { list[listed++ * stride + column] = subtree; });
      } else {
        list[column] = up_to(column, of_groups).joined(op);
      }
    }
    platform::sync_block();
    return keeps_apart ? of_near + of_groups : 1;
  }

  template <class ValueOf>
  void post_each(ValueOf value_of) const {
    for (u32 column = threadIdx.x; column < columns; column += Config::max_threads)
      post_value(posted(0, column), value_of(column));
  }

 private:
  u32 line_of(u32 at) const { return Config::has_columns ? work.columns.quotient(at) : at; }

  // What the tile that is `distance` before this one posts.
  u64* posted(u64 distance, u32 column) const {
    return work.posted + ((tile - distance * work.windows.value) * stride + column) * words;
  }

  // Waits for the lines from `first` to `end`: first the totals in this group, and then the subtree for each
  // set bit of `groups`.
  void gather(u32 in_group, u64 groups, u32 first, u32 end) const {
#pragma unroll 1
    for (u32 at = first * stride + threadIdx.x; at < end * stride; at += Config::max_threads) {
      const u32 line = line_of(at), column = at - line * stride;
      if (column >= columns) continue;
      u64 before = groups;
#pragma unroll 1
      for (u32 skipped = in_group; skipped < line; ++skipped) before &= before - 1;
      const u64 distance = line < in_group ? in_group - line : number + 1 - before * work.group;
      Acc* const target =
          line < in_group ? near + at : list + (rs::count_ones(in_group) * stride + at - in_group * stride);
      *target = wait_for_value<Acc>(posted(distance, column), max_polls);
    }
    platform::sync_block();
  }
};

}  // namespace redop
