// Conversions between scalars: Rust's `as`, and `Scalar::convert`.
#pragma once

#include "redop/integer.cuh"

namespace redop::rs {

template <class To, class From>
To convert(From value);

template <OneOf<bf16> T>
f32 widen(T value) {
  if constexpr (architecture > 0) {
    return platform::widen(value);
  } else {
    return bit_cast<f32>(u32(value.bits) << 16);
  }
}

// Moves the bits into an f32 and corrects the exponent by multiplying, which also normalises subnormals.
template <class Storage, int exponent_bits>
f32 widen_in_software(Narrow<Storage, exponent_bits> value) {
  const u32 top = u32(value.bits) << (32 - width<Storage>);
  const u32 magnitude = top & 0x7fffffffu, moved = magnitude >> (8 - exponent_bits);
  const f32 finite = bit_cast<f32>(moved) * bit_cast<f32>((255u - (1u << (exponent_bits - 1))) << 23);
  const bool is_special = magnitude >= (exponent_bits == 4 ? 0x7f000000u : 0x7c000000u);
  return bit_cast<f32>((is_special ? moved | 0x7f800000u : bits_of(finite)) | (top & 0x80000000u));
}

template <OneOf<f8e4m3, f8e5m2, f16> T>
f32 widen(T value) {
  if constexpr (same<T, f8e5m2>) {
    return widen(f16{u16(value.bits << 8)});
  } else if constexpr (same<T, f8e4m3> && architecture >= first_with_e4m3) {
    return widen(f16{u16(platform::widen_pair(u16(value.bits)))});
  } else if constexpr (same<T, f16> && architecture > 0) {
    return platform::widen(value);
  } else {
    return widen_in_software(value);
  }
}

// What a float is computed in.
template <NativeFloat T>
T widen(T value) {
  return value;
}

// Rounds to nearest, ties to even. fp8 saturates, as the `float8` crate does; the others overflow to
// infinity.
template <class Storage, int exponent_bits>
Narrow<Storage, exponent_bits> round_in_software(f32 value, Narrow<Storage, exponent_bits>) {
  constexpr u32 mantissa_bits = width<Storage> - 1 - exponent_bits, dropped = 23 - mantissa_bits;
  constexpr u32 rebias = 128 - (1 << (exponent_bits - 1));
  constexpr u32 infinite = ((1 << exponent_bits) - 1) << mantissa_bits;
  constexpr u32 highest = sizeof(Storage) == 2 ? infinite : exponent_bits == 4 ? 0x7e : 0x7b;
  const u32 magnitude = bits_of(value) & 0x7fffffffu;
  u32 bits;
  if (magnitude > 0x7f800000u) {
    bits =
        exponent_bits == 4 ? 0x7f : infinite | 1 << (mantissa_bits - 1) | (magnitude & 0x7fffff) >> dropped;
  } else if (magnitude < (rebias + 1) << 23) {
    // Adding a number whose last bit is worth one subnormal step makes the hardware do the rounding.
    constexpr u32 aligner = (rebias + 1 + dropped) << 23;
    bits = bits_of(bit_cast<f32>(magnitude) + bit_cast<f32>(aligner)) - aligner;
  } else {
    const u32 rounded = magnitude + (1 << (dropped - 1)) - 1 + (magnitude >> dropped & 1);
    bits = min((rounded - (rebias << 23)) >> dropped, highest);
  }
  return {Storage(bits | (bits_of(value) >> 31) << (width<Storage> - 1))};
}

template <NarrowFloat T>
T round_to(f32 value) {
  if constexpr ((same<T, f16> && architecture > 0) || (same<T, bf16> && architecture >= 80) ||
                (same<T, f8e4m3> && architecture >= first_with_e4m3)) {
    return platform::round_to<T>(value);
  } else {
    return round_in_software(value, T{});
  }
}

// Rounds once, to nearest. The bits that do not fit in a word are kept as its last, where they still break
// ties.
template <NativeFloat To, OneOf<i128, u128> From>
To from_two_words(From value) {
  const Bits<From> magnitude = unsigned_abs(value);
  const u32 dropped = 64 - leading_zeros(u64(magnitude >> 64));
  const u64 kept = u64(magnitude >> dropped);
  const To size = ::ldexp(To(kept | u64(Bits<From>(kept) << dropped != magnitude)), int(dropped));
  return is_negative(value) ? -size : size;
}

// Truncates a value that is in range.
template <OneOf<i128, u128> To>
To to_two_words(f64 value) {
  const f64 size = ::fabs(value), high = ::trunc(size * 0x1p-64);
  const To magnitude = To(Bits<To>(u64(high)) << 64 | u64(size - high * 0x1p64));
  return value < 0 ? wrapping_neg(magnitude) : magnitude;
}

// Keeps a set last bit if anything was lost, so that rounding again to a narrow float is as rounding once.
template <class T>
f32 round_to_odd(T value) {
  if constexpr (same<T, f64>) {
    const f32 nearest = f32(value);
    if (f64(nearest) == value || value != value) return nearest;
    return bit_cast<f32>((bits_of(nearest) - u32(::fabs(f64(nearest)) > ::fabs(value))) | 1);
  } else if constexpr (Integer<T> && sizeof(T) >= 4) {
    const Bits<T> magnitude = unsigned_abs(value);
    const u32 dropped = saturating_sub(width<T> - leading_zeros(magnitude), 24u);
    const Bits<T> kept = magnitude >> dropped;
    const f32 odd = convert<f32>(Bits<T>((kept | Bits<T>(kept << dropped != magnitude)) << dropped));
    return is_negative(value) ? -odd : odd;
  } else {
    return f32(value);
  }
}

template <OneOf<i128, u128> To>
To saturate_to_two_words(f64 value) {
  constexpr f64 above = Signed<To> ? 0x1p127 : 0x1p128, lowest = Signed<To> ? -0x1p127 : 0;
  return value >= above   ? greatest<To>
         : value > lowest ? to_two_words<To>(value)
         : value == value ? least<To>
                          : To(0);
}

template <Integer To, NativeFloat From>
To saturate(From value) {
  if constexpr (architecture == 0) {
    // Both limits are powers of two or zero, which every float holds exactly.
    constexpr From above = From(greatest<To> / 2 + 1) * 2, lowest = From(least<To>);
    return value >= above ? greatest<To> : value > lowest ? To(value) : value == value ? least<To> : To(0);
  } else if constexpr (sizeof(To) < 4) {
    return To(min(max(saturate<i32>(value), i32(least<To>)), i32(greatest<To>)));
  } else {
    const To whole = platform::truncate<To>(value);
    return (sizeof(To) == 4 && sizeof(From) == 4) || value == value ? whole : To(0);
  }
}

template <class To, class From>
To convert(From value) {
  if constexpr (same<To, From>) {
    return value;
  } else if constexpr (NarrowFloat<From>) {
    return convert<To>(widen(value));
  } else if constexpr (NarrowFloat<To>) {
    return round_to<To>(round_to_odd(value));
  } else if constexpr (sizeof(To) == 16 && NativeFloat<From>) {
    return saturate_to_two_words<To>(value);
  } else if constexpr (NativeFloat<To> && sizeof(From) == 16) {
    return from_two_words<To>(value);
  } else if constexpr (Integer<To> && NativeFloat<From>) {
    return saturate<To>(value);
  } else if constexpr (Integer<To>) {
    return wrap<To>(promote(value));
  } else {
    return To(value);
  }
}

}  // namespace redop::rs
