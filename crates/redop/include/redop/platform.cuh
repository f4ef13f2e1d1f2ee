// Every intrinsic and piece of PTX that redop uses, each wrapped once. The other headers are portable C++, so
// tests run them on a CPU by replacing this one with `tests/stand-in/include/platform.h`. Add to both.
#pragma once

#include "redop/core.cuh"

namespace redop::platform {

// ---- Bits ----

// The same word, of which the compiler then knows nothing.
inline u32 hidden(u32 word) {
  asm("" : "+r"(word));
  return word;
}

// No instruction, but an effect that the compiler must keep.
inline void side_effect() { asm volatile(""); }

// From global memory that nothing writes while the kernel runs. Unlike `__ldg`, it stays after the wait for
// the kernel before this one, which may have written it.
template <rs::OneOf<u8, u16, u32, u64> Word>
Word load_read_only(const Word* address) {
  rs::Choose<sizeof(Word) == 8, u64, u32> word;
  if constexpr (sizeof(Word) == 1) asm volatile("ld.global.nc.u8 %0, [%1];" : "=r"(word) : "l"(address));
  if constexpr (sizeof(Word) == 2) asm volatile("ld.global.nc.u16 %0, [%1];" : "=r"(word) : "l"(address));
  if constexpr (sizeof(Word) == 4) asm volatile("ld.global.nc.u32 %0, [%1];" : "=r"(word) : "l"(address));
  if constexpr (sizeof(Word) == 8) asm volatile("ld.global.nc.u64 %0, [%1];" : "=l"(word) : "l"(address));
  return Word(word);
}

inline int count_ones(u32 word) { return __popc(word); }
inline int count_ones(u64 word) { return __popcll(word); }
inline int leading_zeros(u32 word) { return __clz(i32(word)); }
inline int leading_zeros(u64 word) { return __clzll(i64(word)); }
inline u32 reverse_bits(u32 word) { return __brev(word); }
inline u64 reverse_bits(u64 word) { return __brevll(word); }

// The upper half of the 128-bit product.
inline i64 multiply_high(i64 a, i64 b) { return __mul64hi(a, b); }
inline u64 multiply_high(u64 a, u64 b) { return __umul64hi(a, b); }

// Each of the selector's four lowest hexadecimal digits picks one of the eight bytes.
inline u32 permute_bytes(u32 low, u32 high, u32 selector) { return __byte_perm(low, high, selector); }

// The lower word of the two, shifted right by `shift` modulo 32.
inline u32 funnel_shift_right(u32 low, u32 high, u32 shift) { return __funnelshift_r(low, high, shift); }

// The upper word of the two, shifted left by `shift` or 32, whichever is less.
inline u32 funnel_shift_left_clamped(u32 low, u32 high, u32 shift) {
  return __funnelshift_lc(low, high, shift);
}

// ---- Arithmetic ----

inline f32 widen(f16 value) {
  f32 wide;
  asm("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"(value.bits));
  return wide;
}

// For the upper half of a word, a shift would take one more instruction.
inline f32 widen(bf16 value) {
  f32 wide;
  asm("mov.b32 %0, {0, %1};" : "=f"(wide) : "h"(value.bits));
  return wide;
}

// Two E4M3 values as two f16 values.
template <class Pair>
u32 widen_pair(Pair pair) {
  u32 halves;
  asm("cvt.rn.f16x2.e4m3x2 %0, %1;" : "=r"(halves) : "h"(pair));
  return halves;
}

// E4M3 saturates. Where there is an instruction for a pair it is used, as it issues four times as fast.
template <rs::OneOf<f16, bf16, f8e4m3> T>
T round_to(f32 value) {
  u16 bits;
  u32 pair;
  if constexpr (rs::same<T, f8e4m3>) {
    asm("cvt.rn.satfinite.e4m3x2.f32 %0, %1, %1;" : "=h"(bits) : "f"(value));
    return {u8(bits)};
  } else if constexpr (rs::same<T, bf16>) {
    asm("cvt.rn.bf16x2.f32 %0, %1, %1;" : "=r"(pair) : "f"(value));
    return {u16(pair)};
  } else {
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
    return {bits};
  }
}

// Rounds towards zero, and saturates. NaN gives 0 only if both types have 32 bits.
template <rs::OneOf<i32, u32, i64, u64> To, rs::OneOf<f32, f64> From>
To truncate(From value) {
  To whole;
  if constexpr (rs::same<From, f32>) {
    if constexpr (rs::same<To, i32>) asm("cvt.rzi.s32.f32 %0, %1;" : "=r"(whole) : "f"(value));
    if constexpr (rs::same<To, u32>) asm("cvt.rzi.u32.f32 %0, %1;" : "=r"(whole) : "f"(value));
    if constexpr (rs::same<To, i64>) asm("cvt.rzi.s64.f32 %0, %1;" : "=l"(whole) : "f"(value));
    if constexpr (rs::same<To, u64>) asm("cvt.rzi.u64.f32 %0, %1;" : "=l"(whole) : "f"(value));
  } else {
    if constexpr (rs::same<To, i32>) asm("cvt.rzi.s32.f64 %0, %1;" : "=r"(whole) : "d"(value));
    if constexpr (rs::same<To, u32>) asm("cvt.rzi.u32.f64 %0, %1;" : "=r"(whole) : "d"(value));
    if constexpr (rs::same<To, i64>) asm("cvt.rzi.s64.f64 %0, %1;" : "=l"(whole) : "d"(value));
    if constexpr (rs::same<To, u64>) asm("cvt.rzi.u64.f64 %0, %1;" : "=l"(whole) : "d"(value));
  }
  return whole;
}

// The larger or smaller value. NaN wins.
template <bool larger>
f32 extreme(f32 a, f32 b) {
  if constexpr (larger) asm("max.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
  if constexpr (!larger) asm("min.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
  return a;
}

// The larger or smaller of two f16 or bf16 values in each half of a word. NaN wins.
template <bool larger, rs::OneOf<f16, bf16> T>
u32 extreme_pair(u32 a, u32 b, T) {
  if constexpr (rs::same<T, f16> && larger) asm("max.NaN.f16x2 %0, %0, %1;" : "+r"(a) : "r"(b));
  if constexpr (rs::same<T, f16> && !larger) asm("min.NaN.f16x2 %0, %0, %1;" : "+r"(a) : "r"(b));
  if constexpr (rs::same<T, bf16> && larger) asm("max.NaN.bf16x2 %0, %0, %1;" : "+r"(a) : "r"(b));
  if constexpr (rs::same<T, bf16> && !larger) asm("min.NaN.bf16x2 %0, %0, %1;" : "+r"(a) : "r"(b));
  return a;
}

// The same for 16-bit integers. For 8-bit ones only the upper byte of each half is meaningful.
template <bool larger, rs::Integer T>
u32 extreme_pair(u32 a, u32 b, T) {
  if constexpr (rs::Signed<T> && larger) asm("max.s16x2 %0, %0, %1;" : "+r"(a) : "r"(b));
  if constexpr (rs::Signed<T> && !larger) asm("min.s16x2 %0, %0, %1;" : "+r"(a) : "r"(b));
  if constexpr (!rs::Signed<T> && larger) asm("max.u16x2 %0, %0, %1;" : "+r"(a) : "r"(b));
  if constexpr (!rs::Signed<T> && !larger) asm("min.u16x2 %0, %0, %1;" : "+r"(a) : "r"(b));
  return a;
}

// Adds the bytes or halves of `word` to `sum`.
template <class T>
i32 add_parts(u32 word, i32 sum) {
  if constexpr (rs::same<T, i8>) asm("dp4a.s32.s32 %0, %1, 0x01010101, %0;" : "+r"(sum) : "r"(word));
  if constexpr (rs::OneOf<T, u8, bool>) asm("dp4a.u32.u32 %0, %1, 0x01010101, %0;" : "+r"(sum) : "r"(word));
  if constexpr (rs::same<T, i16>) asm("dp2a.lo.s32.s32 %0, %1, 0x0101, %0;" : "+r"(sum) : "r"(word));
  if constexpr (rs::same<T, u16>) asm("dp2a.lo.u32.u32 %0, %1, 0x0101, %0;" : "+r"(sum) : "r"(word));
  return sum;
}

inline f32 exp2_approx(f32 a) {
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(a));
  return a;
}

inline f32 log2_approx(f32 a) {
  asm("lg2.approx.f32 %0, %0;" : "+f"(a));
  return a;
}

// ---- Warps. Every lane in `mask` makes the call. ----

inline u32 lane_id() {
  u32 lane;
  asm("mov.u32 %0, %%laneid;" : "=r"(lane));
  return lane;
}

inline void sync_warp() { __syncwarp(); }
inline bool warp_any(u32 mask, bool vote) { return __any_sync(mask, vote); }
inline bool warp_all(u32 mask, bool vote) { return __all_sync(mask, vote); }
inline u32 warp_ballot(u32 mask, bool vote) { return __ballot_sync(mask, vote); }

// The word of lane `source`, counted within this lane's group of `width`.
template <class Word>
Word shuffle(u32 mask, Word word, u32 source, u32 width = 32) {
  return __shfl_sync(mask, word, source, width);
}

// The word of the lane `distance` above. A lane that has none keeps its own.
inline u32 shuffle_down(u32 mask, u32 word, u32 distance) { return __shfl_down_sync(mask, word, distance); }

// `redux.sync`. The numbers are those of `redop::cuda::hardware`.
template <u32 operation>
u32 reduce_word(u32 word, u32 mask) {
  if constexpr (operation == 1) asm volatile("redux.sync.add.u32 %0, %0, %1;" : "+r"(word) : "r"(mask));
  if constexpr (operation == 2) asm volatile("redux.sync.and.b32 %0, %0, %1;" : "+r"(word) : "r"(mask));
  if constexpr (operation == 3) asm volatile("redux.sync.or.b32 %0, %0, %1;" : "+r"(word) : "r"(mask));
  if constexpr (operation == 4) asm volatile("redux.sync.xor.b32 %0, %0, %1;" : "+r"(word) : "r"(mask));
  if constexpr (operation == 5) asm volatile("redux.sync.min.u32 %0, %0, %1;" : "+r"(word) : "r"(mask));
  if constexpr (operation == 6) asm volatile("redux.sync.min.s32 %0, %0, %1;" : "+r"(word) : "r"(mask));
  if constexpr (operation == 7) asm volatile("redux.sync.max.u32 %0, %0, %1;" : "+r"(word) : "r"(mask));
  if constexpr (operation == 8) asm volatile("redux.sync.max.s32 %0, %0, %1;" : "+r"(word) : "r"(mask));
  return word;
}

// ---- Blocks and grids ----

inline void sync_block() { __syncthreads(); }

// A barrier that also says whether any thread voted true.
inline bool block_any(bool vote) { return __syncthreads_or(vote); }

// The two halves of a barrier for all the threads of a cluster. From sm_90.
template <bool releases_stores>
void arrive_in_cluster() {
  if constexpr (releases_stores) asm volatile("barrier.cluster.arrive.release;" ::: "memory");
  if constexpr (!releases_stores) asm volatile("barrier.cluster.arrive.relaxed;" ::: "memory");
}

inline void wait_in_cluster() { asm volatile("barrier.cluster.wait.acquire;" ::: "memory"); }

// Stores to the same place in the dynamic shared memory of the cluster's block number `block`, which must be
// running.
inline void store_in_cluster(u32* own, u32 block, u32 word) {
  u32 address = u32(__cvta_generic_to_shared(own));
  asm("mapa.shared::cluster.u32 %0, %0, %1;" : "+r"(address) : "r"(block));
  asm volatile("st.shared::cluster.u32 [%0], %1;" ::"r"(address), "r"(word) : "memory");
}

// For a launch that was allowed to start before the one ahead of it in the stream had ended.
inline void wait_for_previous_grid() {
  if constexpr (rs::architecture >= 90) asm volatile("griddepcontrol.wait;" ::: "memory");
}

inline void allow_next_grid() {
  if constexpr (rs::architecture >= 90) asm volatile("griddepcontrol.launch_dependents;");
}

// Ends the launch, and with it the context.
inline void trap() { __trap(); }

// ---- Time ----

inline u64 nanoseconds() {
  u64 time;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
  return time;
}

inline u64 cycles() { return clock64(); }
inline void sleep(u32 nanoseconds) { __nanosleep(nanoseconds); }

// ---- Memory, among the threads of one GPU ----

inline void assume_global(const void* address) { __builtin_assume(__isGlobal(address)); }

inline void prefetch_to_l2(const void* address) {
  asm volatile("prefetch.global.L2 [%0];" ::"l"(__cvta_generic_to_global(address)));
}

// The same for so many aligned words of 16 bytes. Before sm_90 it does nothing.
inline void prefetch_words_to_l2(const void* address, u32 words) {
  if constexpr (rs::architecture >= 90) {
    asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(__cvta_generic_to_global(address)),
                 "r"(16 * words));
  }
}

// Starts copying 16 aligned bytes from global to shared memory. From sm_80 they pass through no register.
inline void start_copy_to_shared(void* target, const void* source) {
  if constexpr (rs::architecture >= 80) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(u32(__cvta_generic_to_shared(target))),
                 "l"(__cvta_generic_to_global(source))
                 : "memory");
  } else {
    *static_cast<uint4*>(target) = *static_cast<const uint4*>(source);
  }
}

