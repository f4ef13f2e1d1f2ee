// Rust's scalar and array types.
#pragma once

#ifndef offsetof
#define offsetof(type, member) __INTADDR__(&((type*)0)->member)
#endif

namespace redop {

using i8 = signed char;
using i16 = short;
using i32 = int;
using i64 = long long;
using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned int;
using u64 = unsigned long long;
#if defined(__CUDACC_RTC__) && !defined(__CUDACC_RTC_INT128__)
// NVRTC has these only with `--device-int128`.
struct i128;
struct u128;
#else
using i128 = __int128;
using u128 = unsigned __int128;
#endif
using f32 = float;
using f64 = double;

// A float narrower than f32. Arithmetic on it widens, and rounds back after each operation.
template <class Bits, int exponent_bits>
struct Narrow {
  Bits bits;
};

using f8e4m3 = Narrow<u8, 4>;
using f8e5m2 = Narrow<u8, 5>;
using f16 = Narrow<u16, 5>;
using bf16 = Narrow<u16, 8>;

template <class T, u64 N>
struct Array {
  T items[N > 0 ? N : 1];

  T& operator[](u64 index) { return items[index]; }
  const T& operator[](u64 index) const { return items[index]; }

  static Array repeat(T item) {
    Array all;
#pragma unroll(N <= 256 ? 256 : 4)
    for (u64 i = 0; i < N; ++i) all[i] = item;
    return all;
  }
};

// Too large for registers. NVRTC would copy it with an instruction for each item, and take minutes.
template <class T, u64 N>
  requires(sizeof(T) * N > (sizeof(T) < 4 ? 512 : 1024))
struct Array<T, N> {
  T items[N];

  Array() = default;
  constexpr Array(const Array& other) { *this = other; }
  constexpr Array(const T (&values)[N]) {
#pragma unroll 4
    for (u64 i = 0; i < N; ++i) items[i] = values[i];
  }

  constexpr Array& operator=(const Array& other) {
#pragma unroll 4
    for (u64 i = 0; i < N; ++i) items[i] = other.items[i];
    return *this;
  }

  T& operator[](u64 index) { return items[index]; }
  const T& operator[](u64 index) const { return items[index]; }

  static Array repeat(const T& item) {
    Array all;
#pragma unroll 4
    for (u64 i = 0; i < N; ++i) all[i] = item;
    return all;
  }
};

namespace rs {

#ifdef __CUDA_ARCH__
constexpr int architecture = __CUDA_ARCH__ / 10;
#else
constexpr int architecture = 0;
#endif

// sm_89 has the instructions that convert E4M3, but CUDA 12.0 accepts them only for sm_90.
#if __CUDACC_VER_MAJOR__ == 12 && __CUDACC_VER_MINOR__ == 0
constexpr int first_with_e4m3 = 90;
#else
constexpr int first_with_e4m3 = 89;
#endif

// A reference to a slice.
template <class T>
struct Slice {
  T* items;
  u64 len;

  T& operator[](u64 index) const { return items[index]; }
};

// A closure or an iterator, whose code is wherever it is used.
struct Inlined {};

// The values of `redop::ir::Panic`.
struct Panic {
  static constexpr u32 DivisionByZero = 1, DivisionOverflow = 2, IndexOutOfRange = 3, InvalidArgument = 4,
                       Explicit = 5, Unwrapped = 6;
};

template <class A, class B>
constexpr bool same = false;
template <class A>
constexpr bool same<A, A> = true;

template <class T, class... Options>
concept OneOf = (same<T, Options> || ...);

template <class T>
concept Signed = OneOf<T, i8, i16, i32, i64, i128>;
template <class T>
concept Integer = OneOf<T, i8, i16, i32, i64, i128, u8, u16, u32, u64, u128>;
template <class T>
concept Fp8 = OneOf<T, f8e4m3, f8e5m2>;
template <class T>
concept NarrowFloat = OneOf<T, f8e4m3, f8e5m2, f16, bf16>;
template <class T>
concept NativeFloat = OneOf<T, f32, f64>;
template <class T>
concept Float = OneOf<T, f8e4m3, f8e5m2, f16, bf16, f32, f64>;

template <bool condition, class Then, class Else>
struct Choice {
  using Type = Then;
};
template <class Then, class Else>
struct Choice<false, Then, Else> {
  using Type = Else;
};
template <bool condition, class Then, class Else>
using Choose = typename Choice<condition, Then, Else>::Type;

template <u64 bytes>
using UnsignedOfSize =
    Choose<bytes == 1, u8, Choose<bytes == 2, u16, Choose<bytes == 4, u32, Choose<bytes == 16, u128, u64>>>>;
template <class T>
using Bits = UnsignedOfSize<sizeof(T)>;

template <class T>
constexpr u32 width = 8 * sizeof(T);
template <class T>
constexpr Bits<T> sign_bit = Bits<T>(1) << (width<T> - 1);

template <class To, class From>
To bit_cast(const From& from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  memcpy(&to, &from, sizeof(To));
  return to;
}

// Between a number and its big-endian bytes.
template <class To, class From>
To reversed_bytes(const From& from) {
  const auto bytes = bit_cast<Array<u8, sizeof(From)>>(from);
  Array<u8, sizeof(From)> reversed;
#pragma unroll
  for (u64 i = 0; i < sizeof(From); ++i) reversed[i] = bytes[sizeof(From) - 1 - i];
  return bit_cast<To>(reversed);
}

template <class T>
T blank() {
  return T{};
}

template <class T>
Bits<T> bits_of(T value) {
  return bit_cast<Bits<T>>(value);
}

template <class T>
T from_bits(u64 bits) {
  return bit_cast<T>(Bits<T>(bits));
}

template <class T>
T infinity() {
  return from_bits<T>(sizeof(T) == 4 ? 0x7f800000ull : 0x7ffull << 52);
}

}  // namespace rs
}  // namespace redop
