#include "simulation/mbarrier_waits.h"

#include <algorithm>

namespace warpmeter::simulation {
namespace {

// An attempt to wait is a SYNCS whose result a branch awaits. Returns that branch.
std::optional<std::uint32_t> branch_of_attempt(std::span<const TracedInstruction> instructions,
                                               std::uint32_t at) {
  const TracedInstruction& attempt = instructions[at];
  if (attempt.opcode != "SYNCS" || attempt.write_scoreboard >= sass::scoreboard_count)
    return std::nullopt;
  while (++at < instructions.size()) {
    if ((instructions[at].wait_mask >> attempt.write_scoreboard & 1U) != 0)
      return instructions[at].opcode == "BRA" ? std::optional(at) : std::nullopt;
  }
  return std::nullopt;
}

}  // namespace

// The compiler puts a wait's first attempt in line, and its retries in a loop of their own. That
// loop's count says only how slow the probes made the launch.
MbarrierWaits find_mbarrier_waits(const TracedLaunch& launch,
                                  std::span<const InstructionCost> costs) {
  MbarrierWaits found{.is_wait = std::vector<bool>(costs.size())};
  double copies = 0;
  double waits = 0;
  std::uint64_t most_copies = 0;
  for (std::uint32_t at = 0; at < costs.size(); ++at) {
    const std::uint64_t warps = launch.instructions[at].warps;
    if (costs[at].route == Route::bulk_copy && !costs[at].is_store) {
      copies += static_cast<double>(warps);
      if (warps > most_copies) found.usual_copy = at;
      most_copies = std::max(most_copies, warps);
    }
    const auto branch = branch_of_attempt(launch.instructions, at);
    if (!branch) continue;
    if (!launch.instructions[*branch].loop_start) {
      found.is_wait[at] = true;
      waits += static_cast<double>(warps);
    } else if (*branch + 1 < costs.size()) {
      // The jump after the loop returns to the instruction after the first attempt's branch.
      if (const auto back = launch.instructions[*branch + 1].loop_start)
        found.retry_branches[*back - 1] = *branch;
    }
  }
  if (waits > 0) found.copies_per_wait = copies * launch.launch.warps_per_block / waits;
  return found;
}

}  // namespace warpmeter::simulation
