// Where a scan of segments is cut. Each segment is cut into pieces of a tile's length, from its own start, so
// that they are subtrees. A tile has the pieces that start in its part of the input, and so up to twice that
// length. Pieces are cut into chunks, and chunks given seats, in the same way.
#pragma once

#include "redop/scan_tile.cuh"

namespace redop {

// Positions and offsets count in the direction of the scan.
template <class Config>
struct ScanOffsets {
  const typename Config::Offset* values;
  u64 segments;
  u64 length;  // Of the input.

  u64 at(u64 number) const {
    return Config::is_reversed ? length - u64(values[segments - number]) : u64(values[number]);
  }

  // A negative offset is past the end too.
  bool is_good(u64 segment) const {
    const u64 begin = u64(values[segment]), end = u64(values[segment + 1]);
    return (begin <= end) & (end <= length);
  }

  void report(const FaultSink& faults, u64 segment) const {
    constexpr bool is_signed = rs::Signed<typename Config::Offset>;
    faults.report(is_signed ? FaultSink::bad_signed_offsets : FaultSink::bad_offsets, segment,
                  u64(values[segment]), u64(values[segment + 1]));
  }

  // Bad offsets give a wrong answer, but are never read out of bounds.
  TileStart tile_start(u64 tile, u64 tile_length) const {
    const u64 position = rs::min(tile * tile_length, length);
    u64 low = 0, high = segments + 1;
    while (low < high) {
      const u64 middle = low + (high - low) / 2;
      if (at(middle) < position) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    if (low == 0 || low > segments) return {position, 0, low};
    const u64 start = at(low - 1), piece = position + (start - position & tile_length - 1);
    return piece < at(low) ? TileStart{piece, piece - start, low} : TileStart{at(low), 0, low};
  }
};

// The places in a tile where segments start.
struct Heads {
  u32* bits;     // A bit for each place, and a word to spare.
  u32* summary;  // A bit for each of those words that is not 0.

  void mark(u32 place) const {
    const u32 word = place / 32;
    if (platform::atomic_or(bits + word, 1u << place % 32) == 0)
      platform::atomic_or(summary + word / 32, 1u << word % 32);
  }

  // The bits for the 32 places from this one.
  u32 from(u32 place) const {
    return platform::funnel_shift_right(bits[place / 32], bits[place / 32 + 1], place);
  }

  // The last at or before `place`, or else 0.
  u32 latest(u32 place) const {
    u32 word = place / 32, found = bits[word] & ~0u >> (31 - place % 32);
    if (found == 0) {
      u32 group = word / 32, words = summary[group] & (1u << word % 32) - 1;
      while (words == 0 && group > 0) words = summary[--group];
      if (words == 0) return 0;
      word = 32 * group + rs::ilog2(words), found = bits[word];
    }
    return 32 * word + rs::ilog2(found);
  }
};

// The elements of a tile that are in segments, as chunks. Seat s has those that start from place s * chunk.
template <class Config>
struct SegmentChunks {
  Heads heads;
  u32 chunk;  // A power of two, up to 32.
  u32 count;  // Of the places.
  u32 first_slot;
  u64 first_index;

  u32 seats() const { return ceil_div(count, chunk); }

  // Where a seat's first and last chunks start. It has none if that is not below `count`.
  u32 first_in(u32 seat) const {
    const u32 place = seat * chunk, continued = heads.latest(place) & chunk - 1;
    return place + rs::min(continued, rs::trailing_zeros(heads.from(place)));
  }
  u32 last_in(u32 seat) const {
    const u32 own = heads.from(seat * chunk) << (32 - chunk);
    return own != 0 ? (seat + 1) * chunk - 1 - rs::leading_zeros(own) : first_in(seat);
  }

  // Of the chunk that starts at `place`.
  u32 length_at(u32 place) const {
    return rs::min(rs::min(chunk, rs::saturating_sub(count, place)),
                   1 + rs::trailing_zeros(heads.from(place) >> 1));
  }

  Chunk at(u32 place) const {
    const u32 start = heads.latest(place);
    return {Config::is_reversed ? first_slot - place : first_slot + place, length_at(place),
            (place - start) >> rs::ilog2(chunk), place - start + (start == 0 ? first_index : 0)};
  }
};

}  // namespace redop
