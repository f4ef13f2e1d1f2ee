// Finds the k greatest elements of each row, or those of some ranks. Rank 0 is the greatest.
//
// A long row is not sorted. Each pass counts one digit of its words, and so narrows the range that a target
// is in. `top_k` has one target, and stops once the words from that range up are few enough to sort.
#pragma once

#include "redop/bitonic.cuh"
#include "redop/elements.cuh"
#include "redop/grid.cuh"
#include "redop/group_work.cuh"
#include "redop/prefixes.cuh"
#include "redop/store.cuh"

namespace redop {

// Turns elements into words that compare as they rank, and words into results.
template <class Config, class Op>
struct RankedRow {
  using Word = typename Config::Word;

  const Op& op;
  const ProblemOf<Config>& problem;
  const SelectWork& work;
  u64 number;
  const Row<Config, typename Op::In> row = Row<Config, typename Op::In>::number(problem, number);

  Word word_of(const typename Op::In& item, u64 index) const {
    const Word key = Word(function_of(op, item));
    return Config::is_top_k ? key << work.index_bits | u32(problem.length) - 1 - u32(index) : key;
  }

  // A key has lost a NaN's payload and a zero's sign, so `top_k` reads its element again.
  void store(u32 result, Word word) const {
    const i64 output = row.output + result;
    if constexpr (Config::is_top_k) {
      const u64 index = problem.length - 1 - (u64(word) & (1ull << work.index_bits) - 1);
      store_value<Config>(problem, output, op.finish(op.lift(row.item(index), index), 1));
    } else {
      store_value<Config>(problem, output, u64(word));
    }
  }
};

// A block sorts several rows. What pads them is never needed, since it is below or equal to every word.
template <class Config, class Op>
void select_in_short_rows(const Op& op, const ProblemOf<Config>& problem, const SelectWork& work,
                          const u32* ranks = nullptr) {
  using Word = typename Config::Word;
  Word* const words = reinterpret_cast<Word*>(dynamic_shared());
  const u64 first = u64(blockIdx.x) * work.rows_each;
  const u32 rows = u32(rs::min(problem.rows.value - first, u64(work.rows_each)));
  const u32 width_log2 = rs::ilog2(work.capacity);
  wait_for_previous_kernel();
#pragma unroll 4
  for (u32 at = threadIdx.x; at < rows * work.capacity; at += blockDim.x) {
    const RankedRow<Config, Op> ranked{op, problem, work, first + (at >> width_log2)};
    const u32 index = at & work.capacity - 1;
    const Word word = ranked.word_of(ranked.row.item(rs::min(u64(index), problem.length - 1)), index);
    words[at] = index < problem.length ? word : 0;
  }
  sort_descending(words, rows * work.capacity, work.capacity);
  for (u32 at = threadIdx.x; at < rows * work.results; at += blockDim.x) {
    const u32 row = at / work.results, result = at - row * work.results;
    const Word word = words[row * work.capacity + (Config::is_top_k ? result : ranks[result])];
    RankedRow<Config, Op>{op, problem, work, first + row}.store(result, word);
  }
}

// What the passes so far have found out. Targets come in the order of their ranks.
template <class Word, u32 max_targets>
struct Search {
  Word floors[max_targets];  // The least word of the range that each is in.
  u32 ranks[max_targets];    // Its rank in that range.
  u32 is_settled;
};

// One of a long row's blocks. The whole block calls each function.
template <class Config, class Op>
struct LongRow {
  using Word = typename Config::Word;
  using Key = rs::Choose<sizeof(typename Op::In) <= 4, u32, u64>;
  using State = Search<Word, Config::max_targets>;
  static_assert(sizeof(State) <= Config::search_bytes);

  const RankedRow<Config, Op>& ranked;
  const SelectWork& work;
  State& search;

  void start(const u32* ranks) const {
    if (work.first_pass > 0) {
      copy_search(search, saved());
    } else {
      for (u32 target = threadIdx.x; target < targets(); target += blockDim.x) {
        search.floors[target] = 0;
        search.ranks[target] = Config::is_top_k ? work.results - 1 : ranks[target];
      }
      if (threadIdx.x == 0) search.is_settled = false;
    }
    platform::sync_block();
  }

