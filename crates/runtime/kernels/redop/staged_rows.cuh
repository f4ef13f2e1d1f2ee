// A tile of a walk in shared memory, where it is reduced and then mapped. Each staged input's image is dense,
// whatever the input's own layout. The rows' results are at the start of shared memory.
#pragma once

#include "redop/walked_packs.cuh"
#include "redop/work.cuh"

namespace redop {

// A source. The map's packs are aligned in the images. The reduction's start with each row, and are longer.
template <class Config, bool is_for_map>
struct Images {
  const MapWork& work;
  const WalkTile<Config>& tile;
  u64 first_row = 0;

  static constexpr Gait adapted(Gait gait) {
    if (gait.is_staged)
      gait = {is_for_map ? Loads::Aligned : Config::loads, gait.bytes, 0, true, true, gait.is_mirrored};
    if (gait.loads == Loads::Aligned && (gait.is_staged ? gait.is_mirrored : !is_for_map))
      gait.loads = Loads::Shifted;
    return gait;
  }
  template <u32 array>
  static constexpr Gait gait = adapted(Config::gaits[array]);

  template <u32 array>
  u8* address(const Point<Config>& point) const {
    constexpr Gait own = Config::gaits[array];
    if constexpr (array == results_array<Config>) {
      return dynamic_shared() + u32(point.template offset<array>() - first_row * own.bytes);
    } else if constexpr (own.is_staged) {
      const u8* const first = Point<Config>::at(point.walk, tile.begin).template address<array>();
      const u32 head_bytes = u32(tile.packs_begin - tile.begin) * own.bytes;
      const u32 skew = own.is_mirrored ? (u32(reinterpret_cast<u64>(first)) + head_bytes) % 16 : 0;
      return dynamic_shared() +
             (work.images[array] + skew + u32(point.position - tile.packs_begin) * own.bytes);
    } else {
      return point.template address<array>();
    }
  }
};

// Neighbouring threads copy neighbouring words, whatever the length of the map's packs.
template <u32 array, class Config>
void stage_array(const Walk<Config>& walk, const Images<Config, true>& images) {
  using Index = typename Config::Index;
  constexpr Gait gait = Config::gaits[array];
  constexpr u32 per_words = 16 / natural_alignment(gait.bytes);
  constexpr u32 N = per_words < Config::map_pack ? per_words : Config::map_pack;
  const auto copy = [&]<u32 count>(Index position) {
    constexpr u32 bytes = count * gait.bytes;
    constexpr bool is_stretch =
        count == 1 || (gait.loads == Loads::Aligned && is_wide(gait, count, Config::crosses_runs));
    const auto point = Point<Config>::at(walk, position);
    u8* const target = images.template address<array>(point);
    if constexpr (is_stretch && bytes % 16 == 0) {
#pragma unroll
      for (u32 at = 0; at < bytes; at += 16)
        platform::start_copy_to_shared(target + at, point.template address<array>() + at);
    } else {
      const auto fetched = fetch_array<array, count, Config::crosses_runs>(InMemory<Config>{}, point);
      *reinterpret_cast<Blob<bytes>*>(target) = rs::bit_cast<Blob<bytes>>(fetched);
    }
  };
  const WalkTile<Config>& tile = images.tile;
  const u32 stride = blockDim.x * N;
  Index position = tile.packs_begin + threadIdx.x * N;
#pragma unroll 1
  for (; position + 3 * stride < tile.packs_end; position += 4 * stride) {
#pragma unroll
    for (u32 i = 0; i < 4; ++i) copy.template operator()<N>(position + i * stride);
  }
#pragma unroll 1
  for (; position < tile.packs_end; position += stride) copy.template operator()<N>(position);
  tile.with_loose_element([&](Index loose) { copy.template operator()<1>(loose); });
}

// Copies every word that has any of the tile.
template <u32 array, class Config>
void mirror_array(const Walk<Config>& walk, const Images<Config, true>& images) {
  constexpr Gait gait = Config::gaits[array];
  const auto first = Point<Config>::at(walk, images.tile.begin);
  const u8* const source = first.template address<array>();
  const u32 before = u32(reinterpret_cast<u64>(source)) % 16;
  const u32 bytes = before + u32(images.tile.end - images.tile.begin) * gait.bytes;
  for (u32 at = 16 * threadIdx.x; at < bytes; at += 16 * blockDim.x)
    platform::start_copy_to_shared(images.template address<array>(first) - before + at, source - before + at);
}

// The whole block makes the call, and can read the images after it.
template <class Config>
void stage(const Walk<Config>& walk, const Images<Config, true>& images) {
  for_each_array<0, Config::Inputs::size>([&]<u32 array>() {
    if constexpr (constexpr Gait gait = Config::gaits[array]; gait.is_mirrored) {
      mirror_array<array>(walk, images);
    } else if constexpr (gait.is_staged) {
      stage_array<array>(walk, images);
    }
  });
  platform::wait_for_copies();
  platform::sync_block();
}

// One row of the images, for the reducers of `span.cuh`.
template <class Config, class In>
struct StagedRow {
  using Index = typename Config::Index;

  const Walk<Config>& walk;
  Images<Config, false> images;
  Index start;

  template <u32 N>
  auto fetch(u64 index, u32 valid = N) const {
    return fetch_inputs<N, Config::has_runs>(images, Point<Config>::at(walk, start + Index(index)), valid);
  }

  template <u32 N, class Fetched>
  static Array<In, N> open(const Fetched& fetched) {
    Array<In, N> pack;
    open_inputs<Config>(pack, fetched, fetched, typename Config::Inputs{});
    return pack;
  }

  template <u32 N>
  Array<In, N> load(u64 index, u32 valid = N) const {
    return open<N>(fetch<N>(index, valid));
  }
};

}  // namespace redop
