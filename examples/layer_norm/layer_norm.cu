// One warp for each row, and four rows to a block. The second pass over a row comes from the cache.

extern "C" __global__ void layer_norm(const float* input, const float* weight, const float* bias,
                                      float* output, unsigned rows, unsigned columns, const Moments op) {
  const unsigned row = blockIdx.x * blockDim.y + threadIdx.y;
  if (row >= rows) return;
  const auto start = static_cast<unsigned long long>(row) * columns;

  auto acc = op.identity();
  for (unsigned i = threadIdx.x; i < columns; i += 32) acc = op.combine(acc, op.lift(input[start + i], i));
  // The items of a Rust tuple are v0, v1 and so on.
  const auto moments = op.finish(redop::warp_all_reduce(op, acc), columns);
  const float mean = moments.v0, scale = rsqrtf(moments.v1 + 1e-5f);

  for (unsigned i = threadIdx.x; i < columns; i += 32) {
    output[start + i] = fmaf((input[start + i] - mean) * scale, weight[i], bias[i]);
  }
}
