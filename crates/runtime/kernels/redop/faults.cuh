// How a kernel tells the host of a fault. `gpu/watches.rs` is the other side.
#pragma once

#include "redop/rust.cuh"

namespace redop {

// In device memory, where any number of threads can try it cheaply.
struct FaultGate {
  u64 call;     // The last call to have reported.
  u64 has_run;  // The host clears this, to learn whether a graph has been launched since.
};

// In host memory, so that looking at it takes no copy.
struct FaultRecord {
  u64 call;
  u64 code;  // An `rs::Panic`, or a code for bad input.
  // For offsets: the segment, its beginning and its end. For a key: its position, its value and the groups.
  u64 details[3];
};

// Where a call reports its first fault. One that is left empty drops it.
struct FaultSink {
  static constexpr u64 bad_offsets = 100, bad_signed_offsets = 101, bad_key = 102, bad_signed_key = 103;

  FaultGate* gate = nullptr;
  FaultRecord* record = nullptr;
  u64 call = 0;

  void report(u64 code, u64 first = 0, u64 second = 0, u64 third = 0) const {
    if (gate == nullptr || platform::atomic_exchange(&gate->call, call) == call) return;
    *record = {call, code, {first, second, third}};
  }

  // A kernel that can fault ends with this.
  void check_in() const {
    if (gate != nullptr && (threadIdx.x | blockIdx.x | blockIdx.y) == 0) gate->has_run = 1;
  }
};

}  // namespace redop
