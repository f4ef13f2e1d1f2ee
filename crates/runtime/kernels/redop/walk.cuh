// A walk: all the elements of a call in one order, and where each of a map's arrays has them. A run is a
// stretch along its innermost axis. `compile/walk.rs` is the other side.
#pragma once

#include "redop/problem.cuh"

namespace redop {

// How a kernel goes through one array.
struct Gait {
  Loads loads;       // For a pack within one run.
  u32 bytes;         // Of an element. An array with none counts: its "addresses" are its values.
  u32 moves;         // A bit for each axis along which its stride is not 0.
  bool is_flat;      // Whether its elements follow one another all through the walk, from run to run too.
  bool is_staged;    // Whether a block copies its tile to shared memory first.
  bool is_mirrored;  // Whether that copy is word for word, and so as unaligned as the array.
};

// The arrays are numbered: the inputs, the rows' results, the outputs, and the lead. That one only counts,
// and packs start where it is a multiple of their length.
template <class Config>
constexpr u32 results_array = Config::Inputs::size;
template <class Config>
constexpr u32 lead_array = results_array<Config> + 1 + Config::Mapped::size;

template <class Config>
using Walk = WalkOver<lead_array<Config> + 1, Config::rank>;

// Calls `visit.operator()<number>()` for each number from `first` up to `end`.
template <u32 first, u32 end, class Visit>
void for_each_array(const Visit& visit) {
  if constexpr (first < end) {
    visit.template operator()<first>();
    for_each_array<first + 1, end>(visit);
  }
}

// One element's place in the walk. What a kernel does not use of it is never computed.
template <class Config>
struct Point {
  using Index = typename Config::Index;
  using Signed = rs::Choose<sizeof(Index) == 4, i32, i64>;

  const Walk<Config>& walk;
  Index position;
  Index coordinates[Config::rank]{};

  static Point at(const Walk<Config>& walk, Index position) {
    Point point{walk, position};
    point.template spread<0, Config::rank>(position);
    return point;
  }

  // Element `along` of line `line`. A line is the first `Config::inner_rank` axes, and has `length` elements.
  static Point in_line(const Walk<Config>& walk, Index line, Index along, Index length) {
    Point point{walk, line * length + along};
    point.template spread<0, Config::inner_rank>(along);
    point.template spread<Config::inner_rank, Config::rank>(line);
    return point;
  }

  // It stays within its line.
  template <bool crosses_runs>
  void step() {
    constexpr u32 axes = crosses_runs ? Config::inner_rank : 1;
    ++position;
    bool carries = true;
#pragma unroll
    for (u32 axis = 0; axis < axes; ++axis) {
      coordinates[axis] += carries;
      carries = axis + 1 < axes && coordinates[axis] == size(axis);
      coordinates[axis] = carries ? 0 : coordinates[axis];
    }
  }

  // The same place, so many runs further along the second axis.
  Point below(Index runs) const {
    Point point = *this;
    point.position += runs * size(0);
    point.coordinates[1] += runs;
    return point;
  }

  // Sets the coordinates from `first` up to `end` to those of row-major position `index` among them.
  template <u32 first, u32 end>
  void spread(Index index) {
#pragma unroll
    for (u32 axis = first; axis + 1 < end; ++axis) {
      const Divisor& divisor = walk.axes[axis].size;
      const Index outer = sizeof(Index) == 4 ? divisor.short_quotient(index) : divisor.quotient(index);
      coordinates[axis] = index - outer * size(axis);
      index = outer;
    }
    coordinates[end - 1] = index;
  }

  Index size(u32 axis) const { return Index(walk.axes[axis].size.value); }

  // The bytes from an array's first element to this one.
  template <u32 array>
  i64 offset() const {
    constexpr Gait gait = Config::gaits[array];
    if constexpr (gait.is_flat) return u64(position) * (gait.bytes > 0 ? gait.bytes : 1);
    i64 bytes = 0;
#pragma unroll
    for (u32 axis = 0; axis < Config::rank; ++axis) {
      if (gait.moves >> axis & 1)
        bytes += i64(Signed(coordinates[axis])) * Signed(walk.axes[axis].strides[array]);
    }
    return bytes;
  }

  template <u32 array>
  u8* address() const {
    return walk.arrays[array].data + offset<array>();
  }
};

// A block's consecutive elements: whole packs, with a few loose ones at each end.
template <class Config>
struct WalkTile {
  using Index = typename Config::Index;

  Index begin;
  Index packs_begin;
  Index packs_end;
  Index end;

  // It has `length` elements from `begin`, unless `limit` comes first.
  static WalkTile of(const Walk<Config>& walk, u64 begin, u64 length, u64 limit) {
    constexpr u32 pack = Config::map_pack;
    const Index end = Index(rs::min(begin + length, limit));
    const u8* const lead = Point<Config>::at(walk, Index(begin)).template address<lead_array<Config>>();
    const Index packs_begin = rs::min(Index(begin + -reinterpret_cast<u64>(lead) % pack), end);
    return {Index(begin), packs_begin, end - (end - packs_begin) % pack, end};
  }

  // Calls `visit(position)` for this thread's loose element, if it has one. There are fewer than a warp.
  template <class Visit>
  void with_loose_element(Visit visit) const {
    if constexpr (Config::map_pack > 1) {
      const u32 head = u32(packs_begin - begin);
      const Index position = threadIdx.x < head ? begin + threadIdx.x : packs_end + (threadIdx.x - head);
      if (position < end) visit(position);
    }
  }
};

}  // namespace redop
