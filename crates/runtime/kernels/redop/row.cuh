// A row: the elements that make one output, in the order of their indices, wherever they lie in memory.
// With `Config::columns` above 1, a row is that many neighbouring rows, read side by side.
#pragma once

#include "redop/load.cuh"
#include "redop/operator.cuh"
#include "redop/problem.cuh"

namespace redop {

// Stands in for a `Blob` of a counting view, in which neighbouring columns count on.
template <u32 columns>
struct Counted {
  u64 values[columns];

  static Counted load(const u8* address) {
    Counted counted;
#pragma unroll
    for (u32 i = 0; i < columns; ++i) counted.values[i] = reinterpret_cast<u64>(address) + i;
    return counted;
  }
};

template <class Config, class Element>
struct Row {
  using Inputs = typename Config::Inputs;
  using Addresses = Array<const u8*, Inputs::size>;
  using Item = rs::Choose<Config::columns == 1, Element, Array<Element, Config::columns>>;
  template <u32 N>
  using Pack = Array<Item, N>;
  // What one load of one input gives, when elements are loaded one by one.
  template <class Part, u32 bytes = Part::bytes * Config::columns>
  using OneItem =
      rs::Choose<Part::counts, Counted<Config::columns>,
                 Blob<bytes, natural_alignment(Config::loads == Loads::Shifted ? Part::bytes : bytes)>>;

  // N items as wide loads give them: whole words of each input, or the first value of a counting one.
  template <u32 N>
  struct Fetched {
    Array<u32, N * Config::columns * Inputs::bytes / 4> words;
    Addresses at;
  };

  const ProblemOf<Config>& problem;
  Addresses start{};
  i64 output = 0;
  u64 skipped = 0;  // Elements before index 0.

  static Row first(const ProblemOf<Config>& problem) {
    Row row{problem};
    Inputs::for_each([&](auto, u32 input) { row.start[input] = problem.inputs[input]; });
    return row;
  }

  static Row number(const ProblemOf<Config>& problem, u64 position) {
    Row row = first(problem);
    row.output = row.advance(row.start, position, first_kept(problem), u32(problem.rank));
    return row;
  }

  // The row that is `distance` on along the only kept axis.
  Row later(u64 distance) const {
    Row row = *this;
    row.output += row.advance(row.start, distance, first_kept(problem), first_kept(problem) + 1);
    return row;
  }

  static u32 first_kept(const ProblemOf<Config>& problem) {
    return Config::has_runs ? u32(problem.reduced_rank) : 1;
  }

  // Only the first `valid` items are read, and the rest are unspecified.
  template <u32 N, Loads loads = Config::loads>
  Pack<N> load(u64 index, u32 valid = N) const {
    return open<N, loads>(fetch<N, loads>(index, valid));
  }

  // The first half of `load`. Wide loads stay whole words, or else each byte would wait in its own register.
  template <u32 N, Loads loads = Config::loads>
  auto fetch(u64 index, u32 valid = N) const {
    u64 left_in_run;
    const Addresses at = locate(index, left_in_run);
    const bool straddles = Config::has_runs && loads != Loads::Aligned && left_in_run < valid;
    if constexpr (loads == Loads::Strided) {
      Pack<N> pack;
      Inputs::for_each([&](auto part, u32 input) {
        using Loaded = OneItem<decltype(part)>;
        Array<Loaded, N> items;
        if (straddles) {
          gather(items, input, index, valid);
        } else {
#pragma unroll
          for (u32 i = 0; i < N; ++i) {
            items[i] = i < valid ? Loaded::load(at[input] + i * problem.axes[0].strides[input]) : Loaded{};
          }
        }
        unpack(pack, &items, part);
      });
      return pack;
    } else {
      Fetched<N> fetched;
      u32 filled = 0;
      Inputs::for_each([&](auto part, u32 input) {
        if constexpr (decltype(part)::counts) {
          fetched.at[input] = at[input];
        } else {
          const u32 in_run = straddles ? u32(left_in_run) : valid;
          const auto words = load_wide<N, loads>(part, input, at[input], index, in_run, valid, straddles);
#pragma unroll
          for (u32 word : words.items) fetched.words[filled++] = word;
        }
      });
      return fetched;
    }
  }

  template <u32 N, Loads loads = Config::loads, class Loaded>
  static Pack<N> open(const Loaded& fetched) {
    if constexpr (loads == Loads::Strided) {
      return fetched;
    } else {
      Pack<N> pack;
      u32 opened = 0;
      Inputs::for_each([&](auto part, u32 input) {
        if constexpr (decltype(part)::counts) {
          const auto counted = Counted<N * Config::columns>::load(fetched.at[input]);
          unpack(pack, &counted, part);
        } else {
          unpack(pack, &fetched.words[opened], part);
          opened += N * Config::columns * decltype(part)::bytes / 4;
        }
      });
      return pack;
    }
  }

