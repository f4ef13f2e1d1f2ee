// A channel is one warp on each rank, joined to its neighbours by FIFOs with flow control. Channels never
// wait for each other, so one's latency hides behind another's work.
#pragma once

#include "redop/ranks/protocols.cuh"
#include "redop/ranks/rank.cuh"

namespace redop {

// The neighbours on one side: number k is rank `first + 2^k - 1`. Its link ends at port `port + k` here, and
// at `far_port` there. A port has a FIFO that is read here, and the count of what the neighbour has read.
struct Fan {
  u32 count;
  u32 first;
  u32 port = 0;
  u32 far_port = 0;

  u32 peer(u32 k) const { return first + (1u << k) - 1; }
};

// Every function is called by the whole warp, and returns false in all of it if the call is to end.
template <class Config>
struct Channel {
  using Protocol = typename Config::Protocol;
  // Twice the slices of a chunk, or else a ring could fill up with every rank waiting to send.
  static constexpr u32 slots = 4;

  Rank<Config>& rank;
  u32 number;
  Fan in;
  Fan out;
  u32 received = 0;
  u32 sent = 0;
  u32 may_send = slots;  // Known to have room, so that most sends poll nothing.

  // Before a step: waits for room, and under a fenced protocol for the slices.
  bool await(bool receives, bool sends) {
#pragma unroll 1
    for (u32 k = 0; Protocol::is_fenced && receives && k < in.count; ++k) {
      const Own posted = rank.own(posted_at(in.port + k));
      const auto is_posted = [&] {
        return platform::warp_all(whole_warp, acquire(posted) >= step(received));
      };
      if (!rank.template wait<true>(in.peer(k), is_posted)) return false;
    }
    if (!sends || sent < may_send) return true;
    u64 least = ~0ull;
#pragma unroll 1
    for (u32 k = 0; k < out.count; ++k) {
      const Own freed = rank.own(freed_at(out.port + k));
      u64 found;
      const auto has_room = [&] {
        found = peek(freed);
        return platform::warp_all(whole_warp, found >= step(sent - slots));
      };
      if (!rank.template wait<true>(out.peer(k), has_room)) return false;
      least = rs::min(least, found);
    }
    may_send = platform::shuffle(whole_warp, u32(least - rank.first_step()), 0) + slots;
    return true;
  }

  template <u64 K>
  bool read(u32 k, Array<Line, K>& lines, u32 active) {
    const Own from = rank.own(slot(in.port + k, received));
    return rank.template wait<true>(in.peer(k),
                                    [&] { return Protocol::read(from, lines, active, step(received)); });
  }

  template <u64 K>
  void write(const Array<Line, K>& lines, u32 active) {
    static_assert(Protocol::rows(K) * row_bytes <= Config::slot_bytes);
#pragma unroll 1
    for (u32 k = 0; k < out.count; ++k)
      Protocol::write(rank.on(out.peer(k), slot(out.far_port, sent)), lines, active, step(sent));
  }

  // After a step. Flagged lines have been checked, and so are already read when their slot is freed.
  void post(bool receives, bool sends) {
    platform::sync_warp();
    const u32 lane = lane_id();
    const bool frees = receives && lane < in.count;
    const bool posts = Protocol::is_fenced && sends && lane < out.count;
    if (Protocol::is_fenced && (frees || posts)) platform::fence_system();
    if (posts) put(rank.on(out.peer(lane), posted_at(out.far_port)), step(sent));
    if (frees) put(rank.on(in.peer(lane), freed_at(in.far_port)), step(received));
    received += receives;
    sent += sends;
  }

 private:
  u64 step(u32 count) const { return rank.first_step() + 1 + count; }
  u64 port_at(u32 port) const {
    constexpr u32 port_bytes = sizeof(Port);
    return place::ports + number * (max_ports * port_bytes) + port * port_bytes;
  }
  u64 posted_at(u32 port) const { return port_at(port) + offsetof(Port, posted); }
  u64 freed_at(u32 port) const { return port_at(port) + offsetof(Port, freed); }

  // This lane's line in the first row.
  u64 slot(u32 port, u32 count) const {
    const u32 position = (number * Config::ports + port) * slots + count % slots;
    return rank.call.region.begin + u64(position) * Config::slot_bytes + lane_id() * sizeof(Line);
  }
};

}  // namespace redop
