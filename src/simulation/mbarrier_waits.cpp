#include "simulation/mbarrier_waits.h"

#include <algorithm>

#include "simulation/warp_paths.h"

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

// Leaves out the instructions that ran least often, unless all ran about as often.
double sum_in_main_loop(const std::vector<double>& counts) {
  const auto [fewest, most] = std::ranges::minmax(counts);
  double sum = 0;
  for (const double count : counts) sum += most <= 2 * fewest || count > 2 * fewest ? count : 0;
  return sum;
}

}  // namespace

// The compiler puts a wait's first attempt in line, and its retries in a loop of their own. That
// loop's count says only how slow the probes made the launch.
MbarrierWaits find_mbarrier_waits(const TracedLaunch& launch,
                                  std::span<const InstructionCost> costs) {
  MbarrierWaits found{.is_wait = std::vector<bool>(costs.size())};
  std::vector<double> copies;
  std::vector<double> waits;
  std::uint64_t most_copies = 0;
  for (std::uint32_t at = 0; at < costs.size(); ++at) {
    const std::uint64_t warps = launch.instructions[at].warps;
    if (costs[at].route == Route::bulk_copy && !costs[at].is_store) {
      copies.push_back(static_cast<double>(warps));
      if (warps > most_copies) found.usual_copy = at;
      most_copies = std::max(most_copies, warps);
    }
    const auto branch = branch_of_attempt(launch.instructions, at);
    if (!branch) continue;
    if (!loop_start(launch.instructions, *branch)) {
      found.is_wait[at] = true;
      waits.push_back(static_cast<double>(warps));
    } else if (*branch + 1 < costs.size()) {
      // The jump after the loop returns to the instruction after the first attempt's branch.
      if (const auto back = loop_start(launch.instructions, *branch + 1))
        found.retry_branches[*back - 1] = *branch;
    }
  }
  // The copies before a loop are what puts the pipeline ahead, so its waits do not use them up.
  if (!waits.empty() && !copies.empty()) {
    found.copies_per_wait = sum_in_main_loop(copies) * launch.launch.warps_per_block /
                            std::max(sum_in_main_loop(waits), 1.0);
  }
  return found;
}

}  // namespace warpmeter::simulation