  // Gives false if another block will finish the pass.
  bool narrow(u32 pass) const {
    const u32 undecided = work.word_bits - pass * work.digit_bits;
    const u32 bits = rs::min(undecided, work.digit_bits), shift = undecided - bits;
    count_digits(bits, shift);
    if (work.shares > 1 && !gather_counts()) return false;

    __shared__ u32 owners[Config::max_targets];
    for (u32 target = threadIdx.x; target < targets(); target += blockDim.x)
      owners[target] = first_target_below(search.floors[target]);
    platform::sync_block();
    for (u32 target = threadIdx.x / warp_size; target < targets(); target += blockDim.x / warp_size)
      choose_digit(target, counters() + (owners[target] << bits), bits, shift);
    platform::sync_block();
    if (work.shares > 1) copy_search(saved(), search);
    return true;
  }

  void store_ranks() const {
    for (u32 target = threadIdx.x; target < targets(); target += blockDim.x)
      ranked.store(target, search.floors[target]);
  }

  // Finds the words from the target's range up. Their order depends on timing until they are sorted.
  void collect() const {
    __shared__ u32 own_count;
    Word* const sorted = reinterpret_cast<Word*>(dynamic_shared());
    const bool is_shared = work.shares > 1;
    Word* const list =
        is_shared ? reinterpret_cast<Word*>(work.candidates) + ranked.number * work.capacity : sorted;
    u32* const count = is_shared ? arrivals() + 1 : &own_count;
    if (threadIdx.x == 0) own_count = 0;
    platform::sync_block();
    for_each_word_from(search.floors[0], [&](Word word) { keep(word, list, count); });
    if (is_shared && !is_last_to_arrive()) return;
    if (is_shared && threadIdx.x == 0) own_count = take(count);
    platform::sync_block();
    if constexpr (!Config::sorts) return;

    const u32 found = own_count, width = 1 << rs::ilog2(2 * found - 1);
    for (u32 at = threadIdx.x; at < width; at += blockDim.x) sorted[at] = at < found ? list[at] : 0;
    sort_descending(sorted, width, width);
    for (u32 result = threadIdx.x; result < work.results; result += blockDim.x)
      ranked.store(result, sorted[result]);
  }

 private:
  u32 targets() const { return Config::is_top_k ? 1 : work.results; }
  u32* counters() const { return reinterpret_cast<u32*>(dynamic_shared()); }
  u32* row_counters() const { return work.mailbox + ranked.number * (work.counters + 2); }
  u32* arrivals() const { return row_counters() + work.counters; }
  State& saved() const {
    return *reinterpret_cast<State*>(work.searches + ranked.number * Config::search_bytes);
  }

  void copy_search(State& to, const State& from) const {
    for (u32 target = threadIdx.x; target < targets(); target += blockDim.x) {
      to.floors[target] = from.floors[target];
      to.ranks[target] = from.ranks[target];
    }
    if (threadIdx.x == 0) to.is_settled = from.is_settled;
  }

  // Reads a word of the mailbox, and leaves it empty for the next launch.
  static u32 take(u32* word) {
    const u32 value = platform::load_past_l1(word);
    *word = 0;
    return value;
  }

  void keep(Word word, Word* list, u32* count) const {
    const u32 place = platform::atomic_add(count, 1u);
    if constexpr (Config::sorts) {
      list[place] = word;
    } else {
      ranked.store(place, word);
    }
  }

  template <class Visit>
  void for_each_item(Visit visit) const {
    const u32 warps = blockDim.x / warp_size, warp = blockIdx.y * warps + threadIdx.x / warp_size;
    for_each_element<Config>(ranked.row, 0, ranked.problem.length, warp, work.shares * warps,
                             [&](const auto& item, u64 index, bool exists) {
                               if (exists) visit(item, index);
                             });
  }

  // Most elements are ruled out by their keys alone, which are narrower than words.
  template <class Visit>
  void for_each_word_from(Word floor, Visit visit) const {
    for_each_item([&, least_key = Key(floor >> work.index_bits)](const auto& item, u64 index) {
      if (Key(function_of(ranked.op, item)) < least_key) return;
      if (const Word word = ranked.word_of(item, index); word >= floor) visit(word);
    });
  }