// Waits for this thread's copies. Other threads see them after a barrier.
inline void wait_for_copies() {
  if constexpr (rs::architecture >= 80) asm volatile("cp.async.wait_all;" ::: "memory");
}

// For what another block wrote during this launch.
template <class Word>
Word load_past_l1(const Word* address) {
  return __ldcg(address);
}

// A loop that waits for another thread must poll with this, or with a load of the next section.
inline u64 load_volatile(const u64* address) { return *static_cast<const volatile u64*>(address); }
inline void store_volatile(u64* address, u64 word) { *static_cast<volatile u64*>(address) = word; }

inline void fence_device() { __threadfence(); }

// Atomics return the old value, and order nothing else.
inline u32 atomic_add(u32* address, u32 amount) { return atomicAdd(address, amount); }
inline u64 atomic_add(u64* address, u64 amount) { return atomicAdd(address, amount); }
inline u32 atomic_or(u32* address, u32 bits) { return atomicOr(address, bits); }
inline u64 atomic_exchange(u64* address, u64 word) { return atomicExch(address, word); }

template <rs::OneOf<u32, u64> Word>
Word atomic_compare_exchange(Word* address, Word expected, Word word) {
  return atomicCAS(address, expected, word);
}

// For a word of shared memory that other threads change with atomics.
template <rs::OneOf<u32, u64> Word>
Word load_in_block(const Word* address) {
  return *static_cast<const volatile Word*>(address);
}

