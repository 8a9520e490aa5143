// Finds where warps wait for the TMA's loads, and for which of them.
//
// An mbarrier's address is not known. But a pipeline uses its copies in the order of their issue,
// so a warp that has made some share of its waits needs the same share of its block's copies.
#pragma once

#include <map>

#include "simulation/instruction_costs.h"

namespace warpmeter::simulation {

struct MbarrierWaits {
  std::vector<bool> is_wait;     // by instruction
  double copies_per_wait = 0;    // the block's copies that each of a warp's waits needs
  std::uint32_t usual_copy = 0;  // the instruction that loads most often
  // From the branch of each first attempt to that of its retries. ncu's samples put most of a
  // long wait at the second.
  std::map<std::uint32_t, std::uint32_t> retry_branches;
};

MbarrierWaits find_mbarrier_waits(const TracedLaunch& launch,
                                  std::span<const InstructionCost> costs);

}  // namespace warpmeter::simulation
