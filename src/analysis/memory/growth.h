// Tells whether an amount of memory grows steadily from step to step.
#pragma once

#include <span>

#include "analysis/attribution/activity.h"

namespace warpmeter::analysis {

// Moments at which the host was at the same point of its loop, `stride` steps apart.
struct StepMoments {
  std::vector<Instant> times;
  std::size_t stride = 1;
};

// Returns a few dozen at most, from the steps after the warm-up.
StepMoments step_moments(const Activity& activity);

// Returns the bytes gained in each step, or nullopt unless they grow between nearly all moments.
std::optional<double> steady_growth(std::span<const std::uint64_t> bytes, std::size_t stride);

}  // namespace warpmeter::analysis
