// `multimem.ld_reduce`: the switch reads one address on every GPU, and returns the values reduced.
#pragma once

#include "redop/ranks/memory.cuh"

namespace redop {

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

template <class T>
using SwitchPack = Array<T, 16 / sizeof(T)>;

template <Operation operation, class T>
SwitchPack<T> switch_reduce(const u8* address) {
  SwitchPack<T> pack;
  if constexpr (rs::OneOf<T, f16, bf16, f32>) {
    pack = rs::bit_cast<SwitchPack<T>>(switch_add_floats<T>(address));
  } else if constexpr (sizeof(T) == 4) {
#pragma unroll
    for (u32 i = 0; i < 4; ++i) pack[i] = T(switch_reduce_32<operation, T>(address + 4 * i));
  } else {
#pragma unroll
    for (u32 i = 0; i < 2; ++i) pack[i] = rs::bit_cast<T>(switch_reduce_64<operation, T>(address + 8 * i));
  }
  return pack;
}

// Stands in for that instruction in tests, where there is no switch. `address_on(rank)` is the ordinary one.
template <Operation operation, class T, u32 ranks, class AddressOn>
SwitchPack<T> imitate_switch(AddressOn address_on) {
  using Wide = rs::Choose<sizeof(T) == 2, f32, T>;
  const auto join = [](Wide a, Wide b) -> Wide {
    using enum Operation;
    if constexpr (rs::Float<T>) {
      return a + b;
    } else {
      if (operation == Min || operation == Max) return operation == Min ? rs::min(a, b) : rs::max(a, b);
      return operation == Add   ? rs::wrapping_add(a, b)
             : operation == And ? a & b
             : operation == Or  ? a | b
                                : a ^ b;
    }
  };
  SwitchPack<T> packs[ranks], result;
#pragma unroll
  for (u32 rank = 0; rank < ranks; ++rank)
    packs[rank] = rs::bit_cast<SwitchPack<T>>(load_plain<uint4>(address_on(rank)));
#pragma unroll
  for (u32 i = 0; i < 16 / sizeof(T); ++i)
    result[i] =
        rs::convert<T>(rs::halve<ranks>([&](u64 rank) { return rs::convert<Wide>(packs[rank][i]); }, join));
  return result;
}

}  // namespace redop
