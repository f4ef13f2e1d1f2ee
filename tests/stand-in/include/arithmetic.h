// The host's twin of the first two sections of `redop/platform.cuh`: what one thread computes by itself.
// Each function follows the PTX manual, and not redop's portable form, so that the two check each other.
#pragma once

#include <math.h>
#include <string.h>

#include "redop/core.cuh"

namespace redop::platform {

inline u32 hidden(u32 word) { return word; }

inline void side_effect() { asm volatile(""); }

template <class Word>
Word load_read_only(const Word* address) {
  return *address;
}

inline int count_ones(u32 word) { return __builtin_popcount(word); }
inline int count_ones(u64 word) { return __builtin_popcountll(word); }
inline int leading_zeros(u32 word) { return word == 0 ? 32 : __builtin_clz(word); }
inline int leading_zeros(u64 word) { return word == 0 ? 64 : __builtin_clzll(word); }

inline u64 reverse_bits(u64 word) {
  word = (word & 0x5555555555555555) << 1 | (word >> 1 & 0x5555555555555555);
  word = (word & 0x3333333333333333) << 2 | (word >> 2 & 0x3333333333333333);
  word = (word & 0x0f0f0f0f0f0f0f0f) << 4 | (word >> 4 & 0x0f0f0f0f0f0f0f0f);
  return __builtin_bswap64(word);
}
inline u32 reverse_bits(u32 word) { return reverse_bits(u64(word)) >> 32; }

inline i64 multiply_high(i64 a, i64 b) { return __int128(a) * b >> 64; }
inline u64 multiply_high(u64 a, u64 b) { return __uint128_t(a) * b >> 64; }

inline u32 permute_bytes(u32 low, u32 high, u32 selector) {
  const auto byte = [=](u32 place) {
    return u32(u8((u64(high) << 32 | low) >> 8 * (selector >> 4 * place & 7))) << 8 * place;
  };
  return byte(0) | byte(1) | byte(2) | byte(3);
}

inline u32 funnel_shift_right(u32 low, u32 high, u32 shift) { return (u64(high) << 32 | low) >> shift % 32; }

inline u32 funnel_shift_left_clamped(u32 low, u32 high, u32 shift) {
  return (u64(high) << 32 | low) << (shift < 32 ? shift : 32) >> 32;
}

// What the hardware makes of any NaN that it computes.
constexpr u16 narrow_nan = 0x7fff;
constexpr u32 wide_nan = 0x7fffffff;

inline f32 widen(f16 value) { return rs::bit_cast<_Float16>(value); }
inline f32 widen(bf16 value) { return rs::bit_cast<f32>(u32(value.bits) << 16); }

template <rs::OneOf<f16, bf16> T>
T round_to(f32 value) {
  if (value != value) return {narrow_nan};
  if constexpr (rs::same<T, f16>) return rs::bit_cast<f16>(_Float16(value));
  const u32 bits = rs::bits_of(value);
  return {u16((bits + 0x7fff + (bits >> 16 & 1)) >> 16)};
}

// It saturates.
template <rs::OneOf<f8e4m3> T>
T round_to(f32 value) {
  if (value != value) return {0x7f};
  const f32 size = fabsf(value) < 448 ? fabsf(value) : 448;
  const int exponent = size < 0x1p-6f ? -6 : ilogbf(size);
  return {u8(8 * (exponent + 6) + int(rintf(ldexpf(size, 3 - exponent))) + (signbit(value) ? 0x80 : 0))};
}

inline u32 widen_pair(u16 pair) {
  const auto half = [](u8 bits) -> u32 {
    if ((bits & 0x7f) == 0x7f) return narrow_nan;
    const int exponent = bits >> 3 & 15, mantissa = bits & 7;
    const f32 magnitude = exponent == 0 ? ldexpf(mantissa, -9) : ldexpf(8 + mantissa, exponent - 10);
    return round_to<f16>(bits < 0x80 ? magnitude : -magnitude).bits;
  };
  return half(pair >> 8) << 16 | half(pair);
}

template <rs::OneOf<i32, u32, i64, u64> To, rs::OneOf<f32, f64> From>
To truncate(From value) {
  constexpr To top_bit = To(1ull << (8 * sizeof(To) - 1)), lowest = rs::Signed<To> ? top_bit : 0,
               highest = ~lowest;
  if (value != value) return sizeof(To) == 4 && sizeof(From) == 4 ? 0 : top_bit;
  return value >= From(highest / 2 + 1) * 2 ? highest : value > From(lowest) ? To(value) : lowest;
}

template <bool larger>
f32 extreme(f32 a, f32 b) {
  if (a != a || b != b) return rs::bit_cast<f32>(wide_nan);
  if (a == b) return bool(signbit(a)) == larger ? b : a;
  return (a > b) == larger ? a : b;
}

template <bool larger, class T>
u32 extreme_pair(u32 a, u32 b, T) {
  const auto half = [](u16 x, u16 y) -> u32 {
    if constexpr (rs::Integer<T>) {
      return (rs::Signed<T> ? i16(x) > i16(y) : x > y) == larger ? x : y;
    } else {
      return round_to<T>(extreme<larger>(widen(T{x}), widen(T{y}))).bits;
    }
  };
  return half(a >> 16, b >> 16) << 16 | half(a, b);
}

template <class T>
i32 add_parts(u32 word, i32 sum) {
  using Part = rs::Choose<rs::same<T, bool>, u8, T>;
  for (u32 shift = 0; shift < 32; shift += rs::width<Part>) sum = u32(sum) + u32(Part(word >> shift));
  return sum;
}

// The instruction flushes subnormal results to zero.
inline f32 exp2_approx(f32 a) { return a < -126 ? 0 : exp2f(a); }
inline f32 log2_approx(f32 a) { return log2f(a); }

}  // namespace redop::platform