  // Brings the row's first bytes into L2.
  void prefetch() const {
    Inputs::for_each([&](auto part, u32 input) {
      if constexpr (!decltype(part)::counts) platform::prefetch_to_l2(start[input]);
    });
  }

  Item item(u64 index) const { return load<1, Loads::Strided>(index)[0]; }

  Addresses addresses(u64 index) const {
    u64 unused;
    return locate(index, unused);
  }

  // Copies one input's values into their places in the pack's elements.
  template <u64 N, class Values, class Part>
  static void unpack(Array<Item, N>& pack, const Values* values, Part) {
    constexpr u32 bytes = Part::counts ? sizeof(u64) : Part::bytes;
    if constexpr (bytes == sizeof(Element)) {
      memcpy(&pack, values, sizeof(pack));
    } else {
#pragma unroll
      for (u32 i = 0; i < N * Config::columns; ++i) {
        u8* element = reinterpret_cast<u8*>(&pack) + i * sizeof(Element);
        memcpy(element + Part::offset, reinterpret_cast<const u8*>(values) + i * bytes, bytes);
      }
    }
  }

 private:
  // Moves to `position` along the axes from `begin` to `end`, and returns the change in the output's index.
  i64 advance(Addresses& addresses, u64 position, u32 begin, u32 end) const {
    i64 output_change = 0;
    const auto step = [&](u32 axis, u64 coordinate) {
      output_change += coordinate * problem.axes[axis].output_stride;
      Inputs::for_each(
          [&](auto, u32 input) { addresses[input] += coordinate * problem.axes[axis].strides[input]; });
    };
    // One axis is the usual case, and needs no division.
    if (begin + 1 == end) {
      step(begin, position);
    } else {
#pragma unroll 1
      for (; begin < end; ++begin) {
        const u64 outer = problem.axes[begin].size.quotient(position);
        step(begin, position - outer * problem.axes[begin].size.value);
        position = outer;
      }
    }
    return output_change;
  }

  // A run is a stretch along the innermost reduced axis.
  Addresses locate(u64 index, u64& left_in_run) const {
    Addresses at = start;
    index += skipped;
    left_in_run = 0;
    if constexpr (Config::has_runs) {
      const u64 run = problem.axes[0].size.quotient(index);
      index -= run * problem.axes[0].size.value;
      left_in_run = problem.axes[0].size.value - index;
      advance(at, run, 1, u32(problem.reduced_rank));
    }
    Inputs::for_each([&](auto part, u32 input) {
      constexpr i64 dense = (decltype(part)::counts ? 1 : decltype(part)::bytes) * Config::columns;
      at[input] += index * (Config::loads == Loads::Strided ? problem.axes[0].strides[input] : dense);
    });
    return at;
  }

  // One input's words for `valid` items, of which the first `in_run` are in the run that `address` is in.
  template <u32 N, Loads loads, class Part>
  auto load_wide(Part, u32 input, const u8* address, u64 index, u32 in_run, u32 valid, bool straddles) const {
    constexpr u32 bytes = Part::bytes * Config::columns;
    constexpr u32 count = N * bytes / 16;
    if constexpr (loads == Loads::Shifted) {
      constexpr u32 alignment = natural_alignment(Part::bytes);
      const u32 front = in_run * bytes;
      auto words = load_shifted<count, alignment>(address, 0, front);
      // The planner keeps packs no longer than runs, so the rest is in the next one.
      if (straddles) {
        const u8* next = addresses(index + in_run)[input];
        words = splice(words, load_shifted<count, alignment>(next - front, front, valid * bytes), front);
      }
      return words;
    } else {
      return load_words<count>(address, 0, valid * bytes);
    }
  }

  template <class Loaded, u64 N>
  void gather(Array<Loaded, N>& items, u32 input, u64 index, u32 valid) const {
    const u8* address = nullptr;
    u64 left_in_run = 0;
#pragma unroll
    for (u32 i = 0; i < N; ++i) {
      if (i < valid && left_in_run == 0) address = locate(index + i, left_in_run)[input];
      items[i] = i < valid ? Loaded::load(address) : Loaded{};
      address += problem.axes[0].strides[input];
      --left_in_run;
    }
  }
};

// The operator over a row's items.
template <class Config, class Op>
decltype(auto) across_columns(const Op& op) {
  if constexpr (Config::columns == 1) {
    return op;
  } else {
    return each<Config::columns>(op);
  }
}

}  // namespace redop
