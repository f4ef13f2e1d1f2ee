// Kernels for elements and accumulators of hundreds of bytes or more. The driver reserves a kernel's stack
// frame for every thread that the GPU can hold, so each thread has one accumulator, which it updates in
// place.
#pragma once

#include "redop/grid.cuh"
#include "redop/segments.cuh"
#include "redop/store.cuh"
#include "redop/work.cuh"

namespace redop {

// Inlined, every call would have its own copies of its values in the frame. Called, they take turns.
template <class Work>
__noinline__ void in_own_frame(Work work) {
  work();
}

// One thread, which reduces a share of a row.
template <class Config, class Op>
struct LargeShare {
  using Acc = typename Op::Acc;
  using In = typename Op::In;
  struct alignas(alignof(Acc) > 16 ? alignof(Acc) : 16) Slot {
    Acc acc;
  };

  // Values this large are never in registers, so they stay in their slots.
  static constexpr bool is_huge = sizeof(Acc) > 1024 || sizeof(In) > 1024;

  // A thread's slots in scratch memory. Those for the levels of the pairwise tree follow.
  static constexpr u32 meeting = 0, running = 1, lifted = 2, first_level = is_huge ? 3 : 1;

  const Op& op;
  const ProblemOf<Config>& problem;
  const LargeWork& work;
  const u64 thread = u64(blockIdx.x) * blockDim.x + threadIdx.x;
  // Neighbouring threads have neighbouring rows, so columns coalesce.
  const u64 share = problem.rows.quotient(thread);

  // Calls `reduce_row` for this thread's row. If rows are not shared, it takes several in turn.
  template <class Reduce>
  void for_each_row(Reduce reduce_row) const {
    if (share >= work.shares) return;
#pragma unroll 1
    for (u64 row = thread - share * problem.rows.value; row < problem.rows.value;
         row += u64(gridDim.x) * blockDim.x)
      reduce_row(row);
  }

  void reduce(const Row<Config, In>& row, u64 length) const {
    reduce(row, length, [](u64 rank) { return rank; });
  }

  // Takes the elements that `index_of` gives for 0 to `length`.
  template <class IndexOf>
  void reduce(const Row<Config, In>& row, u64 length, IndexOf index_of) const {
    const u64 even_share = rs::max((length + work.shares - 1) / work.shares, 1ull);
    const u64 share_length = Config::grouping == Grouping::Pairwise
                                 ? 1ull << rs::ilog2(2 * even_share - 1)
                                 : (even_share + Config::pack - 1) / Config::pack * Config::pack;
    const u64 begin = takes_turns ? share : share * share_length;
    if (share > 0 && begin >= length) return;
    decltype(auto) acc = place(running);
    step([&] { acc = op.identity(); });
    take_in(acc, row, begin, takes_turns ? length : rs::min(begin + share_length, length), index_of);
    if (!join_shares(acc,
                     takes_turns ? rs::min(work.shares, length) : (length + share_length - 1) / share_length))
      return;
    step([&] { store_value<Config>(problem, row.output, op.finish(acc, length)); });
  }

 private:
  // Where the order does not matter, shares take elements in turn, so that the GPU reads one moving stretch.
  static constexpr bool takes_turns = Config::grouping == Grouping::Any && Config::pack == 1;

  u64 stride() const { return takes_turns ? work.shares : 1; }

  template <class Work>
  static void step(Work work) {
    if constexpr (is_huge) {
      in_own_frame(work);
    } else {
      work();
    }
  }

  Acc& slot(u64 owner, u32 number) const {
    return reinterpret_cast<Slot*>(work.slots)[owner * work.slots_each + number].acc;
  }

  // A reference to that slot, or else a value for the caller to keep in registers.
  decltype(auto) place(u32 number) const {
    if constexpr (is_huge) {
      return slot(thread, number);
    } else {
      return Acc();
    }
  }

