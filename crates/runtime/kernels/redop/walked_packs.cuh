// Loads and stores of consecutive elements of a walk. Each array is taken as widely as its own gait allows,
// so a weight for each column or a label for each row slows nothing else down.
//
// Loads come from a source, which says where each array is and how it lies there: `InMemory`, or shared
// memory.
#pragma once

#include "redop/store.cuh"
#include "redop/walk.cuh"

namespace redop {

template <class Config>
struct InMemory {
  template <u32 array>
  static constexpr Gait gait = Config::gaits[array];

  template <u32 array>
  const u8* address(const Point<Config>& point) const {
    return point.template address<array>();
  }
};

// Whether N elements from the start of a pack are one stretch of memory, which words can cover.
constexpr bool is_wide(Gait gait, u32 N, bool crosses_runs) {
  const bool fills_words = gait.loads == Loads::Aligned || N * gait.bytes % 16 == 0;
  return N > 1 && gait.loads != Loads::Strided && fills_words && (gait.is_flat || !crosses_runs);
}

// The bytes of N elements of one array. Only the first `valid` are read, if N of them fill 16-byte words.
template <u32 array, u32 N, bool crosses_runs, class Source, class Config>
auto fetch_array(const Source& source, Point<Config> point, u32 valid = N) {
  constexpr Gait gait = Source::template gait<array>;
  constexpr u32 bytes = N * gait.bytes;
  if constexpr (is_wide(gait, N, crosses_runs)) {
    const u8* const address = source.template address<array>(point);
    if constexpr (gait.loads == Loads::Shifted) {
      return load_shifted<bytes / 16, natural_alignment(gait.bytes)>(address, 0, valid * gait.bytes);
    } else if constexpr (bytes % 16 == 0) {
      return load_words<bytes / 16>(address, 0, valid * gait.bytes);
    } else {
      return Blob<bytes>::load(address);
    }
  } else {
    using Value = rs::Choose<gait.bytes == 0, Counted<1>, Blob<gait.bytes>>;
    Array<Value, N> values;
#pragma unroll
    for (u32 i = 0; i < N; ++i) {
      values[i] = i < valid ? Value::load(source.template address<array>(point)) : Value{};
      point.template step<crosses_runs>();
    }
    return values;
  }
}

// What several arrays gave. It stays in words until it is used, or each byte would wait in its own register.
template <class First, class Rest>
struct Chain {
  First first;
  Rest rest;
};
struct EndOfChain {};

template <u32 N, bool crosses_runs, u32 array = 0, class Source, class Config>
auto fetch_inputs(const Source& source, const Point<Config>& point, u32 valid = N) {
  if constexpr (array == Config::Inputs::size) {
    return EndOfChain{};
  } else {
    auto first = fetch_array<array, N, crosses_runs>(source, point, valid);
    auto rest = fetch_inputs<N, crosses_runs, array + 1>(source, point, valid);
    return Chain<decltype(first), decltype(rest)>{first, rest};
  }
}

// Zips them. Staged inputs are taken from `near` and the others from `far`, so that slow loads can be made
// early.
template <class Config, u32 array = 0, class In, u64 N, class Fetched, class Part, class... Parts>
void open_inputs(Array<In, N>& pack, const Fetched& far, const Fetched& near, List<Part, Parts...>) {
  constexpr Gait gait = Config::gaits[array];
  Row<Config, In>::unpack(pack, &(gait.is_staged ? near : far).first, Part{});
  if constexpr (sizeof...(Parts) > 0)
    open_inputs<Config, array + 1>(pack, far.rest, near.rest, List<Parts...>{});
}

// Starts to bring `count` elements from `first` into L2, of each flat input. The whole block makes the call.
template <class Config>
void prefetch_inputs(const Walk<Config>& walk, u64 first, u64 count) {
  if (threadIdx.x != 0 || first + count > walk.count) return;
  for_each_array<0, Config::Inputs::size>([&]<u32 array>() {
    if constexpr (constexpr Gait gait = Config::gaits[array]; gait.is_flat && gait.bytes > 0) {
      const u8* const start = walk.arrays[array].data + first * gait.bytes;
      const u32 words = u32(count * gait.bytes) / 16;
      if (words > 0) platform::prefetch_words_to_l2(start - reinterpret_cast<u64>(start) % 16, words);
    }
  });
}

// Gives each output its part of N mapped elements.
template <u32 array, bool crosses_runs, class Config, class Value, u64 N, class Part, class... Parts>
void store_mapped(const Point<Config>& first, const Array<Value, N>& values, List<Part, Parts...>) {
  constexpr Gait gait = Config::gaits[array];
  const auto store = [&](u8* address, u32 i, u32 piece) {
    const u8* const source = reinterpret_cast<const u8*>(&values[i]) + Part::offset + piece * Part::pitch;
    if constexpr (Part::bytes > 0) store_piece<Part::bytes>(typename Part::Store{}, address, source);
  };
  if constexpr (gait.loads == Loads::Aligned && Part::count == 1 && is_wide(gait, N, crosses_runs)) {
    using Words = Blob<N * Part::bytes>;
    u8* const address = first.template address<array>();
    // Only `Add` uses what was there, and for the others the compiler drops this load.
    auto pieces = rs::bit_cast<Array<Blob<Part::bytes>, N>>(Words::load(address));
#pragma unroll
    for (u32 i = 0; i < N; ++i) store(reinterpret_cast<u8*>(&pieces[i]), i, 0);
    *reinterpret_cast<Words*>(address) = rs::bit_cast<Words>(pieces);
  } else {
    auto point = first;
#pragma unroll
    for (u32 i = 0; i < N; ++i) {
      for (u32 piece = 0; piece < Part::count; ++piece)
        store(point.template address<array>() + piece * point.walk.arrays[array].stride, i, piece);
      point.template step<crosses_runs>();
    }
  }
  if constexpr (sizeof...(Parts) > 0) store_mapped<array + 1, crosses_runs>(first, values, List<Parts...>{});
}

}  // namespace redop
