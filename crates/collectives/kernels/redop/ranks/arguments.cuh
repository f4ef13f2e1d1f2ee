// The last parameter of a collective's kernel. `gpu/arguments.rs` declares the same structs.
#pragma once

#include "redop/ranks/window.cuh"

namespace redop {

enum class Kind { ReduceScatter, AllGather, AllReduce, AllToAll };

constexpr bool reduces(Kind kind) { return kind == Kind::ReduceScatter || kind == Kind::AllReduce; }

// The most calls that may yet fail, of those that made an input, that a kernel checks.
constexpr u32 max_marks = 4;

struct Range {
  u64 begin;
  u64 length;

  u64 end() const { return begin + length; }

  // Up to `most` elements, from `skipped` on.
  Range piece(u64 skipped, u64 most) const {
    return {begin + skipped, rs::min(rs::saturating_sub(length, skipped), most)};
  }
};

// A word in this rank's host memory, and the value that it has once a call has failed.
struct Mark {
  u8* record;
  u64 value;
};

// The start of a greeting, which every peer gets.
struct Announcement {
  u64 fingerprint[fingerprint_words];
  u64 multicast_input;  // The input's multicast address, or 0 if it has none.
};

// The rest of it: this rank's arrays as one peer addresses them, or 0 where it cannot. In an all-to-all
// the input starts with what that peer gets.
struct SharedArrays {
  u64 input;
  u64 output;
};

struct Peer {
  u8* window;
  Range part;       // Of the input, the output or both: whichever holds every rank's elements.
  Range sent;       // In an all-to-all, what it gets of the input. `part` is then of the output.
  u64 after_steps;  // The rank that many steps on along the ring.
  SharedArrays arrays;
};

struct Collective {
  Window window;
  u64 rank;
  Announcement announcement;
  u8* multicast;  // The windows' multicast address.
  Range region;   // The bytes of a window that the algorithm uses.
  u64 longest;    // Of the parts.
  u64 chunk;      // The elements of a part that are in flight at once.
  u64 steps;      // At least as many as any block or channel takes.
  Mark marks[max_marks];
};

template <u32 ranks>
struct CollectiveOf : Collective {
  Peer peers[ranks];

  // What a rank gets of this one's input, in a call of that kind.
  template <Kind kind>
  Range input_for(u32 peer) const {
    if constexpr (kind == Kind::AllToAll) return peers[peer].sent;
    if constexpr (kind == Kind::AllGather) return {0, peers[rank].part.length};
    return peers[peer].part;
  }
};

static_assert(sizeof(CollectiveOf<1>) == sizeof(Collective) + sizeof(Peer));
static_assert(sizeof(Announcement) == 8 * InputAddress);
static_assert(sizeof(Announcement) + sizeof(SharedArrays) == 8 * greeting_words);

}  // namespace redop

#include "redop/ranks/arguments_layout.cuh"
