// A map whose block has a square: some consecutive elements of some consecutive lines. Inputs that are
// contiguous from line to line are turned round in shared memory.
#pragma once

#include "redop/map.cuh"

namespace redop {

constexpr u32 square_side = 64, square_threads = 256;

// A source for the one pack that is at this place in the square.
template <class Config>
struct InSquare {
  const MapWork& work;
  u32 line;
  u32 along;

  template <u32 array>
  static constexpr Gait gait = Config::gaits[array].is_staged
                                   ? Gait{Loads::Aligned, Config::gaits[array].bytes, 0, false, false, false}
                                   : Config::gaits[array];

  template <u32 array>
  u8* address(const Point<Config>& point) const {
    if constexpr (constexpr Gait own = Config::gaits[array]; own.is_staged) {
      // The extra word spreads the lines over the banks.
      return dynamic_shared() +
             (work.images[array] + line * (square_side * own.bytes + 16) + along * own.bytes);
    } else {
      return point.template address<array>();
    }
  }
};

template <class Config, class Op>
void just_map_transposed(const Op& op, const ProblemOf<Config>&, const MapWork& work,
                         const Walk<Config>& walk) {
  using Index = typename Config::Index;
  const u64 part = work.lines.quotient(blockIdx.x);
  const Index first_line = Index(blockIdx.x - part * work.lines.value) * square_side;
  const Index first = Index(part) * square_side, length = Index(work.line_length);
  const auto point_of = [&](const InSquare<Config>& place) {
    return Point<Config>::in_line(walk, first_line + place.line, first + place.along, length);
  };
  const auto has = [&](u32 line, u32 along) {
    return first + along < length && u64(first_line + line) * length < walk.count;
  };
  wait_for_previous_kernel();

  // Neighbouring threads have neighbouring lines, and each has a few consecutive elements of its own.
  constexpr u32 each = square_side * square_side / square_threads;
  const InSquare<Config> own{work, threadIdx.x % square_side, threadIdx.x / square_side * each};
  for_each_array<0, Config::Inputs::size>([&]<u32 array>() {
    if constexpr (constexpr Gait gait = Config::gaits[array]; gait.is_staged) {
      using Value = Blob<gait.bytes>;
      using Words = Blob<each * gait.bytes>;
      auto point = point_of(own);
      Array<Value, each> values;
#pragma unroll
      for (u32 i = 0; i < each; ++i) {
        values[i] = has(own.line, own.along + i) ? Value::load(point.template address<array>()) : Value{};
        point.template step<true>();
      }
      *reinterpret_cast<Words*>(own.template address<array>(point)) = rs::bit_cast<Words>(values);
    }
  });
  platform::sync_block();

  // Now they have neighbouring packs of a line.
  constexpr u32 per_line = square_side / Config::map_pack, lines_at_once = square_threads / per_line;
  constexpr u32 turns = square_side / lines_at_once;
  const auto place_of = [&](u32 turn) {
    return InSquare<Config>{work, threadIdx.x / per_line + turn * lines_at_once,
                            threadIdx.x % per_line * Config::map_pack};
  };
#pragma unroll 1
  for (u32 turn = 0; turn < turns && has(place_of(turn).line, place_of(turn).along);
       turn += Config::map_unroll) {
    map_packs<Config>(
        op, [&](u32 i) { return place_of(turn + i); }, [&](u32 i) { return point_of(place_of(turn + i)); },
        [&](u32 i) { return has(place_of(turn + i).line, place_of(turn).along); });
  }
}

}  // namespace redop
