// The host's twin of `redop/platform.cuh`, in the same order. Its first two sections are in `arithmetic.h`.
//
// A volatile access stands for any that is coherent. The machine may change threads before a volatile load.
#pragma once

#include "arithmetic.h"
#include "prelude.h"

namespace redop::platform {

// ---- Warps ----

inline u32 lane_id() { return stand_in::stand_in_lane; }

inline void sync_warp() { __syncwarp(); }
inline bool warp_any(u32 mask, bool vote) { return __any_sync(mask, vote); }
inline bool warp_all(u32 mask, bool vote) { return __all_sync(mask, vote); }
inline u32 warp_ballot(u32 mask, bool vote) { return __ballot_sync(mask, vote); }

template <class Word>
Word shuffle(u32 mask, Word word, u32 source, u32 width = 32) {
  return __shfl_sync(mask, word, source, width);
}

inline u32 shuffle_down(u32 mask, u32 word, u32 distance) { return __shfl_down_sync(mask, word, distance); }

enum class Operation { Add, And, Or, Xor, Min, Max };

template <Operation operation, class T>
T apply(T a, T b) {
  using enum Operation;
  if constexpr (operation == Add) return rs::Integer<T> ? T(u64(a) + u64(b)) : a + b;
  if constexpr (operation == And) return a & b;
  if constexpr (operation == Or) return a | b;
  if constexpr (operation == Xor) return a ^ b;
  if constexpr (operation == Min) return a < b ? a : b;
  if constexpr (operation == Max) return a > b ? a : b;
}

template <u32 number>
u32 reduce_word(u32 word, u32 mask) {
  static_assert(rs::architecture >= 80 || number == 0, "`redux.sync` needs sm_80");
  using enum Operation;
  constexpr Operation operation =
      Array<Operation, 8>{Add, And, Or, Xor, Min, Min, Max, Max}.items[number - 1];
  using T = rs::Choose<number == 6 || number == 8, i32, u32>;
  return stand_in::stand_in_meet(mask, word, 0,
                                 [](u64 a, u64 b) { return u64(apply<operation>(T(a), T(b))); });
}

// ---- Blocks and grids ----

inline void sync_block() { __syncthreads(); }
inline bool block_any(bool vote) { return __syncthreads_or(vote); }

template <bool releases_stores, int architecture = rs::architecture>
void arrive_in_cluster() {
  static_assert(architecture >= 90, "clusters need sm_90");
  stand_in::stand_in_arrive_in_cluster(releases_stores);
}
inline void wait_in_cluster() { stand_in::stand_in_wait_in_cluster(); }
inline void store_in_cluster(u32* own, u32 block, u32 word) {
  stand_in::stand_in_store_in_cluster(own, block, word);
}

inline void wait_for_previous_grid() { stand_in::stand_in_wait_for_previous_grid(); }
inline void allow_next_grid() {}

inline void trap() { __trap(); }

// ---- Time ----

inline u64 nanoseconds() { return stand_in::stand_in_nanoseconds(); }
inline u64 cycles() { return nanoseconds(); }
inline void sleep(u32 nanoseconds) { __nanosleep(nanoseconds); }

// ---- Memory, among the threads of one GPU ----

inline void assume_global(const void*) {}
inline void prefetch_to_l2(const void*) {}
inline void prefetch_words_to_l2(const void*, u32) {}

inline void start_copy_to_shared(void* target, const void* source) {
  *static_cast<uint4*>(target) = *static_cast<const uint4*>(source);
}
inline void wait_for_copies() {}

template <class Word>
Word load_past_l1(const Word* address) {
  return *address;
}

inline u64 load_volatile(const u64* address) { return *static_cast<const volatile u64*>(address); }
inline void store_volatile(u64* address, u64 word) { stand_in::stand_in_store_late(address, word); }

inline void fence_device() { __threadfence(); }

inline u32 atomic_add(u32* address, u32 amount) { return atomicAdd(address, amount); }
inline u64 atomic_add(u64* address, u64 amount) { return atomicAdd(address, amount); }
inline u32 atomic_or(u32* address, u32 bits) {
  return stand_in::atomically(address, [=](u32 old) { return old | bits; });
}
inline u64 atomic_exchange(u64* address, u64 word) { return atomicExch(address, word); }
template <class Word>
Word atomic_compare_exchange(Word* address, Word expected, Word word) {
  return atomicCAS(address, expected, word);
}
template <class Word>
Word load_in_block(const Word* address) {
  return *static_cast<const volatile Word*>(address);
}
inline u32 atomic_increment(u32* address, u32 last) { return atomicInc(address, last); }

// ---- Memory, among GPUs and the host ----

inline u64 load_relaxed(const u8* address) { return *reinterpret_cast<const volatile u64*>(address); }

inline u64 load_acquire(const u8* address) {
  const u64 word = load_relaxed(address);
  stand_in::stand_in_acquire();
  return word;
}

inline ulonglong2 load_relaxed_pair(const u8* address) {
  const auto* pair = reinterpret_cast<const volatile ulonglong2*>(address);
  return {pair->x, pair->y};
}

inline void store_relaxed(u8* address, u64 word) { *reinterpret_cast<volatile u64*>(address) = word; }

inline void store_relaxed_pair(u8* address, ulonglong2 pair) {
  auto* const target = reinterpret_cast<volatile ulonglong2*>(address);
  target->x = pair.x;
  target->y = pair.y;
}

inline void fence_system() { __threadfence_system(); }

inline u64 atomic_add_system(u64* address, u64 amount) { return atomicAdd(address, amount); }
inline u64 atomic_exchange_system(u64* address, u64 word) { return atomicExch(address, word); }

// ---- Multicast ----

inline void fence_aliases() {}

// Reduces the `T` at `address` on every member, as a `Wide`.
template <Operation operation, class T, class Wide = T>
Wide reduce_copies(const u8* address) {
  static_assert(rs::architecture >= 90 || sizeof(T) == 0, "`multimem` needs sm_90");
  const void* copies[16];
  const u32 count = stand_in::stand_in_multicast(address, sizeof(T), copies);
  const auto load = [&](u32 member) -> Wide {
    const T value = *static_cast<const T*>(copies[member]);
    if constexpr (rs::NarrowFloat<T>) {
      return widen(value);
    } else {
      return value;
    }
  };
  Wide result = load(0);
  for (u32 member = 1; member < count; ++member) result = apply<operation>(result, load(member));
  return result;
}

template <Operation operation, class T>
u32 switch_reduce_32(const u8* address) {
  return reduce_copies<operation, T>(address);
}

template <Operation operation, class T>
u64 switch_reduce_64(const u8* address) {
  return rs::bits_of(reduce_copies<operation, T>(address));
}

template <class T>
uint4 switch_add_floats(const u8* address) {
  Array<T, 16 / sizeof(T)> sums;
  for (u32 i = 0; i < 16 / sizeof(T); ++i) {
    const f32 sum = reduce_copies<Operation::Add, T, f32>(address + i * sizeof(T));
    if constexpr (rs::NarrowFloat<T>) {
      sums[i] = round_to<T>(sum);
    } else {
      sums[i] = sum;
    }
  }
  return rs::bit_cast<uint4>(sums);
}

}  // namespace redop::platform
