// One rank's part in one call: greeting its peers, waiting for them, and barriers.
//
// Every call starts with each rank hearing from all. So once that has happened, all have ended the call
// before and made their inputs, and any algorithm may lay the shared memory out afresh.
#pragma once

#include "redop/ranks/arguments.cuh"
#include "redop/warp.cuh"

namespace redop {

// A wait looks for trouble once in this many polls.
constexpr u32 polls_between_checks = 64;

// A struct travels a word at a time, each from its own thread.
template <class Words>
u64 word_of(const Words& words, u32 number) {
  return reinterpret_cast<const u64*>(&words)[number];
}

template <class Config>
class Rank {
 public:
  static constexpr u32 ranks = Config::ranks;
  using Greetings = u64[ranks][greeting_words];

  const CollectiveOf<ranks>& call;

  explicit Rank(const CollectiveOf<ranks>& call) : call(call) {}

  u32 number() const { return u32(call.rank); }
  u32 calls() const { return progress_.calls; }
  // Step numbers never repeat. This one is the last before the call.
  u64 first_step() const { return progress_.step; }
  Own own(u64 offset) const { return call.window.at(offset); }
  u8* on(u32 peer, u64 offset) const { return call.peers[peer].window + offset; }

  static Greetings& greetings() {
    __shared__ Greetings heard;
    return heard;
  }

  static bool all_gave(GreetingWord word) {
    bool all = true;
#pragma unroll
    for (u32 peer = 0; peer < ranks; ++peer) all &= greetings()[peer][word] != 0;
    return all;
  }

  // The arrive half of the opening barrier. Like the three below, it is called by the whole block, and gives
  // false in every thread if the call is to end.
  bool greet() {
    // It does not let the next kernel start early, since that could take room which a peer's kernel needs.
    platform::wait_for_previous_grid();
    progress_ = *stored_progress(blockIdx.x);
    look_for_earlier_faults();
    if (platform::block_any(fault_ != 0)) return false;
    ++progress_.calls;
    if constexpr (Config::has_step_flags) start_era_if_due();
    store_next_progress();
    send_greetings();
    return true;
  }

  // The wait half. Nothing from a peer is trusted before this. Flagged lines alone need no acquire.
  template <bool acquires = true>
  bool hear_greetings() {
    return measure(Primitive::Greet, [&] {
      const u32 peer = threadIdx.x / greeting_words;
      const u32 word = threadIdx.x % greeting_words;
      if (peer < ranks) {
        Line line;
        const Own slot = own(mailbox(peer, word));
        const auto has_arrived = [&] {
          line = peek_line(slot);
          return has_flag(line, calls());
        };
        if (wait(peer, has_arrived) && acquires) acquire(slot);
        greetings()[peer][word] = payload_of(line);
      }
      if (platform::block_any(fault_ != 0)) return false;
      const bool differs = peer < ranks && word < fingerprint_words &&
                           greetings()[peer][word] != call.announcement.fingerprint[word];
      if (differs) {
        fault_ = fault_of(Cause::Mismatch, peer);
        call.window.record(fault_, greetings());
      }
      return !platform::block_any(differs);
    });
  }

  // A barrier among the blocks of this number on all ranks. What they wrote before it is visible after it, if
  // it `publishes`. Loads whose values have been used are complete with no fence, which is slow.
  bool arrive(bool publishes) {
    if (platform::block_any(fault_ != 0)) return false;
    ++barriers_;
    if (threadIdx.x < ranks) {
      if (publishes) platform::fence_system();
      put(on(threadIdx.x, arrival(number())), first_step() + barriers_);
    }
    return true;
  }

  bool wait_for_arrivals() {
    if (threadIdx.x < ranks) {
      const Own slot = own(arrival(threadIdx.x));
      // A peer may have arrived, then given up, and let its input be overwritten while this rank read it.
      if (wait(threadIdx.x, [&] { return acquire(slot) >= first_step() + barriers_; }))
        fault_ = peek(own(place::poison));
    }
    return !platform::block_any(fault_ != 0);
  }

  bool barrier(bool publishes = true) {
    return measure(Primitive::Barrier, [&] { return arrive(publishes) && wait_for_arrivals(); });
  }

  // Polls until `ready()`, or returns false. `as_warp` keeps a warp's lanes together, for a `ready` that
  // votes.
  template <bool as_warp = false, class Ready>
  bool wait(const u32& peer, Ready ready) {
    const u64 start = Config::counts ? platform::cycles() : 0;
    u64 since = 0;
    u64 trouble = 0;
#pragma unroll 1
    for (u32 polls = 1; !ready(); ++polls) {
      // It has been polled once more, since a peer may do its part and then depart.
      if (trouble != 0) {
        fault_ = trouble;
        return false;
      }
      if (polls % polls_between_checks != 0) continue;
      if (since == 0) since = platform::nanoseconds();
      trouble = call.window.trouble(peer, since);
      if constexpr (as_warp) trouble = shuffle(trouble, 0);
    }
    if constexpr (Config::counts) waited_ += platform::cycles() - start;
    return true;
  }

