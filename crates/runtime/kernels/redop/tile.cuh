// Reductions along either axis of a 2-D tile that a warp holds in registers.
//
// The lanes form a grid, `across` wide and 32 / `across` high, in row-major order. Each holds a patch of
// `rows` by `columns` neighbouring elements. Sizes are powers of two.
#pragma once

#include "redop/warp.cuh"

namespace redop {

// Reduces each row of the tile. Every lane gets the results for its patch's rows. Indices are columns.
template <u32 across, class Op, u64 rows, u64 columns>
Array<typename Op::Acc, rows> tile_reduce_rows(const Op& op,
                                               const Array<Array<typename Op::In, columns>, rows>& patch) {
  Array<typename Op::Acc, rows> acc;
#pragma unroll
  for (u32 row = 0; row < rows; ++row) acc[row] = lift_pack(op, patch[row], lane_id() % across * columns);
  return warp_all_reduce<across>(each<rows>(op), acc);
}

// Reduces each column. Every lane gets the results for its patch's columns. Indices are rows.
template <u32 across, class Op, u64 rows, u64 columns>
Array<typename Op::Acc, columns> tile_reduce_columns(
    const Op& op, const Array<Array<typename Op::In, columns>, rows>& patch) {
  const auto all = each<columns>(op);
  return warp_all_reduce<warp_size / across, across>(all, lift_pack(all, patch, lane_id() / across * rows));
}

}  // namespace redop
