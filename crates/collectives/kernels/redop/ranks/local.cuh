// This rank's own input and output, whatever their layouts, and reducing one element from each rank.
#pragma once

#include "redop/ranks/rank.cuh"
#include "redop/store.cuh"

namespace redop {

// How many of the N elements from `at` on are below `length`.
template <u32 N>
u32 valid_of(u64 at, u64 length) {
  return u32(rs::min(rs::saturating_sub(length, at), u64(N)));
}

template <class Config, class Op>
struct Local {
  using Input = Row<Config, typename Op::In>;
  using Pack = Array<typename Op::In, Config::pack>;

  const ProblemOf<Config>& problem;

  // `valid` is at least 1.
  auto fetch(u64 index, u32 valid) const {
    return Input::first(problem).template fetch<Config::pack>(index, valid);
  }

  // A short pack is filled up with its first element, so that the operator sees only real ones.
  template <class Fetched>
  static Pack open(const Fetched& fetched, u32 valid) {
    Pack pack = Input::template open<Config::pack>(fetched);
    if (reduces(Config::kind) && valid < Config::pack) {
#pragma unroll
      for (u32 i = 1; i < Config::pack; ++i) pack[i] = i < valid ? pack[i] : pack[0];
    }
    return pack;
  }

  template <u64 N>
  void store(u64 index, const Array<typename Op::Out, N>& values, u32 valid = N) const {
    if constexpr (Config::has_dense_output) {
      store_elements(problem.outputs[0].data + index * sizeof(values[0]), values, valid);
    } else {
#pragma unroll
      for (u32 i = 0; i < N; ++i) {
        if (i < valid) store_value<Config>(problem, index + i, values[i]);
      }
    }
  }

  // Reads the pack that is `at` elements into each piece that long, and then hands each to `use(peer, at,
  // pack)`. Each further turn takes those a warp's packs later. Pieces are shorter than 2^32.
  template <u32 count, u32 turns = 1, class Piece, class Use>
  void for_parts(u32 at, Piece piece_of, Use use) const {
    decltype(fetch(0, 1)) fetched[count][turns]{};
    const auto for_each = [&](auto visit) {
#pragma unroll
      for (u32 i = 0; i < count * turns; ++i) {
        const u32 peer = i / turns, turn = i % turns, here = at + turn * warp_size * Config::pack;
        const Range piece = piece_of(peer);
        const u32 length = u32(piece.length);
        if (here < length) visit(fetched[peer][turn], peer, here, rs::min(length - here, Config::pack));
      }
    };
    for_each(
        [&](auto& pack, u32 peer, u32 here, u32 valid) { pack = fetch(piece_of(peer).begin + here, valid); });
    for_each([&](auto& pack, u32 peer, u32 here, u32 valid) { use(peer, here, open(pack, valid)); });
  }
};

// The pairwise tree over ranks, which is right for every operator and order.
template <class Op, u64 N, u64 ranks>
Array<typename Op::Out, N> reduce_ranks(const Op& op, const Array<typename Op::In, N> (&packs)[ranks]) {
  const auto all = each<N>(op);
  return all.finish(tree<ranks>(all, [&](u32 rank) { return all.lift(packs[rank], rank); }), ranks);
}

}  // namespace redop