  // Every thread ends with this.
  void leave(bool can_panic) {
    if (can_panic && fault_ == 0) {
      platform::fence_system();
      fault_ = peek(own(place::poison));
    }
    if (fault_ != 0) call.window.give_up(fault_);
  }

  void count(u64 bytes) {
    if constexpr (Config::counts) bytes_ += bytes;
  }

  template <class Work>
  bool measure(Primitive primitive, Work work) {
    if constexpr (Config::counts) {
      const u64 start = platform::cycles();
      bytes_ = waited_ = 0;
      const bool is_ok = work();
      add_to_totals(primitive, {1, bytes_, platform::cycles() - start, waited_});
      return is_ok;
    } else {
      return work();
    }
  }

  // The same for work that cannot fail.
  template <class Work>
  void measure_plain(Primitive primitive, Work work) {
    measure(primitive, [&] {
      work();
      return true;
    });
  }

 private:
  // The communicator may be poisoned already, or a call that made the input may have failed.
  void look_for_earlier_faults() {
    if (threadIdx.x == 0) fault_ = peek(own(place::poison));
    // Reads of the host's memory take a microsecond each, in turn. The other blocks wait for this one's
    // greeting.
    if (blockIdx.x == 0 && threadIdx.x < max_marks && fault_ == 0) {
      const Mark& mark = call.marks[threadIdx.x];
      if (mark.record != nullptr && Window::is_marked(mark.record, mark.value))
        fault_ = fault_of(Cause::BadInput, number());
    }
  }

  // The first block also keeps the copies of those that this launch lacks.
  void store_next_progress() const {
    const Progress next{progress_.step + call.steps, progress_.calls, progress_.era};
    if (threadIdx.x == blockIdx.x ||
        (blockIdx.x == 0 && threadIdx.x >= gridDim.x && threadIdx.x < max_blocks))
      *stored_progress(threadIdx.x) = next;
  }

  void send_greetings() const {
    const u32 peer = threadIdx.x / greeting_words;
    const u32 word = threadIdx.x % greeting_words;
    if (blockIdx.x == 0 && peer < ranks) {
      const u64 payload = word < InputAddress ? word_of(call.announcement, word)
                                              : word_of(call.peers[peer].arrays, word - InputAddress);
      put_line(on(peer, mailbox(number(), word)), flagged(payload, calls()));
    }
  }

  // Bytes are each thread's own, and the rest are the warp's.
  void add_to_totals(Primitive primitive, Totals more) const {
    Totals& totals = reinterpret_cast<Totals*>(own(place::counters).address())[u32(primitive)];
    if (more.bytes != 0) platform::atomic_add_system(&totals.bytes, more.bytes);
    if (lane_id() != 0) return;
    platform::atomic_add_system(&totals.runs, more.runs);
    platform::atomic_add_system(&totals.cycles, more.cycles);
    platform::atomic_add_system(&totals.waiting_cycles, more.waiting_cycles);
  }

  Progress* stored_progress(u32 block) const {
    return reinterpret_cast<Progress*>(own(place::progress).address()) + block;
  }

  u64 mailbox(u32 sender, u32 word) const {
    return place::mailbox + ((calls() % 2 * max_ranks + sender) * greeting_words + word) * sizeof(Line);
  }

  static u64 arrival(u32 sender) { return place::arrivals + (blockIdx.x * max_ranks + sender) * 8; }

  // An LL flag has 31 bits of the step. Before they repeat, old flags are wiped, and only then are peers
  // greeted and so let in.
  void start_era_if_due() {
    if (u32((progress_.step + call.steps) >> 31) == progress_.era) return;
    progress_.step = ((progress_.step >> 31) + 1) << 31;
    progress_.era = u32(progress_.step >> 31);
    if (blockIdx.x != 0) return;
    for (u64 at = threadIdx.x * sizeof(Line); at < call.region.length; at += blockDim.x * sizeof(Line))
      put_line(own(call.region.begin + at).address(), {});
    platform::sync_block();
    platform::fence_system();
  }

  Progress progress_;
  u64 fault_ = 0;
  u32 barriers_ = 0;
  u64 bytes_ = 0;
  u64 waited_ = 0;
};

}  // namespace redop
