// Stands in for what NVRTC has built in, and runs one operator's `lift` over standard input.

#include <math.h>

#include <cstddef>
#include <cstdio>
#include <cstring>

#define __device__

inline int __popc(unsigned x) { return __builtin_popcount(x); }
inline int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
inline int __clz(int x) { return x == 0 ? 32 : __builtin_clz(x); }
inline int __clzll(long long x) { return x == 0 ? 64 : __builtin_clzll(x); }
inline long long __mul64hi(long long a, long long b) { return __int128(a) * b >> 64; }
inline unsigned long long __umul64hi(unsigned long long a, unsigned long long b) {
  return __uint128_t(a) * b >> 64;
}

inline unsigned long long __brevll(unsigned long long x) {
  unsigned long long reversed = 0;
  for (int bit = 0; bit < 64; ++bit) reversed = reversed << 1 | (x >> bit & 1);
  return reversed;
}

inline unsigned __brev(unsigned x) { return __brevll(x) >> 32; }

// Writes each result after a byte that says whether it panicked.
template <class Code>
void run() {
  typename Code::Fields fields{};
  for (typename Code::In input; fread(&input, sizeof(input), 1, stdin) == 1;) {
    Code code;
    const auto output = code.lift(&fields, input, 0);
    if constexpr (Code::can_panic) {
      putchar(code.panic != 0);
    } else {
      putchar(0);
    }
    fwrite(&output, sizeof(output), 1, stdout);
  }
}