// Counts up to `last`, and then starts again from 0.
inline u32 atomic_increment(u32* address, u32 last) { return atomicInc(address, last); }

// ---- Memory, among GPUs and the host ----

inline u64 load_relaxed(const u8* address) {
  u64 word;
  asm volatile("ld.relaxed.sys.global.u64 %0, [%1];" : "=l"(word) : "l"(address) : "memory");
  return word;
}

inline u64 load_acquire(const u8* address) {
  u64 word;
  asm volatile("ld.acquire.sys.global.u64 %0, [%1];" : "=l"(word) : "l"(address) : "memory");
  return word;
}

inline ulonglong2 load_relaxed_pair(const u8* address) {
  ulonglong2 pair;
  asm volatile("ld.relaxed.sys.global.v2.u64 {%0, %1}, [%2];"
               : "=l"(pair.x), "=l"(pair.y)
               : "l"(address)
               : "memory");
  return pair;
}

inline void store_relaxed(u8* address, u64 word) {
  asm volatile("st.relaxed.sys.global.u64 [%0], %1;" ::"l"(address), "l"(word) : "memory");
}

inline void store_relaxed_pair(u8* address, ulonglong2 pair) {
  asm volatile("st.relaxed.sys.global.v2.u64 [%0], {%1, %2};" ::"l"(address), "l"(pair.x), "l"(pair.y)
               : "memory");
}

