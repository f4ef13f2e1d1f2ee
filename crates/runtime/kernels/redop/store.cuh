// Writes results.
#pragma once

#include "redop/row.cuh"

namespace redop {

template <class Part, class Value>
void store_part(u8* address, const Value& value, u32 piece) {
  Blob<Part::bytes> blob;
  memcpy(&blob, reinterpret_cast<const u8*>(&value) + Part::offset + piece * Part::pitch, Part::bytes);
  using Sum = typename Part::Sum;
  if constexpr (rs::same<Sum, void>) {
    *reinterpret_cast<Blob<Part::bytes>*>(address) = blob;
  } else if constexpr (rs::Integer<Sum>) {
    *reinterpret_cast<Sum*>(address) =
        rs::wrapping_add(*reinterpret_cast<Sum*>(address), rs::bit_cast<Sum>(blob));
  } else {
    *reinterpret_cast<Sum*>(address) = *reinterpret_cast<Sum*>(address) + rs::bit_cast<Sum>(blob);
  }
}

template <class Config, class Value>
void store_value(const ProblemOf<Config>& problem, i64 output, const Value& value) {
  Config::Outputs::for_each([&](auto part, u32 position) {
    using Part = decltype(part);
    const auto& destination = problem.outputs[position];
#pragma unroll(Part::count <= 64 ? 64 : 1)
    for (u32 piece = 0; piece < Part::count; ++piece) {
      store_part<Part>(destination.data + (output * Part::count + piece) * destination.stride, value, piece);
    }
  });
}

// Stores what a row came to: its results, or its share's partial results for a second kernel to merge.
// Those of one share are together, because scattered stores of a few bytes each are slow.
template <class Config, class Op, class Acc>
void store_row(const Op& op, const ProblemOf<Config>& problem, i64 output, const Acc& acc, u64 count,
               u64 share = 0) {
#pragma unroll
  for (u32 column = 0; column < Config::columns; ++column) {
    const auto& one = reinterpret_cast<const typename Op::Acc*>(&acc)[column];
    const i64 position = output + column * problem.column_output_stride;
    if constexpr (Config::finishes) {
      store_value<Config>(problem, position, op.finish(one, count));
    } else {
      store_value<Config>(problem, share * problem.rows.value * Config::columns + position, one);
    }
  }
}

}  // namespace redop
