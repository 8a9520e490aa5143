// Finds where a launch's time goes, by simulating the warps of one SM.
//
// Probes cannot time lines well. The compiler interleaves their instructions, so a probe would have
// to stand before almost every one, and would hide the very latencies that it was to measure. The
// control codes say exactly what each instruction waits for, and the counts and the caches say how
// long that takes.
#pragma once

#include <map>

#include "simulation/caches.h"

namespace warpmeter::simulation {

struct WaitKey {
  std::uint32_t instruction = 0;  // the one that was to issue
  Wait wait = Wait::other;
  std::uint32_t awaited = 0;  // the one that it waited for, or itself

  auto operator<=>(const WaitKey&) const = default;
};

// Returns cycles, summed over the SMs. Each is divided among the warps that were resident in it.
// `traffic` is parallel to the launch's sites.
std::map<WaitKey, double> simulate_sm(const TracedLaunch& traced,
                                      std::span<const SiteTraffic> traffic);

}  // namespace warpmeter::simulation