inline void fence_system() { asm volatile("fence.acq_rel.sys;" ::: "memory"); }

inline u64 atomic_add_system(u64* address, u64 amount) { return atomicAdd_system(address, amount); }
inline u64 atomic_exchange_system(u64* address, u64 word) { return atomicExch_system(address, word); }

// ---- Multicast: the switch reads one address on every GPU, and returns the values reduced ----

// As in `redop::cuda::hardware`.
enum class Operation { Add, And, Or, Xor, Min, Max };

// Orders accesses through a multicast address after those through the ordinary one.
inline void fence_aliases() { asm volatile("fence.proxy.alias;" ::: "memory"); }

template <Operation operation, class T>
u32 switch_reduce_32(const u8* address) {
  using enum Operation;
  constexpr bool is_signed = rs::Signed<T>;
  u32 word;
  // clang-format off
  if constexpr (operation == Add) asm volatile("multimem.ld_reduce.relaxed.sys.global.add.u32 %0, [%1];" : "=r"(word) : "l"(address) : "memory");
  if constexpr (operation == And) asm volatile("multimem.ld_reduce.relaxed.sys.global.and.b32 %0, [%1];" : "=r"(word) : "l"(address) : "memory");
  if constexpr (operation == Or) asm volatile("multimem.ld_reduce.relaxed.sys.global.or.b32 %0, [%1];" : "=r"(word) : "l"(address) : "memory");
  if constexpr (operation == Xor) asm volatile("multimem.ld_reduce.relaxed.sys.global.xor.b32 %0, [%1];" : "=r"(word) : "l"(address) : "memory");
  if constexpr (operation == Min && is_signed) asm volatile("multimem.ld_reduce.relaxed.sys.global.min.s32 %0, [%1];" : "=r"(word) : "l"(address) : "memory");
  if constexpr (operation == Max && is_signed) asm volatile("multimem.ld_reduce.relaxed.sys.global.max.s32 %0, [%1];" : "=r"(word) : "l"(address) : "memory");
  if constexpr (operation == Min && !is_signed) asm volatile("multimem.ld_reduce.relaxed.sys.global.min.u32 %0, [%1];" : "=r"(word) : "l"(address) : "memory");
  if constexpr (operation == Max && !is_signed) asm volatile("multimem.ld_reduce.relaxed.sys.global.max.u32 %0, [%1];" : "=r"(word) : "l"(address) : "memory");
  // clang-format on
  return word;
}