  template <class IndexOf>
  void take_in(Acc& acc, const Row<Config, In>& row, u64 begin, u64 end, IndexOf index_of) const {
    if constexpr (Config::pack > 1) {
#pragma unroll 1
      for (; begin + Config::pack <= end; begin += Config::pack)
        step([&] { op.fold(acc, row.template load<Config::pack>(begin), begin); });
    }
#pragma unroll 1
    for (u64 rank = begin; rank < end; rank += stride()) {
      const u64 index = index_of(rank);
      if constexpr (Config::grouping == Grouping::Pairwise) {
        step([&] { op.lift_into(acc, element(row, index)[0], index); });
        carry(acc, rank - begin, rank + 1 == end);
      } else if constexpr (Op::template has_fold<1>) {
        step([&] { op.fold(acc, element(row, index), index); });
      } else {
        decltype(auto) next = place(lifted);
        step([&] { op.lift_into(next, element(row, index)[0], index); });
        step([&] { op.combine_into(acc, acc, next); });
      }
    }
  }

  // As `Carries::push`.
  void carry(Acc& acc, u64 position, bool is_last) const {
    u32 level = first_level;
#pragma unroll 1
    for (; is_last ? position != 0 : position % 2 == 1; position /= 2, ++level) {
      if (position % 2 == 1) step([&] { op.combine_into(acc, slot(thread, level), acc); });
    }
    if (!is_last) slot(thread, level) = acc;
  }

  // Climbs the pairwise tree over the shares. At each node the first of two threads to arrive leaves its
  // partial result for the other. Says whether this one has reached the top.
  bool join_shares(Acc& acc, u64 count) const {
#pragma unroll 1
    for (u64 width = 1; width < count; width *= 2) {
      const u64 left = share & ~(2 * width - 1), right = left + width;
      if (right >= count) continue;
      const auto thread_of = [&](u64 other) { return thread + (other - share) * problem.rows.value; };
      slot(thread_of(share < right ? left : right), meeting) = acc;
      platform::fence_device();
      if (platform::atomic_increment(work.arrivals + thread_of(right), 1) == 0) return false;
      platform::fence_device();
      step([&] { op.combine_into(acc, slot(thread_of(left), meeting), slot(thread_of(right), meeting)); });
    }
    return true;
  }

  static constexpr bool is_one_long_array =
      Config::Inputs::size == 1 && Config::Inputs::bytes == sizeof(In) && sizeof(In) >= 64;

  static decltype(auto) element(const Row<Config, In>& row, u64 index) {
    constexpr u32 alignment = natural_alignment(sizeof(In));
    if constexpr (!is_one_long_array) {
      return row.template load<1, Loads::Strided>(index);
    } else if constexpr (alignment == 16 || sizeof(In) > 1024) {
      struct alignas(alignment) Aligned : Array<In, 1> {};
      return static_cast<const Array<In, 1>&>(*reinterpret_cast<const Aligned*>(row.addresses(index)[0]));
    } else {
      const auto words =
          load_shifted<(sizeof(In) + 15) / 16, alignment>(row.addresses(index)[0], 0, sizeof(In));
      return read_as<Array<In, 1>>(reinterpret_cast<const u8*>(&words));
    }
  }
};

template <class Config, class Op>
void reduce_large_rows(const Op& op, const ProblemOf<Config>& problem, const LargeWork& work) {
  LargeShare<Config, Op> share{op, problem, work};
  wait_for_previous_kernel();
  share.for_each_row([&](u64 number) {
    share.reduce(Row<Config, typename Op::In>::number(problem, number), problem.length);
  });
}

template <class Config, class Op>
void reduce_large_segments(const Op& op, const ProblemOf<Config>& problem, const LargeWork& work,
                           const u64* offsets) {
  const Segments<Config, Op> segments{op, problem, offsets};
  LargeShare<Config, Op> share{op, problem, work};
  wait_for_previous_kernel();
  share.for_each_row([&](u64 number) {
    const Segment segment = segments.checked(number, segments.read(number));
    share.reduce(segments.row(number, segment), segment.length());
  });
}

}  // namespace redop
