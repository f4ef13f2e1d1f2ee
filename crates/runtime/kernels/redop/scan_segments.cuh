// Scans segments of any lengths, with one read of the input.
#pragma once

#include "redop/scan_cuts.cuh"

namespace redop {

// The first launch checks every offset, so that the second can trust them, and finds where each tile starts.
template <class Config>
void prepare_segments(const FaultSink& faults, const ScanWork& work, const ScanOffsets<Config>& offsets) {
  clear_posted(work);
  // The loop has no branch, so that its loads overlap.
  u64 bad = offsets.segments;
  for_each_in_grid<8>(offsets.segments, [&](u64 segment) { bad = offsets.is_good(segment) ? bad : segment; });
  if (bad < offsets.segments) offsets.report(faults, bad);
  if (work.tiles == 0) return;
  if (bad < offsets.segments) platform::atomic_exchange(work.tickets, has_bad_offsets);
  for_each_in_grid(work.tiles + 1,
                   [&](u64 tile) { work.starts[tile] = offsets.tile_start(tile, work.length.value); });
}

// Scans the places of a tile, whose image is full and whose heads are marked. The whole block makes the call.
template <class Config, class Op>
void scan_places(const TileScan<Config, Op>& scan, const SegmentChunks<Config>& places, u64 tile,
                 bool hands_on) {
  const u32 tile_length = scan.work.length.value;
  scan.add_up(places.seats(), [&](u32 seat) { return places.at(places.last_in(seat)); });

  // Only the first piece can have others before it, and only the last can have any after it.
  const auto look_back = scan.look_back(tile, places.first_index >> rs::ilog2(tile_length), 1);
  const auto total = [&](u32) { return scan.totals()[places.count / places.chunk - 1]; };
  const bool is_one_piece = places.count == tile_length;
  if (hands_on && !is_one_piece) look_back.post_each(total);
  const u32 listed = look_back.run(hands_on && is_one_piece, total);

#pragma unroll 1
  for (u32 seat = threadIdx.x; seat < places.seats(); seat += Config::max_threads) {
    const u32 last = places.last_in(seat);
#pragma unroll 1
    for (u32 place = places.first_in(seat); place <= last && place < places.count;) {
      Chunk chunk = places.at(place);
      if constexpr (Config::grouping != Grouping::Pairwise) {
        // All the seat's chunks go through one loop, which the lanes of a warp can follow together.
        chunk.count = last + places.length_at(last) - place;
        chunk.restarts = places.heads.from(place);
      }
      const bool has_earlier_pieces = chunk.index >= tile_length;
      scan.chunks().scan(chunk, scan.before(seat, chunk.number, 0, has_earlier_pieces ? listed : 0));
      place += chunk.count;
    }
  }
}

template <class Config, class Op>
void scan_segments(const Op& op, const ProblemOf<Config>& problem, const ScanWork& work,
                   const u8* first_offset, const Walk<Config>& walk) {
  const u64 length = problem.length;
  const ScanOffsets<Config> offsets{reinterpret_cast<const typename Config::Offset*>(first_offset),
                                    problem.rows.value, length};
  wait_for_previous_kernel();
  if (work.only_prepares) return prepare_segments(op.faults, work, offsets);

  const TileScan<Config, Op> scan{op, work};
  const auto image = scan.image();
  const Heads heads{scan.template region<u32>(work.heads), scan.template region<u32>(work.summary)};
  for_each_tile<Config>(work, [&](u64 ticket) {
    const u64 tile = ticket & ~has_bad_offsets;
    // With bad offsets, or none, every element is outside the segments.
    const bool has_segments = ticket == tile && offsets.segments > 0;
    const auto start_of = [&](u64 number) {
      const TileStart plain{rs::min(number * work.length.value, length), 0, 0};
      return has_segments ? work.starts[number] : plain;
    };
    const TileStart own = start_of(tile), next = start_of(tile + 1);
    const u64 inside = has_segments ? rs::clamp(offsets.at(0), own.position, next.position) : next.position;
    const u64 inside_end =
        has_segments ? rs::clamp(offsets.at(offsets.segments), inside, next.position) : inside;
    const u32 count = u32(next.position - own.position), before = u32(inside - own.position);
    if (count == 0) return;
    const auto slot_of = [&](u32 element) { return Config::is_reversed ? count - 1 - element : element; };
    const SegmentChunks<Config> places{heads, work.chunk, u32(inside_end - inside), slot_of(before),
                                       own.index};

    for (u32 word = threadIdx.x; word < (work.block_bytes - work.heads) / 4; word += Config::max_threads)
      heads.bits[word] = 0;
    platform::sync_block();
#pragma unroll 4
    for (u64 number = own.offset + threadIdx.x; number < next.offset; number += Config::max_threads) {
      if (const u64 head = offsets.at(number); head < inside_end) heads.mark(u32(head - inside));
    }
    const u64 begin = Config::is_reversed ? length - next.position : own.position;
    const Stretch<Config> stretch{image, WalkTile<Config>::of(walk, begin, count, length)};
    fill_image<Config, typename Op::In>(walk, stretch);

    scan_places(scan, places, tile, next.index > 0);
#pragma unroll 1
    for (u32 outside = threadIdx.x; outside < count - places.count; outside += Config::max_threads) {
      const Array<typename Op::Out, 1> of_none{op.finish(op.identity(), 0)};
      image.write(of_none, slot_of(outside < before ? outside : outside + places.count));
    }
    drain_image<Config, typename Op::Out>(walk, stretch);
  });
}

}  // namespace redop
