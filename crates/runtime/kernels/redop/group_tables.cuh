// Reduces a few groups in one pass, with tables of their partial results in shared memory. Who takes which
// element never depends on timing, unless the operator is exact.
#pragma once

#include "redop/labels.cuh"

namespace redop {

// A block's shared memory: any count for each group, and then all its copies of the table. Each has a spare
// place for the elements that are in no group, since a branch would keep a thread's loads apart.
template <class Config, class Op>
struct Tables {
  using Acc = typename Op::Acc;
  static constexpr Sharing sharing = Config::sharing;

  const Op& op;
  u32 groups;

  // The whole block makes the call.
  void clear() const {
    for (u32 group = threadIdx.x; Config::keeps_counts && group < places(); group += blockDim.x)
      counts()[group] = 0;
    for (u32 slot = threadIdx.x; slot < places() * copies(); slot += blockDim.x) write(slot, op.identity());
    platform::sync_block();
  }

  // The whole warp makes the call.
  void take_in(const typename Op::In& item, u64 index, u32 group) const {
    const bool takes_part = group < groups;
    const Acc lifted = takes_part ? op.lift(item, index) : op.identity();
    if constexpr (Config::keeps_counts) platform::atomic_add(counts() + group, 1u);
    if constexpr (sharing == Sharing::Thread) {
      update(slot_of(group, threadIdx.x), lifted);
    } else if constexpr (sharing == Sharing::Warp) {
      const Peers peers = Peers::of<Config::label_bits>(group, takes_part);
      const Acc acc = peers.combine(op, lifted);
      if (peers.is_first()) update(slot_of(group, threadIdx.x / warp_size), acc);
      platform::sync_warp();
    } else if constexpr (sharing == Sharing::Block) {
      update_together(group, lifted);
    }
  }

  // Stores each group's partial result and count. The whole block makes the call.
  void hand_on(Acc* partials, u32* all_counts) const {
    constexpr u32 lanes = sharing == Sharing::Thread ? warp_size : 1;
    platform::sync_block();
#pragma unroll 1
    for (u32 group = threadIdx.x / lanes; group < groups; group += blockDim.x / lanes) {
      Acc acc = op.identity();
      for (u32 copy = threadIdx.x % lanes; copy < copies(); copy += lanes)
        acc = op.combine(acc, read(slot_of(group, copy)));
      if constexpr (lanes > 1) acc = warp_reduce(op, acc);
      if (threadIdx.x % lanes != 0) continue;
      if constexpr (sharing != Sharing::Counts) partials[group] = acc;
      if constexpr (Config::keeps_counts) all_counts[group] = counts()[group];
    }
  }

 private:
  // A slot is cut into units, which lie in separate arrays so that neighbouring slots are in different banks.
  static constexpr u32 unit_bytes = natural_alignment(Config::slot_bytes);
  using Unit = Blob<unit_bytes>;
  using Units = Array<Unit, Config::slot_bytes / unit_bytes>;

  u32 places() const { return groups + 1; }

  static u32 copies() {
    if constexpr (sharing == Sharing::Thread) return blockDim.x;
    if constexpr (sharing == Sharing::Warp) return blockDim.x / warp_size;
    return sharing == Sharing::Block ? 1 : 0;
  }

  u32 slot_of(u32 group, u32 copy) const {
    return sharing == Sharing::Thread ? group * copies() + copy : copy * places() + group;
  }

  u32* counts() const { return reinterpret_cast<u32*>(dynamic_shared()); }

  Unit* unit(u32 slot, u32 number) const {
    u8* const first = dynamic_shared() + (Config::keeps_counts ? ceil_div(places(), 4) * 16 : 0);
    return reinterpret_cast<Unit*>(first) + (number * places() * copies() + slot);
  }

  Acc read(u32 slot) const {
    Units units;
#pragma unroll
    for (u32 i = 0; i < sizeof(Units) / unit_bytes; ++i) units[i] = *unit(slot, i);
    return read_as<Acc>(reinterpret_cast<const u8*>(&units));
  }

