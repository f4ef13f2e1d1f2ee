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
  u64 code;  // An `rs::Panic`, or a code for bad offsets, which use the rest.
  u64 segment;
  u64 begin;
  u64 end;
};

// Where a call reports its first fault. One that is left empty drops it.
struct FaultSink {
  static constexpr u64 bad_offsets = 100, bad_signed_offsets = 101;

  FaultGate* gate = nullptr;
  FaultRecord* record = nullptr;
  u64 call = 0;

  void report(u64 code, u64 segment = 0, u64 begin = 0, u64 end = 0) const {
    if (gate == nullptr || platform::atomic_exchange(&gate->call, call) == call) return;
    *record = {call, code, segment, begin, end};
  }

  // A kernel that can fault ends with this.
  void check_in() const {
    if (gate != nullptr && (threadIdx.x | blockIdx.x | blockIdx.y) == 0) gate->has_run = 1;
  }
};

}  // namespace redop
