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
#include <span>
#include <vector>

namespace warpmeter::sass::address_trace {

inline constexpr unsigned line_bytes = 128;
// Local memory is interleaved by lane, so each 4-byte word of a warp's stack is a line of its own.
// It is sampled in chunks of four such lines, which is the most that one access touches.
inline constexpr unsigned local_chunk_bytes = 16;

// A copy by the TMA is traced as a whole, since probing its lines one by one would take too long.
// Its box is identified by a hash of the tensor and the coordinates. Boxes are sampled 2^4 times as
// densely as lines, and each then stands for one in 2^4 of its lines.
inline constexpr unsigned box_density_bits = 4;

// One warp's access to one sampled line.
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

inline constexpr unsigned first_period_bits = 4;

// The records of each sampling period, from the first on, in the order of their accesses.
using Trace = std::vector<std::vector<Record>>;

// L2 serves the atomics on one cursor one at a time, and a record holds its warp up for about a
// microsecond. So the buffer is divided into stripes, each with a cursor, and an SM appends to the
// one that its number selects. A launch on few SMs then also makes fewer records.
inline constexpr unsigned stripes = 16;
inline constexpr unsigned segment_bits = 10;
inline constexpr std::uint32_t stripe_capacity = 17U << segment_bits;

// log2 of the sampling period at a position in a stripe. The first period lasts two segments.
constexpr unsigned period_bits_at(std::uint32_t position) {
  return std::max(first_period_bits - 1 + (position >> segment_bits), first_period_bits);
}
inline constexpr unsigned max_period_bits = period_bits_at(stripe_capacity - 1);

struct TimedRecord {
  Record record;
  std::uint64_t time = 0;  // by the GPU's global timer
};

// The trace's memory begins with the cursors, which count the records that were requested. They are
// spaced out to spread them over the slices of L2. Then come rows with one record of each stripe.
inline constexpr std::size_t cursor_stride = std::size_t{9} * line_bytes;
inline constexpr std::size_t cursors_bytes = stripes * cursor_stride;
inline constexpr std::size_t row_bytes = stripes * sizeof(TimedRecord);
inline constexpr std::size_t memory_bytes = cursors_bytes + stripe_capacity * row_bytes;

// The size of the rows that have a record. This reads only the cursors of `memory`.
std::size_t used_row_bytes(std::span<const std::uint64_t> memory);

// Merges the stripes by their times. The period of the result is that of the fullest stripe so far,
// so it has some records of lines that are no longer sampled.
Trace read_trace(std::span<const std::uint64_t> memory);

inline constexpr std::uint32_t hash_factor = 0x9E3779B1;

// The bits are reversed first, so that the top N bits of the hash are 0 for exactly one line in
// each aligned group of 2^N. An array is then sampled evenly, and no stride escapes the sample.
// A probe reverses only the lower half of an address, so the line's further bits just tell lines
// apart, and have no say in the sample.
constexpr std::uint32_t hash_of(std::uint32_t line) {
  std::uint32_t reversed = 0;
  for (unsigned bit = 0; bit < 32; ++bit) reversed |= (line >> bit & 1U) << (31 - bit);
  return reversed / line_bytes * line_bytes * hash_factor + reversed % line_bytes;
}

constexpr bool is_hash_sampled(std::uint32_t hash, unsigned period_bits) {
  return hash >> (32 - period_bits) == 0;
}

constexpr bool is_sampled(std::uint32_t line, unsigned period_bits) {
  return is_hash_sampled(hash_of(line), period_bits);
}

}  // namespace warpmeter::sass::address_trace
