// Each rank pushes its elements, with flags, into slots that its peers poll. There is no barrier and no
// fence.
//
// Calls take turns at two sets of slots. A peer cannot be two calls ahead, so a set is free without asking.
// A reader wipes what it has read, so a flag is never stale.
#pragma once

#include "redop/ranks/local.cuh"

namespace redop {

template <class Config, class Op>
class LowLatency {
  using Pack = typename Local<Config, Op>::Pack;
  using Payloads = UnitsOf<u64, Pack>;
  static constexpr u32 ranks = Config::ranks;
  static constexpr u32 lines = sizeof(Payloads) / 8;
  static constexpr u32 flag = 1;

 public:
  const Op& op;
  const Local<Config, Op> local;
  Rank<Config>& rank;

  // A message that outgrows the slots takes several rounds, with barriers between.
  void run() {
    const auto& call = rank.call;
    for (u64 done = 0;; done += call.chunk) {
      rank.measure_plain(Primitive::Push, [&] { push(done); });
      if (done == 0 && !rank.template hear_greetings<false>()) return;
      rank.measure(Primitive::Collect, [&] { return collect(done); });
      if (done + call.chunk >= call.longest || !rank.barrier()) return;
    }
  }

 private:
  static u32 first() { return (blockIdx.x * blockDim.x + threadIdx.x) * Config::pack; }
  static u32 step() { return gridDim.x * blockDim.x * Config::pack; }

  u64 slot(u32 sender, u32 line, u32 at) const {
    const Range region = rank.call.region;
    const u32 position = ((sender * lines + line) * u32(rank.call.chunk) + at) / Config::pack;
    return region.begin + rank.calls() % 2 * (region.length / 2) + u64(position) * sizeof(Line);
  }

  void send(u32 peer, u32 at, const Pack& pack) {
    const Payloads payloads = to_units<u64>(pack);
#pragma unroll
    for (u32 line = 0; line < lines; ++line)
      put_line(rank.on(peer, slot(rank.number(), line, at)), flagged(payloads[line], flag));
    rank.count(sizeof(pack));
  }

  void push(u64 done) {
    const auto& call = rank.call;
    const Range whole = Range{0, call.longest}.piece(done, call.chunk);
#pragma unroll 1
    for (u32 at = first(); at < whole.length; at += step()) {
      const auto piece_of = [&](u32 peer) {
        return call.template input_for<Config::kind>(peer).piece(done, call.chunk);
      };
      if constexpr (Config::kind == Kind::ReduceScatter || Config::kind == Kind::AllToAll) {
        local.template for_parts<ranks>(at, piece_of,
                                        [&](u32 peer, u32, const Pack& pack) { send(peer, at, pack); });
      } else {
        const auto to_all = [&](u32, u32, const Pack& pack) {
#pragma unroll
          for (u32 peer = 0; peer < ranks; ++peer) send(peer, at, pack);
        };
        local.template for_parts<1>(at, piece_of, to_all);
      }
    }
  }

  // Parts may end before `done + at`, and nothing is awaited of those. The whole warp makes the call, and its
  // lanes wait together, so that they stay together.
  bool receive(u64 done, u32 at, Pack (&packs)[ranks]) {
    const auto is_coming = [&](u32 peer) {
      return done + at < rank.call.peers[reduces(Config::kind) ? rank.number() : peer].part.length;
    };
    u32 late = 0;
    const auto have_arrived = [&] {
      Line found[ranks][lines]{};
#pragma unroll
      for (u32 i = 0; i < ranks * lines; ++i) {
        if (reduces(Config::kind) || is_coming(i / lines))
          found[i / lines][i % lines] = peek_line(rank.own(slot(i / lines, i % lines, at)));
      }
      bool all = true;
#pragma unroll
      for (u32 peer = 0; peer < ranks; ++peer) {
        Payloads payloads;
#pragma unroll
        for (u32 line = 0; line < lines; ++line) {
          payloads[line] = payload_of(found[peer][line]);
          if (is_coming(peer) && !has_flag(found[peer][line], flag)) {
            all = false;
            late = peer;
          }
        }
        packs[peer] = from_units<Pack>(payloads.items);
      }
      const u32 waiting = platform::warp_ballot(whole_warp, !all);
      if (waiting != 0) late = shuffle(late, rs::trailing_zeros(waiting));
      return waiting == 0;
    };
    if (!rank.template wait<true>(late, have_arrived)) return false;
#pragma unroll
    for (u32 i = 0; i < ranks * lines; ++i) {
      if (!is_coming(i / lines)) continue;
      put_line(rank.own(slot(i / lines, i % lines, at)).address(), {});
      rank.count(i % lines == 0 ? sizeof(Pack) : 0);
    }
    return true;
  }

  bool collect(u64 done) {
    const auto& call = rank.call;
    const u64 length = reduces(Config::kind) ? call.peers[rank.number()].part.length : call.longest;
    const Range own = Range{0, length}.piece(done, call.chunk);
#pragma unroll 1
    for (u32 at = first(); platform::warp_any(whole_warp, at < own.length); at += step()) {
      Pack packs[ranks];
      if (!receive(done, at, packs)) return false;
      if (at >= own.length) continue;
      if constexpr (reduces(Config::kind)) {
        local.store(done + at, reduce_ranks(op, packs), valid_of<Config::pack>(at, own.length));
      } else {
#pragma unroll
        for (u32 peer = 0; peer < ranks; ++peer) {
          const Range part = call.peers[peer].part;
          const u32 valid = valid_of<Config::pack>(done + at, part.length);
          if (valid > 0) local.store(part.begin + done + at, packs[peer], valid);
        }
      }
    }
    return true;
  }
};

}  // namespace redop
