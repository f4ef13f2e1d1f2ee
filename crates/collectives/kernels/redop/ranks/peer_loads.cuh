// Each rank loads its part from every peer, and reduces it.
//
// If every rank's buffers are symmetric, they are read and written where they lie. If not, each block copies
// a chunk at a time into its own staging memory, for the same block on the other ranks.
#pragma once

#include "redop/ranks/local.cuh"
#include "redop/ranks/multicast.cuh"
#include "redop/ranks/spread.cuh"

namespace redop {

enum class Switch { Unused, Real, Imitated };

template <class Config, class Op>
class PeerLoads {
  using In = typename Op::In;
  using Out = typename Op::Out;
  static constexpr u32 ranks = Config::ranks;
  static constexpr u32 pack = Config::pack;
  static constexpr Kind kind = Config::kind;
  // The parts of its input that a rank stages.
  static constexpr u32 parts = kind == Kind::AllGather ? 1 : ranks;
  // Whether it can read its own part where that lies, as it reads a peer's.
  static constexpr bool has_plain_input = Config::loads == Loads::Aligned && Config::Inputs::size == 1 &&
                                          Config::Inputs::bytes == sizeof(In) &&
                                          Config::use_of_switch == Switch::Unused;

  struct Addresses {
    u64 inputs[ranks];
    u64 outputs[ranks];
  };

 public:
  const Op& op;
  const Local<Config, Op> local;
  Rank<Config>& rank;

  void run() {
    const auto& call = rank.call;
    if (!rank.hear_greetings()) return;
    const bool is_direct =
        rank.all_gave(InputAddress) && (kind != Kind::AllReduce || rank.all_gave(OutputAddress));
    if (threadIdx.x < ranks) {
      const u64 window = reinterpret_cast<u64>(rank.on(threadIdx.x, 0));
      addresses().inputs[threadIdx.x] = is_direct ? rank.greetings()[threadIdx.x][InputAddress] : window;
      addresses().outputs[threadIdx.x] = is_direct ? rank.greetings()[threadIdx.x][OutputAddress] : window;
    }
    platform::sync_block();

    const u64 span = is_direct ? call.longest : call.chunk;
    const Crew crew = is_direct ? Crew::of_grid() : Crew::of_block();
    u32 half = 0;
#pragma unroll 1
    for (u64 done = is_direct ? 0 : blockIdx.x * span; done < call.longest;
         done += gridDim.x * span, half ^= 1) {
      if (!is_direct) {
        rank.measure_plain(Primitive::Stage, [&] { stage(done, half); });
        if (!rank.barrier()) return;
      }
      if constexpr (!reduces(kind)) {
        const u64 offset = is_direct ? 0 : staged_input(half, kind == Kind::AllGather ? 0 : rank.number());
        gather(crew, addresses().inputs, done, span, [&](u32) { return offset; });
      } else {
        const Range own = call.peers[rank.number()].part.piece(done, span);
        const u64 from = is_direct ? own.begin * sizeof(In) : staged_input(half, rank.number());
        const u64 to = is_direct ? own.begin * sizeof(Out) : staged_result(rank.number());
        const u8* multicast = is_direct ? shared_multicast() : call.multicast;
        rank.measure_plain(Primitive::Reduce, [&] { reduce(crew, multicast, from, to, done, own.length); });
      }
      // A rank may not go on, and change its input, while peers still read it.
      if ((is_direct || kind == Kind::AllReduce) && !rank.barrier(kind == Kind::AllReduce)) return;
      if constexpr (kind == Kind::AllReduce) {
        if (!is_direct)
          gather(crew, addresses().outputs, done, span, [&](u32 peer) { return staged_result(peer); });
      }
    }
  }

 private:
  static Addresses& addresses() {
    __shared__ Addresses shared;
    return shared;
  }

  // A block has two chunks of each part, so that staging the next needs no barrier, and one of each result.
  u64 chunk_bytes(u64 size) const { return (rank.call.chunk * size + 15) / 16 * 16; }
  u64 staged_input(u32 half, u32 part) const {
    return rank.call.region.begin + ((blockIdx.x * 2 + half) * parts + part) * chunk_bytes(sizeof(In));
  }
  u64 staged_result(u32 part) const {
    return rank.call.region.end() - (blockIdx.x * ranks + part + 1) * chunk_bytes(sizeof(Out));
  }

  // The switch reads every rank at one offset, so all inputs must lie at the same one.
  const u8* shared_multicast() const {
    u64 address = rank.greetings()[0][MulticastAddress];
#pragma unroll
    for (u32 peer = 1; peer < ranks; ++peer)
      address = rank.greetings()[peer][MulticastAddress] == address ? address : 0;
    return reinterpret_cast<const u8*>(address);
  }

