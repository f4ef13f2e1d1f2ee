// Joins the results of several blocks within one launch, and orders a launch after the one before it.
#pragma once

#include "redop/block.cuh"

namespace redop {

// Our kernels may start while the previous one in the stream still runs, so each begins with this.
inline void wait_for_previous_kernel() {
  platform::wait_for_previous_grid();
  platform::allow_next_grid();
}

// Each word travels with its own flag in one 8-byte store, so that no fence is needed. The slots are zero
// before.
template <class T>
void post_value(u64* slots, const T& value) {
  constexpr u32 count = sizeof(Words<T>) / 4;
  const auto words = to_words(value);
#pragma unroll(count <= 64 ? 64 : 4)
  for (u32 i = 0; i < count; ++i) platform::store_volatile(slots + i, 1ull << 32 | words[i]);
}

template <class T>
T wait_for_value(const u64* slots, u32 max_polls) {
  constexpr u32 count = sizeof(Words<T>) / 4;
  Words<T> words;
  for (u32 polls = 0;; ++polls) {
    u32 arrived = 1;
#pragma unroll(count <= 64 ? 64 : 4)
    for (u32 i = 0; i < count; ++i) {
      const u64 posted = platform::load_volatile(slots + i);
      words[i] = u32(posted);
      arrived &= u32(posted >> 32);
    }
    if (arrived) break;
    if (polls == max_polls) platform::trap();
  }
  return from_words<T>(words);
}

// Waits for a value, and leaves its slots empty for the next launch.
template <class T>
T collect(u64* slots) {
  // The stores were issued before this block drew its ticket, so only a broken GPU gets to the limit.
  const T value = wait_for_value<T>(slots, 1 << 24);
  for (u32 i = 0; i < sizeof(Words<T>) / 4; ++i) slots[i] = 0;
  return value;
}

// Brings thread 0's `acc` of `blocks` blocks together. There are no more blocks than threads in one. Returns
// true in the block that gets here last, whose thread b then holds block b's.
// `mailbox` is a ticket counter and a slot for each word of each block: all zero before, and after.
template <class Acc>
bool grid_gather(Acc& acc, u32 block, u32 blocks, u64* mailbox) {
  constexpr u32 count = sizeof(Words<Acc>) / 4;
  u64* const slots = mailbox + 1;
  bool is_last = false;
  if (threadIdx.x == 0) {
    post_value(slots + block * count, acc);
    is_last = platform::atomic_increment(reinterpret_cast<u32*>(mailbox), blocks - 1) == blocks - 1;
  }
  if (!platform::block_any(is_last)) return false;
  if (threadIdx.x < blocks) acc = collect<Acc>(slots + threadIdx.x * count);
  return true;
}

}  // namespace redop
