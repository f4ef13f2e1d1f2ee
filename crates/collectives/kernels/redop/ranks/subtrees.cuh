// Joins the subtrees that ranks have reduced into the pairwise tree of the whole array. A thread takes a row.
#pragma once

#include "redop/store.cuh"

namespace redop {

// The elements are partial results, which know their counts. Each is empty or an aligned power of two.
template <class Config, class Op>
void merge_subtrees(const Op& op, const ProblemOf<Config>& problem) {
  const u64 number = u64(blockIdx.x) * blockDim.x + threadIdx.x;
  if (number >= problem.rows.value) return;
  const auto row = Row<Config, typename Op::In>::number(problem, number);
  // As in a binary counter, there is a subtree waiting for each set bit of `seen`.
  typename Op::Acc waiting[Config::depth];
  u64 seen = 0;
#pragma unroll 1
  for (u64 i = 0; i < problem.length; ++i) {
    auto acc = row.item(i);
    const u64 count = acc.count;
    if (count == 0) continue;
    u32 level = rs::ilog2(count);
    for (; seen >> level & 1; ++level) acc = op.combine(waiting[level], acc);
    waiting[level] = acc;
    seen += count;
  }
  auto result = seen == 0 ? op.identity() : waiting[rs::trailing_zeros(seen)];
#pragma unroll 1
  for (u64 rest = seen & (seen - 1); rest != 0; rest &= rest - 1)
    result = op.combine(waiting[rs::trailing_zeros(rest)], result);
  store_value<Config>(problem, row.output, op.finish(result, seen));
}

}  // namespace redop
