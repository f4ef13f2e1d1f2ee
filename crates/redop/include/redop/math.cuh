// The intrinsics of `redop::math`. Each has a portable form for GPUs without the instruction.
#pragma once

#include "redop/float.cuh"

namespace redop::rs {

template <bool larger, class T>
T extreme(T a, T b) {
  if constexpr (!Float<T>) {
    return (larger ? promote(b) < promote(a) : promote(a) < promote(b)) ? a : b;
  } else if constexpr (same<T, f32> && architecture >= 80) {
    return platform::extreme<larger>(a, b);
  } else if constexpr (OneOf<T, f16, bf16> && architecture >= 80) {
    return T{u16(platform::extreme_pair<larger>(a.bits, b.bits, a))};
  } else {
    const auto x = widen(a), y = widen(b);
    return (larger ? x > y : x < y) || x != x || (x == y && is_sign_negative(b) == larger) ? a : b;
  }
}

template <class T>
T minimum(T a, T b) {
  return extreme<false>(a, b);
}
template <class T>
T maximum(T a, T b) {
  return extreme<true>(a, b);
}

// Joins items that are `stride` apart, as the Rust bodies do, so that float sums have the same bits.
template <u64 N, u64 first = 0, u64 stride = 1, class Item, class Join>
auto halve(Item item, Join join) {
  if constexpr (first + stride >= N) {
    return item(first);
  } else {
    return join(halve<N, first, 2 * stride>(item, join), halve<N, first + stride, 2 * stride>(item, join));
  }
}

template <class T, u64 N>
constexpr bool fills_words = sizeof(T) < 4 && N * sizeof(T) % 4 == 0;

template <class T, u64 N>
auto words_of(const Array<T, N>& pack) {
  return bit_cast<Array<u32, N * sizeof(T) / 4>>(pack);
}

template <bool larger, class T, u64 N>
T extreme_of(const Array<T, N>& pack) {
  constexpr int needed = Integer<T> ? 90 : same<T, f8e4m3> ? first_with_e4m3 : 80;
  if constexpr (same<T, bool>) {
    return extreme_of<larger>(bit_cast<Array<u8, N>>(pack)) != 0;
  } else if constexpr (fills_words<T, N> && architecture >= needed) {
    using Half = Choose<Fp8<T>, f16, T>;
    const auto words = words_of(pack);
    const auto join = [](u32 a, u32 b) { return platform::extreme_pair<larger>(a, b, Half{}); };
    const auto pair_of = [&](u64 i) {
      if constexpr (same<T, f8e4m3>)
        return join(platform::widen_pair(u16(words[i])), platform::widen_pair(u16(words[i] >> 16)));
      if constexpr (same<T, f8e5m2>) return join(words[i] & 0xff00ff00u, words[i] << 8 & 0xff00ff00u);
      return sizeof(T) == 1 ? join(words[i], words[i] << 8) : words[i];
    };
    const u32 pair = halve<N * sizeof(T) / 4>(pair_of, join);
    const u16 half = u16(join(pair, pair >> 16));
    if constexpr (same<T, f8e4m3>) return convert<T>(f16{half});
    return from_bits<T>(sizeof(T) == 1 ? half >> 8 : half);
  } else {
    return halve<N>([&](u64 i) { return pack[i]; }, [](T a, T b) { return extreme<larger>(a, b); });
  }
}

template <class T, u64 N>
T minimum_of(const Array<T, N>& pack) {
  return extreme_of<false>(pack);
}
template <class T, u64 N>
T maximum_of(const Array<T, N>& pack) {
  return extreme_of<true>(pack);
}

template <class T>
auto magnitude(T a) {
  if constexpr (NativeFloat<T>) {
    return T(::fabs(a));
  } else if constexpr (Float<T>) {
    return abs(a);
  } else if constexpr (Integer<T>) {
    return unsigned_abs(a);
  } else {
    return a;
  }
}

template <class T, u64 N>
auto largest_magnitude(const Array<T, N>& pack) {
  if constexpr (Float<T> && fills_words<T, N>) {
    auto words = words_of(pack);
#pragma unroll
    for (u32& word : words.items) word &= sizeof(T) == 1 ? 0x7f7f7f7fu : 0x7fff7fffu;
    // Without signs, fp8 values are in the order of their bits, with NaNs on top.
    return bit_cast<T>(maximum_of(bit_cast<Array<Choose<Fp8<T>, u8, T>, N>>(words)));
  } else if constexpr (Signed<T>) {
    return max(magnitude(minimum_of(pack)), magnitude(maximum_of(pack)));
  } else {
    return halve<N>([&](u64 i) { return magnitude(pack[i]); }, [](T a, T b) { return maximum(a, b); });
  }
}

template <class Wide, class T, u64 N>
Wide wide_sum(const Array<T, N>& pack) {
  if constexpr (!Float<T> && fills_words<T, N> && N <= 1024 && architecture >= 61) {
    const auto words = words_of(pack);
    i32 sum = 0;
#pragma unroll
    for (u32 word : words.items) sum = platform::add_parts<T>(word, sum);
    return Wide(sum);
  } else {
    using Sum = Choose<Float<T>, Wide, Bits<Wide>>;
    return Wide(halve<N>([&](u64 i) { return convert<Sum>(pack[i]); }, [](Sum a, Sum b) { return a + b; }));
  }
}

template <OneOf<f32> T>
T exp2_approx(T a) {
  return platform::exp2_approx(a);
}

template <OneOf<f32> T>
T log2_approx(T a) {
  return platform::log2_approx(a);
}

}  // namespace redop::rs
