// What the kernels for segments share. The whole input is one row, which offsets cut into segments.
#pragma once

#include "redop/row.cuh"

namespace redop {

struct Segment {
  u64 begin;
  u64 end;

  u64 length() const { return end - begin; }
};

// Each segment is then an array of its own, and their addresses follow the offsets.
template <class Config>
concept HasSeparateSegments = Config::has_separate_segments;

// The input, as segments. There are `problem.rows` of them, in `problem.length` elements.
template <class Config, class Op>
struct Segments {
  const Op& op;
  const ProblemOf<Config>& problem;
  const u64* offsets;

  u64 count() const { return problem.rows.value; }

  // As the offsets have it. Past the last segment, it is empty.
  Segment read(u64 number) const {
    return number < count() ? Segment{offsets[number], offsets[number + 1]} : Segment{};
  }

  // A segment that runs backwards or passes the end is reported, and then taken for empty.
  Segment checked(u64 number, Segment segment) const {
    if (segment.begin <= segment.end && segment.end <= problem.length) return segment;
    op.faults.report(FaultSink::bad_offsets, number, segment.begin, segment.end);
    return {};
  }

  Row<Config, typename Op::In> row(u64 number, Segment segment) const {
    auto row = Row<Config, typename Op::In>::first(problem);
    row.output = number;
    if constexpr (HasSeparateSegments<Config>) {
      row.start[0] = reinterpret_cast<const u8*>(offsets[count() + 1 + rs::min(number, count() - 1)]);
    } else {
      row.skipped = segment.begin;
    }
    return row;
  }
};

}  // namespace redop
