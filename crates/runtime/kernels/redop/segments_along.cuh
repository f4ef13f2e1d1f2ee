// Segments along one axis, of every row that crosses it. With an `order`, a segment is a list of positions.
//
// A team reduces one piece of one row's segment. Pieces are cut from their segment's start, so they are
// subtrees, and later launches merge them in the same way until each segment has only one.
#pragma once

#include "redop/group_work.cuh"
#include "redop/large_values.cuh"
#include "redop/span.cuh"

namespace redop {

// Where a result goes, given the one that its row would make with no segments.
inline i64 place_of(const SegmentPlaces& places, u64 segment, i64 output) {
  const u64 outer = places.inner.quotient(places.first_output + output);
  return output + (outer * (places.segments - 1) + segment) * places.inner.value;
}

// A row whose items are found one by one, by `item_at(index)`.
template <class Item, class ItemAt>
struct ScatteredRow {
  ItemAt item_at;

  // An item that is not valid repeats the first, since a branch would keep the loads apart.
  template <u32 N>
  Array<Item, N> load(u64 index, u32 valid = N) const {
    Array<Item, N> pack;
#pragma unroll
    for (u32 i = 0; i < N; ++i) pack[i] = item_at(index + (i < valid ? i : 0));
    return pack;
  }

  template <u32 N>
  Array<Item, N> fetch(u64 index) const {
    return load<N>(index);
  }

  template <u32 N>
  static Array<Item, N> open(const Array<Item, N>& fetched) {
    return fetched;
  }
};

template <class ItemAt>
auto scattered(ItemAt item_at) {
  return ScatteredRow<decltype(item_at(0)), ItemAt>{item_at};
}

// Gives an operator each element's position as its index.
template <class Op>
struct AtPositions {
  using In = typename Op::In;
  using Acc = typename Op::Acc;
  static constexpr u32 hardware_combine = Op::hardware_combine;
  template <u64>
  static constexpr bool has_fold = false;

  const Op& op;
  const u32* positions;

  Acc identity() const { return op.identity(); }
  Acc lift(const In& x, u64 index) const { return op.lift(x, positions[index]); }
  Acc combine(const Acc& left, const Acc& right) const { return op.combine(left, right); }

  template <u64 N>
  void fold(Acc& acc, const Array<In, N>& pack, u64 first_index) const {
    acc = combine(acc, lift_pack(*this, pack, first_index));
  }
};

// The first launch checks every offset, so that the others can trust them, and finds each tile's segment.
inline void prepare_along(const FaultSink& faults, const AlongWork& work, const u64* offsets, u64 length) {
  const u64 thread = u64(blockIdx.x) * blockDim.x + threadIdx.x, segments = work.places.segments;
  if (blockIdx.x < work.checkers) {
    u64 bad = segments;
#pragma unroll 4
    for (u64 number = thread; number < segments; number += work.checkers * blockDim.x) {
      const u64 begin = offsets[number], end = offsets[number + 1];
      bad = (begin <= end) & (end <= length) ? bad : number;
    }
    if (bad < segments) faults.report(FaultSink::bad_offsets, bad, offsets[bad], offsets[bad + 1]);
    const bool has_bad = platform::block_any(bad < segments);
    if (threadIdx.x == 0) work.verdicts[blockIdx.x] = has_bad;
  }
  const u64 position = thread << work.tile_log2;
  if (position >= length) return;
  u64 low = 0;
  for (u64 high = segments; high - low > 1;) {
    const u64 middle = low + (high - low) / 2;
    (offsets[middle] <= position ? low : high) = middle;
  }
  work.owners[thread] = low;
}

// What one team reduces.
struct Piece {
  u64 row;
  u64 number;  // Of its segment.
  Segment segment;
  u64 begin;  // In that. It is past the end if the team has no work.
  u64 end;

