// The address trace, in which access probes record a sample of the cache lines that a launch uses.
//
// Lines are sampled by a hash of their address, so every access to a sampled line is recorded. A
// cache that is simulated with its capacity divided by the sampling period then behaves like the
// whole cache. The buffer is bounded: the period doubles each time that a segment of it fills, and
// the lines of each period are a subset of those of the period before.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

namespace warpmeter::sass::address_trace {

inline constexpr unsigned line_bytes = 128;
// Local memory is interleaved by lane, so each 4-byte word of a warp's stack is a line of its own.
// It is sampled in chunks of four such lines, which is the most that one access touches.
inline constexpr unsigned local_chunk_bytes = 16;

// A copy by the TMA is traced as a whole, since probing its lines one by one would take too long.
// Its box is identified by a hash of the tensor and the coordinates. Boxes are sampled 2^4 times as
// densely as lines, and each then stands for one in 2^4 of its lines.
inline constexpr unsigned box_density_bits = 4;

// One warp's access to one sampled line. Records are in the order of the accesses.
struct Record {
  static constexpr unsigned sm_shift = 4;
  static constexpr unsigned site_shift = 12;

  std::uint32_t line = 0;  // the address / line_bytes, or a key for a local chunk or a box
  std::uint32_t detail = 0;

  // A mask of the line's sectors that were used, or of the words at which local accesses began.
  [[nodiscard]] constexpr unsigned parts() const { return detail % (1U << sm_shift); }
  [[nodiscard]] constexpr unsigned sm() const { return detail % (1U << site_shift) >> sm_shift; }
  // The access probe's first counter.
  [[nodiscard]] constexpr std::uint32_t site() const { return detail >> site_shift; }
};

// L2 serves the cursor's atomics one at a time, so an H200 takes at least 12 µs to fill a segment.
inline constexpr unsigned segment_bits = 14;
inline constexpr std::uint32_t capacity = 17U << segment_bits;
inline constexpr unsigned first_period_bits = 4;

// The trace's memory is the number of records that were requested, followed by the records.
using Cursor = std::uint64_t;
inline constexpr std::size_t memory_bytes = sizeof(Cursor) + capacity * sizeof(Record);

// The requests that came after the buffer was full left no record.
constexpr std::size_t records_before(Cursor cursor) { return std::min<Cursor>(cursor, capacity); }

// log2 of the sampling period at a position in the buffer. The first period lasts two segments.
constexpr unsigned period_bits_at(std::uint32_t position) {
  return std::max(first_period_bits - 1 + (position >> segment_bits), first_period_bits);
}

inline constexpr std::uint32_t hash_factor = 0x9E3779B1;

// The bits are reversed first, so that the top N bits of the hash are 0 for exactly one line in
// each aligned group of 2^N. An array is then sampled evenly, and no stride escapes the sample.
constexpr std::uint32_t hash_of(std::uint32_t line) {
  std::uint32_t reversed = 0;
  for (unsigned bit = 0; bit < 32; ++bit) reversed |= (line >> bit & 1U) << (31 - bit);
  return reversed * hash_factor;
}

constexpr bool is_hash_sampled(std::uint32_t hash, unsigned period_bits) {
  return hash >> (32 - period_bits) == 0;
}

constexpr bool is_sampled(std::uint32_t line, unsigned period_bits) {
  return is_hash_sampled(hash_of(line), period_bits);
}

}  // namespace warpmeter::sass::address_trace
