// An element's label is the number of its group, which comes from a key or from a closure.
#pragma once

#include "redop/elements.cuh"
#include "redop/grid.cuh"
#include "redop/group_work.cuh"
#include "redop/store.cuh"

namespace redop {

// Gives one thread's elements their labels, and remembers a key that is out of range.
template <class Op>
struct Labeller {
  static constexpr u64 nowhere = ~0ull;

  const Op& op;
  u32 groups;
  u64 bad_index = nowhere;

  // An element that is in no group gets `groups`. A negative key is too large as well.
  u32 label(const typename Op::In& item, u64 index) {
    const auto label = function_of(op, item);
    const bool is_inside = label.key < groups;
    if (label.is_some && !is_inside) bad_index = index;
    return label.is_some && is_inside ? u32(label.key) : groups;
  }

  template <class Row>
  void report(const Row& row) const {
    if (bad_index == nowhere) return;
    const auto label = function_of(op, row.item(bad_index));
    op.faults.report(label.is_signed ? FaultSink::bad_signed_key : FaultSink::bad_key, bad_index, label.key,
                     groups);
  }
};

// Stores each label, for a sort. An output of bytes gets the lowest.
template <class Config, class Op>
void label_elements(const Op& op, const ProblemOf<Config>& problem, const LabelsWork& work) {
  const auto row = Row<Config, typename Op::In>::first(problem);
  const u32 warps = blockDim.x / warp_size;
  Labeller<Op> labeller{op, u32(work.groups)};
  wait_for_previous_kernel();
  for_each_element<Config>(row, 0, problem.length, u64(blockIdx.x) * warps + threadIdx.x / warp_size,
                           u64(gridDim.x) * warps, [&](const auto& item, u64 index, bool exists) {
                             if (exists) store_value<Config>(problem, index, labeller.label(item, index));
                           });
  labeller.report(row);
}

}  // namespace redop
