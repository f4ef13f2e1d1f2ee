// A scan's tile on chip. Each element has a slot, in which its result then replaces it. The tile comes and
// goes in the order of memory, so how threads scan it does not depend on the arrays' layouts.
#pragma once

#include "redop/walked_packs.cuh"
#include "redop/work.cuh"

namespace redop {

template <class Config>
struct SlotImage {
  static constexpr u32 slot_bytes = Config::slot_bytes;
  using Slot = Blob<slot_bytes>;

  // N neighbouring slots with no gap among them.
  template <u32 N>
  using Slots = Blob<N * slot_bytes, natural_alignment(N* slot_bytes | Config::gap)>;

  u8* data;

  // A gap after every so many slots puts the threads' chunks in different banks.
  u8* address(u32 slot) const { return data + (slot * slot_bytes + slot / Config::period * Config::gap); }

  // The image from this slot on, which is a multiple of the period.
  SlotImage from(u32 slot) const { return {address(slot)}; }

  // N values from `first` on, `step` apart. If `is_wide`, the step is 1 or -1 and the slots are aligned.
  template <class T, u32 N, bool is_wide = false>
  Array<T, N> read(u32 first, i32 step = 1) const {
    Array<T, N> values;
    if constexpr (is_wide) {
      const auto words = Slots<N>::load(address(step > 0 ? first : first - (N - 1)));
      const auto slots = rs::bit_cast<Array<Slot, N>>(words);
#pragma unroll
      for (u32 i = 0; i < N; ++i) memcpy(&values[i], &slots[step > 0 ? i : N - 1 - i], sizeof(T));
    } else if constexpr (Config::in_scratch) {
      for (u32 i = 0; i < N; ++i) memcpy(&values[i], address(first + i * step), sizeof(T));
    } else {
#pragma unroll
      for (u32 i = 0; i < N; ++i) {
        const Slot slot = Slot::load(address(first + i * step));
        memcpy(&values[i], &slot, sizeof(T));
      }
    }
    return values;
  }

  template <bool is_wide = false, class T, u64 N>
  void write(const Array<T, N>& values, u32 first, i32 step = 1) const {
    if constexpr (is_wide) {
      Array<Slot, N> slots{};
#pragma unroll
      for (u32 i = 0; i < N; ++i) memcpy(&slots[step > 0 ? i : N - 1 - i], &values[i], sizeof(T));
      *reinterpret_cast<Slots<N>*>(address(step > 0 ? first : first - (N - 1))) =
          rs::bit_cast<Slots<N>>(slots);
    } else if constexpr (Config::in_scratch) {
      for (u32 i = 0; i < N; ++i) memcpy(address(first + i * step), &values[i], sizeof(T));
    } else {
#pragma unroll
      for (u32 i = 0; i < N; ++i) {
        Slot slot{};
        memcpy(&slot, &values[i], sizeof(T));
        *reinterpret_cast<Slot*>(address(first + i * step)) = slot;
      }
    }
  }
};

// Where a pack is, in the image and in the walk.
template <class Config>
struct Place {
  SlotImage<Config> image;
  u32 slot;
  typename Config::Index position;
  bool exists;
};

// The two shapes of a tile. Each numbers its elements up to `count()`, and finds the pack whose number is
// `first + skipped`. The second of those is a constant, and so costs nothing in the image.

// Consecutive elements of the walk.
template <class Config>
struct Stretch {
  const SlotImage<Config>& image;
  WalkTile<Config> tile;

  u32 count() const { return u32(tile.packs_end - tile.packs_begin); }

  Place<Config> place(u32 first, u32 skipped) const {
    const u32 head = Config::has_aligned_packs ? 0 : u32(tile.packs_begin - tile.begin);
    return {image.from(skipped), head + first, tile.packs_begin + (first + skipped),
            first + skipped < count()};
  }

  template <class Visit>
  void with_loose_element(Visit visit) const {
    tile.with_loose_element(
        [&](auto position) { visit(Place<Config>{image, u32(position - tile.begin), position, true}); });
  }
};

// Some neighbouring columns of some lines. With `goes_down`, for an array that is transposed, neighbouring
// threads have one column.
template <class Config, bool goes_down>
struct Window {
  using Index = typename Config::Index;