template <Operation operation, class T>
u64 switch_reduce_64(const u8* address) {
  using enum Operation;
  constexpr bool is_signed = rs::Signed<T>, is_float = rs::Float<T>;
  u64 word;
  // clang-format off
  if constexpr (operation == Add && is_float) asm volatile("multimem.ld_reduce.relaxed.sys.global.add.f64 %0, [%1];" : "=l"(word) : "l"(address) : "memory");
  if constexpr (operation == Add && !is_float) asm volatile("multimem.ld_reduce.relaxed.sys.global.add.u64 %0, [%1];" : "=l"(word) : "l"(address) : "memory");
  if constexpr (operation == And) asm volatile("multimem.ld_reduce.relaxed.sys.global.and.b64 %0, [%1];" : "=l"(word) : "l"(address) : "memory");
  if constexpr (operation == Or) asm volatile("multimem.ld_reduce.relaxed.sys.global.or.b64 %0, [%1];" : "=l"(word) : "l"(address) : "memory");
  if constexpr (operation == Xor) asm volatile("multimem.ld_reduce.relaxed.sys.global.xor.b64 %0, [%1];" : "=l"(word) : "l"(address) : "memory");
  if constexpr (operation == Min && is_signed) asm volatile("multimem.ld_reduce.relaxed.sys.global.min.s64 %0, [%1];" : "=l"(word) : "l"(address) : "memory");
  if constexpr (operation == Max && is_signed) asm volatile("multimem.ld_reduce.relaxed.sys.global.max.s64 %0, [%1];" : "=l"(word) : "l"(address) : "memory");
  if constexpr (operation == Min && !is_signed) asm volatile("multimem.ld_reduce.relaxed.sys.global.min.u64 %0, [%1];" : "=l"(word) : "l"(address) : "memory");
  if constexpr (operation == Max && !is_signed) asm volatile("multimem.ld_reduce.relaxed.sys.global.max.u64 %0, [%1];" : "=l"(word) : "l"(address) : "memory");
  // clang-format on
  return word;
}

// Narrow floats are added in f32, and rounded once.
template <class T>
uint4 switch_add_floats(const u8* address) {
  uint4 sums;
  // clang-format off
  if constexpr (rs::same<T, f32>) asm volatile("multimem.ld_reduce.relaxed.sys.global.add.v4.f32 {%0, %1, %2, %3}, [%4];" : "=r"(sums.x), "=r"(sums.y), "=r"(sums.z), "=r"(sums.w) : "l"(address) : "memory");
  if constexpr (rs::same<T, f16>) asm volatile("multimem.ld_reduce.relaxed.sys.global.add.acc::f32.v4.f16x2 {%0, %1, %2, %3}, [%4];" : "=r"(sums.x), "=r"(sums.y), "=r"(sums.z), "=r"(sums.w) : "l"(address) : "memory");
  if constexpr (rs::same<T, bf16>) asm volatile("multimem.ld_reduce.relaxed.sys.global.add.acc::f32.v4.bf16x2 {%0, %1, %2, %3}, [%4];" : "=r"(sums.x), "=r"(sums.y), "=r"(sums.z), "=r"(sums.w) : "l"(address) : "memory");
  // clang-format on
  return sums;
}

}  // namespace redop::platform
