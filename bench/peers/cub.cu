// CUB, and a kernel that only reads, as a library for the benchmark to load.
// Each function follows CUB's convention: with no scratch memory, it only reports how much it needs.

#include <cuda_bf16.h>

#include <cub/cub.cuh>
#include <cuda/iterator>

namespace {

struct AddAsFloat {
  template <class A, class B>
  __device__ float operator()(A a, B b) const {
    return static_cast<float>(a) + static_cast<float>(b);
  }
};

struct Widen {
  template <class T>
  __device__ float operator()(T x) const {
    return static_cast<float>(x);
  }
};

// Divides by multiplying, which is exact for positions and lengths below 2^31.
struct RowOf {
  unsigned long long reciprocal;

  __device__ int operator()(int position) const { return static_cast<int>(__umul64hi(position, reciprocal)); }
};

constexpr int threads = 512, unroll = 4;

// Each warp gives the XOR of its words, so that no load can be left out. `count` is a multiple of a block's
// tile.
__global__ void __launch_bounds__(threads) read_all(const uint4* input, size_t count, unsigned* output) {
  unsigned all = 0;
  for (size_t at = size_t{blockIdx.x} * threads * unroll + threadIdx.x; at < count;
       at += size_t{gridDim.x} * threads * unroll) {
    uint4 words[unroll];
#pragma unroll
    for (int i = 0; i < unroll; ++i) words[i] = input[at + i * threads];
#pragma unroll
    for (const uint4& word : words) all ^= word.x ^ word.y ^ word.z ^ word.w;
  }
  all = __reduce_xor_sync(~0u, all);
  if (threadIdx.x % 32 == 0) output[(blockIdx.x * threads + threadIdx.x) / 32] = all;
}

}  // namespace

// Mirrors `Call` in `common/cub.rs`.
struct Call {
  void* scratch;
  size_t scratch_bytes;
  const void* input;
  void* output;
  const long long* offsets;
  long long rows;
  long long length;
  cudaStream_t stream;
};

template <class T>
int sum_rows(Call& call) {
  return cub::DeviceSegmentedReduce::Reduce(
      call.scratch, call.scratch_bytes, static_cast<const T*>(call.input), static_cast<float*>(call.output),
      call.rows, static_cast<int>(call.length), AddAsFloat{}, 0.0f, call.stream);
}

template <class T>
int arg_max_rows(Call& call) {
  return cub::DeviceSegmentedReduce::ArgMax(call.scratch, call.scratch_bytes,
                                            static_cast<const T*>(call.input),
                                            static_cast<cuda::std::pair<int, T>*>(call.output), call.rows,
                                            static_cast<int>(call.length), call.stream);
}

// CUB has no scan of rows, so each element gets its row's number as a key, from no memory.
template <class T, class Input>
int scan_rows(Call& call, Input input) {
  const int count = static_cast<int>(call.rows * call.length);
  T* const output = static_cast<T*>(call.output);
  if (call.rows == 1)
    return cub::DeviceScan::InclusiveSum(call.scratch, call.scratch_bytes, input, output, count, call.stream);
  const auto keys = cuda::transform_iterator(cuda::counting_iterator(0), RowOf{~0ull / call.length + 1});
  return cub::DeviceScan::InclusiveSumByKey(call.scratch, call.scratch_bytes, keys, input, output, count,
                                            cuda::std::equal_to<>{}, call.stream);
}

extern "C" {

int version() { return CUB_VERSION; }

// `rows` is the number of blocks, and the output has a word for each warp.
int bare_read(Call& call) {
  if (call.scratch == nullptr) return 0;
  read_all<<<call.rows, threads, 0, call.stream>>>(static_cast<const uint4*>(call.input), call.length / 4,
                                                   static_cast<unsigned*>(call.output));
  return cudaGetLastError();
}

int sum(Call& call) {
  return cub::DeviceReduce::Sum(call.scratch, call.scratch_bytes, static_cast<const float*>(call.input),
                                static_cast<float*>(call.output), static_cast<int>(call.length), call.stream);
}

int sum_segments(Call& call) {
  return cub::DeviceSegmentedReduce::Sum(
      call.scratch, call.scratch_bytes, static_cast<const float*>(call.input),
      static_cast<float*>(call.output), call.rows, call.offsets, call.offsets + 1, call.stream);
}

int sum_rows_f32(Call& call) {
  return cub::DeviceSegmentedReduce::Sum(
      call.scratch, call.scratch_bytes, static_cast<const float*>(call.input),
      static_cast<float*>(call.output), call.rows, static_cast<int>(call.length), call.stream);
}

int scan_rows_f32(Call& call) { return scan_rows<float>(call, static_cast<const float*>(call.input)); }

int scan_rows_bf16(Call& call) {
  return scan_rows<__nv_bfloat16>(
      call, cuda::transform_iterator(static_cast<const __nv_bfloat16*>(call.input), Widen{}));
}

// The keys are in place of the offsets, and `rows` is their bits. The output gets them, and then the values.
int sort_pairs(Call& call) {
  unsigned* const keys = static_cast<unsigned*>(call.output);
  return cub::DeviceRadixSort::SortPairs(
      call.scratch, call.scratch_bytes, reinterpret_cast<const unsigned*>(call.offsets), keys,
      static_cast<const unsigned*>(call.input), keys + call.length, static_cast<int>(call.length), 0,
      static_cast<int>(call.rows), call.stream);
}

// `rows` is the number of bins, from -3 to 3.
int histogram(Call& call) {
  return cub::DeviceHistogram::HistogramEven(
      call.scratch, call.scratch_bytes, static_cast<const float*>(call.input),
      static_cast<unsigned*>(call.output), static_cast<int>(call.rows) + 1, -3.0f, 3.0f,
      static_cast<int>(call.length), call.stream);
}

int sum_rows_bf16(Call& call) { return sum_rows<__nv_bfloat16>(call); }
int arg_max_rows_f32(Call& call) { return arg_max_rows<float>(call); }
int arg_max_rows_bf16(Call& call) { return arg_max_rows<__nv_bfloat16>(call); }
}
