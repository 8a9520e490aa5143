// Everything that a capture holds about one traced launch.
#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "model/modelling.h"
#include "sass/access.h"
#include "sass/address_trace.h"
#include "simulation/pipes.h"

namespace warpmeter::simulation {

inline constexpr unsigned sectors_per_line = sass::address_trace::line_bytes / sass::sector_bytes;

// One instruction's accesses to one memory space.
struct Site : TracedAccess {
  sass::Space space = sass::Space::global;
  sass::Action action = sass::Action::load;

  // It is at least 1, so that it can divide.
  [[nodiscard]] double requests() const {
    return static_cast<double>(std::max<std::uint64_t>(count.requests, 1));
  }
  [[nodiscard]] double bytes_per_request() const {
    return static_cast<double>(count.bytes) / requests();
  }
  [[nodiscard]] double units_per_request() const {
    return static_cast<double>(count.units) / requests();
  }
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
  sass::address_trace::Trace trace;

  [[nodiscard]] const MemorySystem& memory() const { return rates.architecture->memory.value(); }
};

// The SM cycles from one atomic to the next on the same address, as on an H200.
inline constexpr double contended_atomic_cycles = 3.5;

}  // namespace warpmeter::simulation
