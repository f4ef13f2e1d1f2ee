// What one thread of a scan does with a chunk: some consecutive elements of a row, in the image.
#pragma once

#include "redop/scan_image.cuh"
#include "redop/subtrees.cuh"

namespace redop {

struct Chunk {
  u32 slot;          // Of its first element.
  u32 count;         // Of its elements. A whole chunk has `work.chunk`.
  u32 number;        // The whole chunks of its row that are before it in the tile.
  u64 index;         // Of its first element.
  u32 restarts = 0;  // A bit for each element that starts a new segment. `Grouping::Pairwise` has none.
};

template <class Config, class Op>
struct Chunks {
  using In = typename Op::In;
  using Acc = typename Op::Acc;
  using Out = typename Op::Out;
  static constexpr u32 pack = Config::pack;

  const Op& op;
  SlotImage<Config> image;
  i32 step;  // In slots, from each element of a row to the next.

  // The partial result of a whole chunk.
  Acc total(const Chunk& chunk) const {
    if constexpr (Config::grouping == Grouping::Pairwise) {
      return lift_pack(op, read<pack>(chunk, 0), chunk.index);
    } else {
      Acc acc = op.identity();
#pragma unroll 1
      for (u32 done = 0; done < chunk.count; done += pack)
        op.fold(acc, read<pack>(chunk, done), chunk.index + done);
      return acc;
    }
  }

  // Replaces its elements with their results, and gives the partial result of all up to its end. Any `carry`
  // comes before even the earlier subtrees.
  Acc scan(const Chunk& chunk, const Earlier<Acc>& earlier, const Acc* carry = nullptr) const {
    if constexpr (Config::grouping == Grouping::Pairwise) {
      return scan_pairwise(chunk, earlier, carry);
    } else {
      const Acc before = earlier.joined(op);
      return scan_in_order(chunk, Config::takes_carries ? op.combine(*carry, before) : before);
    }
  }

 private:
  template <u32 N>
  Array<In, N> read(const Chunk& chunk, u32 done) const {
    return image.template read<In, N, (Config::has_aligned_chunks && N > 1)>(chunk.slot + done * step, step);
  }

  template <u64 N>
  void write(const Array<Out, N>& results, const Chunk& chunk, u32 done) const {
    image.template write<(Config::has_aligned_chunks && N > 1)>(results, chunk.slot + done * step, step);
  }

  Acc scan_in_order(const Chunk& chunk, Acc acc) const {
    u64 index = chunk.index;
    u32 done = 0, restarts = chunk.restarts;
    const auto take = [&]<u32 N>() {
      const auto items = read<N>(chunk, done);
      Array<Out, N> results;
#pragma unroll
      for (u32 i = 0; i < N; ++i) {
        if (restarts >> i & 1) acc = op.identity(), index = 0;
        if constexpr (Config::is_exclusive) results[i] = op.finish(acc, index);
        acc = op.combine(acc, op.lift(items[i], index++));
        if constexpr (!Config::is_exclusive) results[i] = op.finish(acc, index);
      }
      write(results, chunk, done);
      done += N, restarts >>= N;
    };
#pragma unroll 1
    while (done + pack <= chunk.count) take.template operator()<pack>();
#pragma unroll 1
    while (pack > 1 && done < chunk.count) take.template operator()<1>();
    return acc;
  }

  // A chunk is one pack. Each subtree is joined to every prefix by itself, since that is the pairwise tree.
  Acc scan_pairwise(const Chunk& chunk, const Earlier<Acc>& earlier, const Acc* carry) const {
    // Number i is of the first i elements.
    Array<Acc, pack + 1> prefixes;
    prefixes[0] = op.identity();
    if (chunk.count == pack) {
      const auto items = read<pack>(chunk, 0);
#pragma unroll
      for (u32 i = 0; i < pack; ++i) prefixes[i + 1] = op.lift(items[i], chunk.index + i);
    } else {
#pragma unroll
      for (u32 i = 0; i < pack; ++i)
        prefixes[i + 1] = i < chunk.count ? op.lift(read<1>(chunk, i)[0], chunk.index + i) : op.identity();
    }
#pragma unroll
    for (u32 distance = 1; distance < pack; distance *= 2) {
#pragma unroll
      for (u32 i = 0; i < pack; ++i) {
        if (i & distance) prefixes[i + 1] = op.combine(prefixes[i & -distance], prefixes[i + 1]);
      }
    }
    bool is_first = true;
    const auto join = [&](const Acc& subtree) {
      prefixes[0] = is_first ? subtree : op.combine(subtree, prefixes[0]);
      is_first = false;
#pragma unroll
      for (u32 i = 1; i <= pack; ++i) prefixes[i] = op.combine(subtree, prefixes[i]);
    };
    earlier.for_each(join);
    if constexpr (Config::takes_carries) join(*carry);

    const auto result = [&](u32 i) {
      const u32 taken = i + !Config::is_exclusive;
      return op.finish(prefixes[taken], chunk.index + taken);
    };
    Acc last = prefixes[pack];
    if (chunk.count == pack) {
      Array<Out, pack> results;
#pragma unroll
      for (u32 i = 0; i < pack; ++i) results[i] = result(i);
      write(results, chunk, 0);
    } else {
#pragma unroll
      for (u32 i = 0; i + 1 < pack; ++i) {
        if (i < chunk.count) write(Array<Out, 1>{result(i)}, chunk, i);
        if (i + 1 == chunk.count) last = prefixes[i + 1];
      }
    }
    return last;
  }
};

}  // namespace redop