  // Segments that have several parts of 2^log2 elements keep them side by side from here, and never overlap.
  u64 first_slot(u32 log2) const { return 2 * (segment.begin >> log2); }
};

// The first launch that reduces has a task for each segment's first piece. Every launch has one for each
// stretch of 2^stretch_log2 positions, which takes any other piece that starts there.
template <bool merges>
Piece find_piece(const AlongWork& work, const u64* offsets, u64 length) {
  const u64 team = (u64(blockIdx.x) * blockDim.x + threadIdx.x) >> rs::ilog2(work.lanes);
  const u64 task = work.places.rows.quotient(team), row = team - task * work.places.rows.value;
  const u64 piece_length = 1ull << work.piece_log2, firsts = merges ? 0 : work.places.segments;
  const u64* const verdicts = reinterpret_cast<const u64*>(work.verdicts);
  const bool is_good =
      !platform::warp_any(whole_warp, 8 * lane_id() < work.checkers && verdicts[lane_id()] != 0);
  const Piece none{row, 0, {}, 1, 0};
  if (!merges && task < work.places.segments) {
    const Segment segment = is_good ? Segment{offsets[task], offsets[task + 1]} : Segment{};
    return {row, task, segment, 0, rs::min(segment.length(), piece_length)};
  }
  const u32 stretch_log2 = merges ? work.part_log2 : work.piece_log2;
  const u64 position = (task - firsts) << stretch_log2, stretch = 1ull << stretch_log2;
  if (!is_good || position >= length) return none;
  const u64 number = work.owners[position >> work.tile_log2];
  const Segment segment{offsets[number], offsets[number + 1]};
  if (position < segment.begin || position >= segment.end || segment.length() <= stretch) return none;
  // A first piece may start in a stretch that begins in another segment, so it goes to the next.
  const u64 index = position - segment.begin;
  const u64 begin = merges && index < stretch ? 0 : (index + piece_length - 1) & -piece_length;
  const bool is_here = begin == 0 ? merges : begin < index + stretch && begin < segment.length();
  return is_here ? Piece{row, number, segment, begin, rs::min(begin + piece_length, segment.length())} : none;
}

// Stores the results of a segment's only piece, or else leaves its partial results for the next launch.
template <class Config, class Op, class Acc>
void hand_on_piece(const Op& op, const ProblemOf<Config>& problem, const AlongWork& work, const Piece& piece,
                   const Acc& acc) {
  if (piece.begin > piece.end || Team{work.lanes}.rank() != 0) return;
  if (piece.segment.length() > 1ull << work.piece_log2) {
    const u64 slot = piece.first_slot(work.piece_log2) + (piece.begin >> work.piece_log2);
    using Slot = Blob<sizeof(Acc)>;
    reinterpret_cast<Slot*>(work.partials)[slot * work.places.rows.value + piece.row] =
        rs::bit_cast<Slot>(acc);
    return;
  }
  const i64 output = Row<Config, typename Op::In>::number(problem, piece.row).output;
#pragma unroll
  for (u32 column = 0; column < Config::columns; ++column) {
    const auto& one = reinterpret_cast<const typename Op::Acc*>(&acc)[column];
    store_value<Config>(problem,
                        place_of(work.places, piece.number, output + column * problem.column_output_stride),
                        op.finish(one, piece.segment.length()));
  }
}

template <class Config, class Op>
void reduce_segments_along(const Op& op, const ProblemOf<Config>& problem, const AlongWork& work,
                           const u64* offsets, const u32* order = nullptr) {
  wait_for_previous_kernel();
  if (work.only_prepares) return prepare_along(op.faults, work, offsets, problem.length);
  const Piece piece = find_piece<false>(work, offsets, problem.length);
  const auto& row_op = across_columns<Config>(op);
  auto row = Row<Config, typename Op::In>::number(problem, piece.row);
  const auto reduce = [&](const auto& with, const auto& items) {
    const auto acc = reduce_span<Config>(with, items, rs::min(piece.begin, piece.end), piece.end, work.lanes);
    hand_on_piece<Config>(op, problem, work, piece, acc);
  };
  if constexpr (Config::gathers) {
    const u32* const positions = order + piece.segment.begin;
    const auto items = scattered([&](u64 index) { return row.item(positions[index]); });
    if constexpr (Config::reads_positions) {
      reduce(AtPositions{row_op, positions}, items);
    } else {
      reduce(row_op, items);
    }
  } else {
    row.skipped = piece.segment.begin;
    reduce(row_op, row);
  }
}

template <class Config, class Op>
void merge_segments_along(const Op& op, const ProblemOf<Config>& problem, const AlongWork& work,
                          const u64* offsets) {
  wait_for_previous_kernel();
  const Piece piece = find_piece<true>(work, offsets, problem.length);
  const auto& row_op = across_columns<Config>(op);
  using Acc = decltype(row_op.identity());
  const u64 rows = work.places.rows.value;
  const auto* const first = reinterpret_cast<const Blob<sizeof(Acc)>*>(work.parts) +
                            piece.first_slot(work.part_log2) * rows + piece.row;
  const auto parts = scattered([&](u64 index) { return rs::bit_cast<Acc>(first[index * rows]); });
  const u64 end = (piece.end + (1ull << work.part_log2) - 1) >> work.part_log2;
  const auto acc =
      reduce_span<Config>(Merging{row_op}, parts, piece.begin >> work.part_log2, end, work.lanes);
  hand_on_piece<Config>(op, problem, work, piece, acc);
}

template <class Config, class Op>
void reduce_large_along(const Op& op, const ProblemOf<Config>& problem, const LargeAlongWork& work,
                        const u64* offsets, const u32* order = nullptr) {
  const Segments<Config, Op> segments{op, problem, offsets};
  const LargeWork large{work.shares, work.slots_each, work.slots, work.arrivals};
  LargeShare<Config, Op> share{op, problem, large};
  wait_for_previous_kernel();
  share.for_each_row([&](u64 result) {
    const u64 number = work.places.rows.quotient(result);
    const Segment segment = segments.checked(number, segments.read(number));
    auto row = Row<Config, typename Op::In>::number(problem, result - number * work.places.rows.value);
    row.output = place_of(work.places, number, row.output);
    if constexpr (Config::gathers) {
      share.reduce(row, segment.length(), [&](u64 index) { return order[segment.begin + index]; });
    } else {
      row.skipped = segment.begin;
      share.reduce(row, segment.length());
    }
  });
}

}  // namespace redop
