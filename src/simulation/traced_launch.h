// Everything that a capture holds about one traced launch.
#pragma once

#include <span>
#include <vector>

#include "model/modelling.h"
#include "sass/access.h"
#include "sass/address_trace.h"
#include "simulation/pipes.h"

namespace warpmeter::simulation {

// One instruction's accesses to one memory space.
struct Site : TracedAccess {
  sass::Space space = sass::Space::global;
  sass::Action action = sass::Action::load;

  // The share of the bytes of its sectors that it used.
  [[nodiscard]] double efficiency() const {
    return std::min(1.0, static_cast<double>(count.bytes) / sass::sector_bytes /
                             static_cast<double>(std::max<std::uint64_t>(count.units, 1)));
  }
};

struct TracedLaunch {
  ModelledLaunch launch;
  SmRates rates;
  std::optional<Residency> residency;
  std::vector<TracedInstruction> instructions;
  std::vector<Site> sites;
  std::vector<sass::address_trace::Record> trace;

  [[nodiscard]] const MemorySystem& memory() const { return rates.architecture->memory.value(); }
};

// The share of L2's clock in the highest SM clock, as on an H100 and an H200.
inline constexpr double l2_clock_ratio = 0.862;
// The cycles of an L2 slice that a sector takes when it crosses between the partitions. It is
// fitted.
inline constexpr double remote_sector_cycles = 2.3;
// The SM cycles from one atomic to the next on the same address, as on an H200.
inline constexpr double contended_atomic_cycles = 3.5;

}  // namespace warpmeter::simulation
