// Adds up what the simulated warps waited for, and scales that to the whole launch.
#pragma once

#include "simulation/sm_timing.h"

namespace warpmeter::simulation {

class WaitTally {
 public:
  explicit WaitTally(std::span<const TracedInstruction> instructions)
      : instructions_(instructions), tallies_(instructions.size()) {}

  void count_execution(std::uint32_t number) { ++tallies_[number].executions; }
  // `rate` is the warp's part of each of those cycles.
  void add(const WaitKey& key, double cycles, double rate);

  // Each instruction's mean time in the simulation, multiplied by its exact count.
  [[nodiscard]] std::map<WaitKey, double> scaled() const;

 private:
  struct Tally {
    double executions = 0;
    std::vector<std::pair<WaitKey, double>> waits;  // they are few
  };

  [[nodiscard]] double scale_of(std::uint32_t number) const;

  std::span<const TracedInstruction> instructions_;
  std::vector<Tally> tallies_;
  double warp_cycles_ = 0;
  double sm_cycles_ = 0;
};

}  // namespace warpmeter::simulation
