// Scans rows of one length. The walk is slabs of lines of columns, and each column of a slab is a row. A tile
// is several whole slabs, some lines of one, or some columns of those.
#pragma once

#include "redop/scan_tile.cuh"

namespace redop {

// A row's partial result and its count, laid out as Rust has a `PartialResult`.
template <class Config, class Op>
struct RowCarries {
  using Acc = typename Op::Acc;

  const ProblemOf<Config>& problem;
  const u8* first;

  const Acc* acc(u64 row) const {
    return reinterpret_cast<const Acc*>(first + row * Config::carry_bytes + Config::carry_acc);
  }

  u64 count(u64 row) const {
    if constexpr (!Config::takes_carries) return 0;
    return *reinterpret_cast<const u64*>(first + row * Config::carry_bytes + Config::carry_count);
  }

  void store_last(u64 row, const Acc& acc) const {
    if constexpr (Config::Outputs::size > 0) {
      const u64 total = count(row) + problem.length;
      Array<u64, Config::carry_bytes / 8> last{};
      memcpy(reinterpret_cast<u8*>(&last) + Config::carry_acc, &acc, Config::acc_bytes);
      last[Config::carry_count / 8] = total;
      store_value<Config>(problem, row, last);
    }
  }
};

template <class Config>
struct RowsTile {
  using Index = typename Config::Index;

  const ScanWork& work;
  u64 number;   // The tiles before this one in its rows.
  Index begin;  // In the walk.
  u32 slabs;
  u32 length;  // Of each row's part.
  u32 columns;

  static RowsTile of(const ScanWork& work, u64 row_length, u64 tile) {
    const u64 across = Config::has_windows ? work.windows.quotient(tile) : tile;
    const u64 first_column =
        Config::has_windows ? (tile - across * work.windows.value) * work.columns.value : 0;
    const u64 outer = work.per_row.quotient(across), number = across - outer * work.per_row.value;
    const u64 first_slab = outer * work.slabs_each, done = number * work.length.value;
    const u32 length =
        Config::length != 0 ? Config::length : u32(rs::min(row_length - done, u64(work.length.value)));
    const u64 first_line =
        first_slab * row_length + (Config::is_reversed ? row_length - done - length : done);
    return {work,
            number,
            Index(first_line * work.inner + first_column),
            u32(rs::min(work.slabs - first_slab, u64(work.slabs_each))),
            length,
            Config::has_columns ? u32(rs::min(work.inner - first_column, u64(work.columns.value))) : 1};
  }

  template <bool goes_down>
  auto shape(const Walk<Config>& walk, const SlotImage<Config>& image) const {
    if constexpr (Config::has_windows) {
      return Window<Config, goes_down>{image, work, begin, length, columns};
    } else {
      return Stretch<Config>{image, WalkTile<Config>::of(walk, begin, slabs * length * columns, walk.count)};
    }
  }

  struct Seat {
    Chunk chunk;
    u32 column;
    Index position;  // Of an element of its row.
  };

  u32 width() const { return Config::has_columns ? work.columns.value : 1; }
  u32 seats() const { return slabs * work.chunks.value * width(); }

  // Seats go across the columns, then along the rows, and then from slab to slab.
  Seat seat(u32 seat) const {
    const u32 along = Config::has_columns ? work.columns.quotient(seat) : seat,
              column = seat - along * width();
    const u32 slab = Config::has_short_rows ? along : work.chunks.quotient(along);
    const u32 chunk = Config::has_short_rows ? 0 : along - slab * work.chunks.value;
    const u32 done = chunk * work.chunk;
    const u32 count = Config::has_short_rows ? length : rs::min(rs::saturating_sub(length, done), work.chunk);
    const u32 line = slab * length + (Config::is_reversed ? length - 1 - done : done);
    return {{line * width() + column, !Config::has_windows || column < columns ? count : 0, chunk,
             number * work.length.value + done},
            column,
            begin + slab * length * Index(work.inner) + column};
  }
};

template <class Config, class Op>
void scan_rows(const Op& op, const ProblemOf<Config>& problem, const ScanWork& work, const u8* first_carry,
               const Walk<Config>& walk) {
  const RowCarries<Config, Op> carries{problem, first_carry};
  // The block may draw another tile than this one. But so each of the first tiles is on its way to L2 during
  // the waits for the previous kernel and for a ticket.
  if (!Config::has_windows && blockIdx.x < work.prefetching_blocks) {
    const auto tile = RowsTile<Config>::of(work, problem.length, blockIdx.x);
    prefetch_inputs<Config>(walk, tile.begin, tile.slabs * tile.length * tile.columns);
  }
  wait_for_previous_kernel();
  if (work.only_prepares) {
    clear_posted(work);
    if (Config::Outputs::size > 0 && problem.length == 0) {
      for_each_in_grid(problem.rows.value, [&](u64 row) {
        carries.store_last(row, Config::takes_carries ? *carries.acc(row) : op.identity());
      });
    }
    return;
  }
  const TileScan<Config, Op> scan{op, work};
  const auto image = scan.image();
  for_each_tile<Config>(work, [&](u64 ticket) {
    const auto tile = RowsTile<Config>::of(work, problem.length, ticket);
    const auto row_at = [&](const auto& seat) {
      return u64(Point<Config>::at(walk, seat.position).template offset<results_array<Config>>());
    };
    const auto chunk_at = [&](const auto& seat) {
      Chunk chunk = seat.chunk;
      if (Config::takes_carries && chunk.count > 0) chunk.index += carries.count(row_at(seat));
      return chunk;
    };
    fill_image<Config, typename Op::In>(walk, tile.template shape<Config::fills_down>(walk, image));

    u32 listed = 0;
    if constexpr (!Config::has_short_rows) {
      scan.add_up(tile.seats(), [&](u32 seat) { return chunk_at(tile.seat(seat)); });
      const auto total_of = [&](u32 column) {
        return scan.before(tile.seats() + column, work.chunks.value, column, 0).joined(op);
      };
      const bool hands_on = tile.number + 1 < work.per_row.value;
      listed = scan.look_back(ticket, tile.number, tile.columns).run(hands_on, total_of);
    }
    const u32 finished_before = Config::has_short_rows ? 0 : count_finished(work);
#pragma unroll 1
    for (u32 number = threadIdx.x; number < tile.seats(); number += Config::max_threads) {
      const auto seat = tile.seat(number);
      if (seat.chunk.count == 0) continue;
      const auto before = scan.before(number, seat.chunk.number, seat.column, listed);
      const auto last = scan.chunks().scan(chunk_at(seat), before, carries.acc(row_at(seat)));
      if (seat.chunk.index + seat.chunk.count == problem.length) carries.store_last(row_at(seat), last);
    }
    drain_image<Config, typename Op::Out>(walk, tile.template shape<Config::drains_down>(walk, image));
    if constexpr (!Config::has_short_rows) clean_up_if_last(work, finished_before);
  });
}

}  // namespace redop
