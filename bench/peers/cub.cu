// CUB, and a kernel that only reads, as a library for the benchmark to load.
// Each function follows CUB's convention: with no scratch memory, it only reports how much it needs.

#include <cuda_bf16.h>

#include <cub/cub.cuh>

namespace {

struct AddAsFloat {
  template <class A, class B>
  __device__ float operator()(A a, B b) const {
    return static_cast<float>(a) + static_cast<float>(b);
  }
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

// Mirrors `Call` in `src/cub.rs`.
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

int sum_rows_bf16(Call& call) { return sum_rows<__nv_bfloat16>(call); }
int arg_max_rows_f32(Call& call) { return arg_max_rows<float>(call); }
int arg_max_rows_bf16(Call& call) { return arg_max_rows<__nv_bfloat16>(call); }
}
