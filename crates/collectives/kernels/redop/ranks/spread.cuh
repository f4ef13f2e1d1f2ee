// Reads the same elements of several ranks' memory, in the widest packs that all their addresses allow.
#pragma once

#include "redop/ranks/rank.cuh"

namespace redop {

// The warps that share some work.
struct Crew {
  u32 warp;
  u32 warps;

  // Dealt round-robin, so that a short message is spread over every block.
  static Crew of_grid() {
    return {threadIdx.x / warp_size * gridDim.x + blockIdx.x, blockDim.x / warp_size * gridDim.x};
  }
  static Crew of_block() { return {threadIdx.x / warp_size, blockDim.x / warp_size}; }

  // The same warps, starting from another.
  Crew turned(u32 numerator, u32 denominator) const {
    return {(warp + warps * numerator / denominator) % warps, warps};
  }
};

// `count` arrays of T, each `offset` bytes after an address in shared memory. Number `own` may lie elsewhere.
template <class T, u32 count>
struct Sources {
  const u64* bases;
  u64 offset;
  u32 own = count;
  u64 own_start = 0;

  u64 start(u32 source) const { return source == own ? own_start : bases[source] + offset; }
  const u8* address(u32 source, u64 index) const {
    return reinterpret_cast<const u8*>(start(source) + index * sizeof(T));
  }

  // The whole packs of N that are aligned in every source. If there are none it is at the end of `outer`.
  template <u32 N>
  Range packs_within(Range outer) const {
    constexpr u32 alignment = natural_alignment(N * sizeof(T));
    u32 differences = 0;
    u32 head = 0;
#pragma unroll
    for (u32 source = 1; source < count; ++source) differences |= u32(start(source) ^ start(0));
#pragma unroll 1
    while (head < N && reinterpret_cast<u64>(address(0, outer.begin + head)) % alignment != 0) ++head;
    if (differences % alignment != 0 || head >= rs::min(outer.length, u64(N))) return {outer.end(), 0};
    return {outer.begin + head, (outer.length - head) / N * N};
  }
};

// Calls `use(index, load(index))` for each pack of `outer` that is not in `inner`, with `unroll` loads at
// once.
template <u32 N, u32 unroll, class Load, class Use>
void for_packs(Crew crew, Range outer, Range inner, Load load, Use use) {
  constexpr u32 row = warp_size * N;
  const u64 end = outer.end() - inner.length;
  const auto index = [&](u64 at) { return inner.length == 0 || at < inner.begin ? at : at + inner.length; };
#pragma unroll 1
  for (u64 at = outer.begin + crew.warp * unroll * row + lane_id() * N; at < end;
       at += crew.warps * unroll * row) {
    // Left undefined, those that are not loaded would keep their registers through every enclosing loop.
    decltype(load(at)) loaded[unroll]{};
#pragma unroll
    for (u32 i = 0; i < unroll; ++i) {
      if (at + i * row < end) loaded[i] = load(index(at + i * row));
    }
#pragma unroll
    for (u32 i = 0; i < unroll; ++i) {
      if (at + i * row < end) use(index(at + i * row), loaded[i]);
    }
  }
}

template <u32 N, u32 unroll, class T, u32 count, class Use>
void read_packs(Crew crew, Sources<T, count> sources, Range outer, Range inner, Use use) {
  using Pack = Array<T, N>;
  struct Loaded {
    Blob<sizeof(Pack)> of[count];
  };
  const auto load = [&](u64 index) {
    Loaded loaded;
#pragma unroll
    for (u32 source = 0; source < count; ++source)
      loaded.of[source] = load_plain<Pack>(sources.address(source, index));
    return loaded;
  };
  for_packs<N, unroll>(crew, outer, inner, load, [&](u64 index, const Loaded& loaded) {
    Pack packs[count];
#pragma unroll
    for (u32 source = 0; source < count; ++source) packs[source] = rs::bit_cast<Pack>(loaded.of[source]);
    use(index, packs);
  });
}

// Calls `use(index, packs)`, with a pack from each source, until `length` elements are covered: wide packs in
// the middle, packs of 4 bytes around them, and single elements at the ends. `take_wide(range)` may do the
// middle itself, and says whether it did.
template <u32 wide, u32 unroll, class T, u32 count, class Use, class TakeWide>
void read_all(Crew crew, Sources<T, count> sources, u64 length, Use use, TakeWide take_wide) {
  constexpr u32 narrow = 4 % sizeof(T) == 0 && wide * sizeof(T) > 4 ? 4 / sizeof(T) : 1;
  const Range all{0, length};
  const Range words = sources.template packs_within<narrow>(all);
  const Range middle = sources.template packs_within<wide>(words);
  if (!take_wide(middle)) read_packs<wide, unroll>(crew, sources, middle, Range{}, use);
  if constexpr (wide > narrow) read_packs<narrow, unroll>(crew.turned(1, 2), sources, words, middle, use);
  if constexpr (narrow > 1) read_packs<1, unroll>(crew.turned(1, 4), sources, all, words, use);
}

}  // namespace redop