  void write(u32 slot, const Acc& acc) const {
    Units units{};
    memcpy(&units, &acc, sizeof(Acc));
#pragma unroll
    for (u32 i = 0; i < sizeof(Units) / unit_bytes; ++i) *unit(slot, i) = units[i];
  }

  void update(u32 slot, const Acc& acc) const { write(slot, op.combine(read(slot), acc)); }

  // A slot is one word. It fails only if another thread has just changed that.
  bool try_to_update(u32 slot, const Acc& acc) const {
    using Word = rs::UnsignedOfSize<Config::slot_bytes>;
    Word* const address = reinterpret_cast<Word*>(unit(slot, 0));
    const Word seen = platform::load_in_block(address);
    const Acc combined = op.combine(read_as<Acc>(reinterpret_cast<const u8*>(&seen)), acc);
    Word changed = 0;
    memcpy(&changed, &combined, sizeof(Acc));
    return changed == seen || platform::atomic_compare_exchange(address, seen, changed) == seen;
  }

  // The identity changes nothing, so it never fails. Lanes that collide combine their elements before they
  // try again.
  void update_together(u32 group, Acc acc) const {
    const bool has_failed = !try_to_update(group, acc);
    if (!platform::warp_any(whole_warp, has_failed)) return;
    const Peers peers = Peers::of<Config::label_bits>(group, has_failed);
    acc = peers.combine(op, acc);
    bool is_pending = peers.is_first();
    while (platform::warp_any(whole_warp, is_pending)) is_pending = is_pending && !try_to_update(group, acc);
  }
};

// A thread for each group of each row merges what the shares left.
template <class Config, class Op>
void merge_tables(const Op& op, const ProblemOf<Config>& problem, const TablesWork& work) {
  using Acc = typename Op::Acc;
  const u64 own = u64(blockIdx.x) * blockDim.x + threadIdx.x, each = problem.rows.value * work.groups;
  if (own >= each) return;
  Acc acc = op.identity();
  u64 count = 0;
#pragma unroll(sizeof(Acc) <= 8 ? 16 : sizeof(Acc) <= 32 ? 4 : 1)
  for (u64 share = 0; share < work.shares; ++share) {
    if constexpr (Config::sharing != Sharing::Counts)
      acc = op.combine(acc, reinterpret_cast<const Acc*>(work.partials)[share * each + own]);
    if constexpr (Config::keeps_counts) count += work.counts[share * each + own];
  }
  if constexpr (Config::sharing == Sharing::Counts) acc = read_as<Acc>(reinterpret_cast<const u8*>(&count));
  const u64 row = own / work.groups, group = own - row * work.groups;
  const i64 output = group * problem.rows.value + Row<Config, typename Op::In>::number(problem, row).output;
  store_value<Config>(problem, output, op.finish(acc, count));
}

template <class Config, class Op>
void reduce_in_tables(const Op& op, const ProblemOf<Config>& problem, const TablesWork& work) {
  wait_for_previous_kernel();
  if (work.only_merges) return merge_tables<Config>(op, problem, work);

  // Neighbouring blocks have neighbouring rows, which share what they read.
  const u64 share = problem.rows.quotient(blockIdx.x);
  const auto row = Row<Config, typename Op::In>::number(problem, blockIdx.x - share * problem.rows.value);
  const Tables<Config, Op> tables{op, work.groups};
  Labeller<Op> labeller{op, work.groups};
  const auto take_in = [&](const auto& item, u64 index, bool exists) {
    tables.take_in(item, index, exists ? labeller.label(item, index) : work.groups);
  };
  const u32 warps = blockDim.x / warp_size;
  const u64 warp = share * warps + threadIdx.x / warp_size;
  tables.clear();
  if constexpr (Config::grouping == Grouping::Any) {
    for_each_element<Config>(row, 0, problem.length, warp, work.shares * warps, take_in);
  } else {
    const u64 begin = warp * work.warp_span;
    for_each_element<Config>(row, begin, rs::min(begin + work.warp_span, problem.length), 0, 1, take_in);
  }
  labeller.report(row);
  const u64 first = u64(blockIdx.x) * work.groups;
  tables.hand_on(reinterpret_cast<typename Op::Acc*>(work.partials) + first, work.counts + first);
}

}  // namespace redop