  const SlotImage<Config>& image;
  const ScanWork& work;
  Index begin;
  u32 lines;
  u32 columns;  // Those that exist. The image has room for `work.columns`, which is a power of two.

  u32 count() const { return goes_down ? columns * work.length.value : lines * work.columns.value; }

  Place<Config> place(u32 first, u32 skipped) const {
    const u32 number = first + skipped, width = work.columns.value;
    const u32 column = goes_down ? work.length.quotient(number) : number & width - 1;
    const u32 line = goes_down ? number - column * work.length.value : number >> rs::ilog2(width);
    return {goes_down ? image : image.from(skipped), goes_down ? line * width + column : first,
            begin + line * Index(work.inner) + column, line < lines && column < columns};
  }

  template <class Visit>
  void with_loose_element(Visit) const {}
};

// Loads the inputs into the image. The whole block makes the call, and can read the image after it.
template <class Config, class In, class Tile>
void fill_image(const Walk<Config>& walk, const Tile& tile) {
  constexpr u32 pack = Config::map_pack, unroll = Config::map_unroll, stride = Config::max_threads * pack;
  const auto fetch = [&]<u32 N>(const Place<Config>& place) {
    return fetch_inputs<N, Config::crosses_runs>(InMemory<Config>{}, Point<Config>::at(walk, place.position));
  };
  const auto keep = [&]<u32 N>(const Place<Config>& place, const auto& fetched) {
    Array<In, N> items;
    open_inputs<Config>(items, fetched, fetched, typename Config::Inputs{});
    place.image.template write<(Config::has_aligned_packs && N > 1)>(items, place.slot);
  };
#pragma unroll 1
  for (u32 first = threadIdx.x * pack; first < tile.count(); first += unroll * stride) {
    const auto place = [&](u32 i) { return tile.place(first, i * stride); };
    if constexpr (Config::copies_words) {
#pragma unroll
      for (u32 i = 0; i < unroll; ++i) {
        const u8* const source = Point<Config>::at(walk, place(i).position).template address<0>();
        if (place(i).exists) platform::start_copy_to_shared(place(i).image.address(place(i).slot), source);
      }
    } else {
      // A pack that does not exist loads the tile's first, since a branch would keep the loads apart.
      decltype(fetch.template operator()<pack>(place(0))) packs[unroll];
#pragma unroll
      for (u32 i = 0; i < unroll; ++i)
        packs[i] = fetch.template operator()<pack>(place(i).exists ? place(i) : tile.place(0, 0));
#pragma unroll
      for (u32 i = 0; i < unroll; ++i) {
        if (place(i).exists) keep.template operator()<pack>(place(i), packs[i]);
      }
    }
  }
  tile.with_loose_element(
      [&](const auto& place) { keep.template operator()<1>(place, fetch.template operator()<1>(place)); });
  if constexpr (Config::copies_words) platform::wait_for_copies();
  platform::sync_block();
}

// Stores the image's results to the outputs. The whole block makes the call, once it has written them.
template <class Config, class Out, class Tile>
void drain_image(const Walk<Config>& walk, const Tile& tile) {
  if constexpr (Config::Mapped::size > 0) {
    constexpr u32 pack = Config::map_pack, unroll = Config::in_scratch ? 1 : 4;
    constexpr u32 stride = Config::max_threads * pack;
    const auto store = [&]<u32 N>(const Place<Config>& place) {
      const auto results =
          place.image.template read<Out, N, (Config::has_aligned_packs && N > 1)>(place.slot);
      store_mapped<results_array<Config> + 1, Config::crosses_runs>(Point<Config>::at(walk, place.position),
                                                                    results, typename Config::Mapped{});
    };
    platform::sync_block();
#pragma unroll 1
    for (u32 first = threadIdx.x * pack; first < tile.count(); first += unroll * stride) {
#pragma unroll
      for (u32 i = 0; i < unroll; ++i) {
        if (const auto place = tile.place(first, i * stride); place.exists)
          store.template operator()<pack>(place);
      }
    }
    tile.with_loose_element([&](const auto& place) { store.template operator()<1>(place); });
  }
}

}  // namespace redop