  // The address of this rank's own part of its plain input, from element `done` on.
  u64 own_part(u64 done) const {
    const u64 first = rank.call.template input_for<kind>(rank.number()).begin + done;
    return reinterpret_cast<u64>(local.problem.inputs[0]) + first * sizeof(In);
  }

  void stage(u64 done, u32 half) {
    const auto& call = rank.call;
    const auto piece_of = [&](u32 part) {
      const bool stays = has_plain_input && kind != Kind::AllGather && part == rank.number();
      return call.template input_for<kind>(part).piece(done, stays ? 0 : call.chunk);
    };
    const auto store = [&](u32 part, u32 at, const Array<In, pack>& values) {
      store_plain(rank.own(staged_input(half, part) + at * sizeof(In)).address(), values);
      rank.count(sizeof(values));
    };
    constexpr u32 turns = Config::stage_unroll;
    const u32 first = (threadIdx.x / warp_size * turns * warp_size + lane_id()) * pack;
#pragma unroll 1
    for (u32 at = first; at < call.chunk; at += blockDim.x * turns * pack)
      local.template for_parts<parts, turns>(at, piece_of, store);
  }

  // Reduces this rank's part from element `done` on. An all-reduce also gives peers the results, at byte
  // `to`.
  void reduce(Crew crew, const u8* multicast, u64 from, u64 to, u64 done, u64 length) {
    const u64 first = kind == Kind::AllReduce ? rank.call.peers[rank.number()].part.begin + done : done;
    const auto deliver = [&](u64 at, const auto& results) {
      local.store(first + at, results);
#pragma unroll
      for (u32 peer = 0; peer < ranks; ++peer) {
        if (kind == Kind::AllReduce && peer != rank.number())
          store_elements(reinterpret_cast<u8*>(addresses().outputs[peer] + to + at * sizeof(Out)), results);
      }
      rank.count(sizeof(results) / sizeof(Out) * sizeof(In) * ranks);
    };
    const Sources<In, ranks> sources{addresses().inputs, from, has_plain_input ? rank.number() : ranks,
                                     own_part(done)};
    const auto by_switch = [&](Range middle) {
      if constexpr (Config::use_of_switch != Switch::Unused) {
        if (multicast == nullptr) return false;
        reduce_by_switch(crew, sources, multicast + from, middle, deliver);
      }
      return Config::use_of_switch != Switch::Unused;
    };
    const auto use = [&](u64 at, const auto& packs) { deliver(at, reduce_ranks(op, packs)); };
    read_all<pack, Config::unroll>(crew, sources, length, use, by_switch);
  }

  template <class Deliver>
  void reduce_by_switch(Crew crew, Sources<In, ranks> sources, const u8* multicast, Range range,
                        Deliver deliver) {
    const auto load = [&](u64 at) {
      if constexpr (Config::use_of_switch == Switch::Real) {
        return switch_reduce<Config::operation, In>(multicast + at * sizeof(In));
      } else {
        return imitate_switch<Config::operation, In, ranks>(
            [&](u32 peer) { return sources.address(peer, at); });
      }
    };
    platform::fence_aliases();
    const auto all = each<pack>(op);
    for_packs<pack, Config::switch_unroll>(crew, range, Range{}, load,
                                           [&](u64 at, const Array<In, pack>& reduced) {
                                             deliver(at, all.finish(all.lift(reduced, 0), ranks));
                                           });
  }

  // Copies a piece of each rank's part to the output. An all-reduce's peers have put theirs in this rank's
  // memory, and its own is in the output already.
  template <class OffsetOf>
  void gather(Crew crew, const u64* bases, u64 done, u64 span, OffsetOf offset_of) {
    constexpr bool is_here = kind == Kind::AllReduce;
    rank.measure_plain(Primitive::Gather, [&] {
#pragma unroll 1
      for (u32 turn = is_here ? 1 : 0; turn < ranks; ++turn) {
        // Each rank starts at a different peer, and each peer gets different warps first.
        const u32 peer = (rank.number() + turn) % ranks;
        const Range piece = rank.call.peers[peer].part.piece(done, span);
        if (piece.length == 0) continue;
        const bool is_own = has_plain_input && turn == 0;
        const Sources<Out, 1> source{bases + (is_here ? rank.number() : peer), offset_of(peer),
                                     is_own ? 0u : 1u, own_part(done)};
        // As at the root of a broadcast.
        const bool is_in_place =
            is_own && Config::has_dense_output &&
            source.address(0, 0) == local.problem.outputs[0].data + piece.begin * sizeof(Out);
        if (is_in_place) continue;
        const auto use = [&](u64 at, const auto& packs) {
          local.store(piece.begin + at, packs[0]);
          rank.count(sizeof(packs));
        };
        read_all<pack, Config::gather_unroll>(crew.turned(turn, ranks), source, piece.length, use,
                                              [](Range) { return false; });
      }
    });
  }
};

}  // namespace redop