  // The first whose floor is not above the word, or else the last. Targets in one range share its counters.
  u32 first_target_below(Word word) const {
    u32 target = 0;
#pragma unroll
    for (u32 step = Config::max_targets / 2; step > 0; step /= 2) {
      if (target + step < targets() && search.floors[target + step - 1] > word) target += step;
    }
    return target;
  }

  void count_digits(u32 bits, u32 shift) const {
    for (u32 at = threadIdx.x; at < work.counters; at += blockDim.x) counters()[at] = 0;
    platform::sync_block();
    // In the first pass every word counts, for all targets at once.
    if (bits + shift == work.word_bits && shift >= work.index_bits) {
      for_each_item([&, key_shift = shift - work.index_bits](const auto& item, u64) {
        platform::atomic_add(counters() + u32(Key(function_of(ranked.op, item)) >> key_shift), 1u);
      });
    } else {
      const Word lowest = search.floors[targets() - 1];
      for_each_word_from(lowest, [&](Word word) {
        const u32 target = first_target_below(word);
        const Word digit = word - (Config::max_targets == 1 ? lowest : search.floors[target]) >> shift;
        if (digit < 1u << bits) platform::atomic_add(counters() + ((target << bits) + u32(digit)), 1u);
      });
    }
    platform::sync_block();
  }

  bool is_last_to_arrive() const {
    platform::fence_device();
    platform::sync_block();
    const u32 last = work.shares - 1;
    const bool is_last =
        platform::block_any(threadIdx.x == 0 && platform::atomic_increment(arrivals(), last) == last);
    platform::fence_device();
    return is_last;
  }

  // The last block to get here has the whole row's counts.
  bool gather_counts() const {
    for (u32 at = threadIdx.x; at < work.counters; at += blockDim.x) {
      if (counters()[at] != 0) platform::atomic_add(row_counters() + at, counters()[at]);
    }
    if (!is_last_to_arrive()) return false;
#pragma unroll 8
    for (u32 at = threadIdx.x; at < work.counters; at += blockDim.x)
      counters()[at] = take(row_counters() + at);
    return true;
  }

  // A warp finds the digit that holds the target. Each round leaves one lane's part of the digits.
  void choose_digit(u32 target, const u32* counts, u32 bits, u32 shift) const {
    u32 rank = search.ranks[target], end = 1 << bits, inside = 0;
#pragma unroll 1
    for (u32 width = end; width > 1;) {
      const u32 part = ceil_div(width, warp_size), above = lane_id() * part;
      u32 sum = 0;
      // Lanes start at different places, and so in different banks.
      for (u32 i = 0; i < part && above < width; ++i)
        sum += counts[end - 1 - above - (i + lane_id() & part - 1)];
      const u32 through = warp_scan(Adding<u32>{}, sum);
      const u32 lane = rs::trailing_zeros(platform::warp_ballot(whole_warp, rank < through));
      rank -= shuffle(through - sum, lane);
      inside = shuffle(sum, lane);
      end -= lane * part;
      width = part;
    }
    platform::sync_warp();
    if (lane_id() != 0) return;
    search.floors[target] += Word(end - 1) << shift;
    search.ranks[target] = rank;
    if constexpr (Config::is_top_k) search.is_settled = work.results - 1 - rank + inside <= work.capacity;
  }
};

template <class Config, class Op>
void select_in_long_rows(const Op& op, const ProblemOf<Config>& problem, const SelectWork& work,
                         const u32* ranks = nullptr) {
  __shared__ typename LongRow<Config, Op>::State search;
  const RankedRow<Config, Op> ranked{op, problem, work, blockIdx.x};
  const LongRow<Config, Op> row{ranked, work, search};
  wait_for_previous_kernel();
  row.start(ranks);
#pragma unroll 1
  for (u32 pass = work.first_pass; pass < rs::min(work.end_pass, work.passes) && !search.is_settled; ++pass) {
    if (!row.narrow(pass)) return;
  }
  if constexpr (Config::is_top_k) {
    if (work.end_pass > work.passes) row.collect();
  } else {
    if (work.end_pass == work.passes) row.store_ranks();
  }
}

}  // namespace redop
