#include "simulation/wait_tally.h"

#include <algorithm>

namespace warpmeter::simulation {

void WaitTally::add(const WaitKey& key, double cycles, double rate) {
  auto& waits = tallies_[key.instruction].waits;
  auto found = std::ranges::find(waits, key, &std::pair<WaitKey, double>::first);
  if (found == waits.end()) found = waits.emplace(found, key, 0);
  found->second += cycles * rate;
  warp_cycles_ += cycles;
  sm_cycles_ += cycles * rate;
}

// How many of the real executions each simulated one stands for.
double WaitTally::scale_of(std::uint32_t number) const {
  return static_cast<double>(instructions_[number].warps) /
         std::max(tallies_[number].executions, 1.0);
}

// Loops are cut short, so a loop's first wait for something before it must not be multiplied by the
// trips that were left out. An instruction that no simulated warp ran is rare, and gets the time of
// its own issue.
std::map<WaitKey, double> WaitTally::scaled() const {
  const double mean_rate = sm_cycles_ / std::max(warp_cycles_, 1.0);
  std::map<WaitKey, double> scaled;
  for (std::uint32_t number = 0; number < tallies_.size(); ++number) {
    for (const auto& [key, cycles] : tallies_[number].waits)
      scaled[key] = cycles * std::min(scale_of(number), scale_of(key.awaited));
    if (tallies_[number].executions == 0)
      scaled[{number, Wait::arithmetic, number}] =
          mean_rate * scale_of(number) * (1 + instructions_[number].stall);
  }
  return scaled;
}

}  // namespace warpmeter::simulation
