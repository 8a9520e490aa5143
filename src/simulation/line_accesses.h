// Turns the records of an address trace into accesses to single cache lines.
#pragma once

#include <bit>
#include <bitset>

#include "simulation/traced_launch.h"

namespace warpmeter::simulation {

inline constexpr unsigned whole_line = (1U << sectors_per_line) - 1;  // a mask of sectors

// One warp's access to one sampled line.
struct LineAccess {
  // The low half is the hash that decides whether the line is sampled. The high half tells apart
  // the lines of a local chunk or of a box, which are sampled together.
  std::uint64_t key = 0;
  std::uint32_t site = 0;  // an index into the launch's sites
  float time = 0;          // in SM cycles
  std::uint8_t sm = 0;
  std::uint8_t period_bits = 0;
  std::uint8_t sectors = 0;  // a mask
  std::uint8_t to_l2 = 0;    // the mask of those that L1 passed on
  // Probes' registers may leave room for fewer warps. In the original, a warp then runs more slowly
  // among more others, so a line of its own ages faster between uses, by this factor. A line that
  // many SMs use does not, since there are also more warps to use it.
  float ageing = 1;

  // The number of accesses that it stands for.
  [[nodiscard]] double weight() const { return 1U << period_bits; }
  // Tells one SM's copy of the line from another's.
  [[nodiscard]] std::uint64_t key_in_sm() const { return key | std::uint64_t{sm} << 56U; }
};

using SmSet = std::bitset<UINT8_MAX + 1>;

// The distinct lines that a site used.
struct Footprint {
  double sampled = 0;
  double scaled = 0;

  // One sampled line, or none, says only that there were very few.
  [[nodiscard]] double lines() const { return sampled > 1 ? scaled : 1; }
};

inline double count_of(unsigned sectors) { return std::popcount(sectors); }

inline bool is_sampled(std::uint64_t key, unsigned period_bits) {
  return sass::address_trace::is_hash_sampled(static_cast<std::uint32_t>(key), period_bits);
}

// Only the lines of the last period were traced from the launch's start to its end.
unsigned last_period_bits(const TracedLaunch& launch);

// How many sampled lines a cache of this size holds.
std::size_t sampled_lines(double cache_bytes, unsigned period_bits);

// The result is in the order in which the original kernel would have made the accesses.
std::vector<LineAccess> line_accesses(const TracedLaunch& launch);

// The result is parallel to `launch.sites`.
std::vector<Footprint> footprints(const TracedLaunch& launch, std::span<const LineAccess> accesses);

}  // namespace warpmeter::simulation
