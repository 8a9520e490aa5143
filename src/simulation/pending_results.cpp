#include "simulation/pending_results.h"

#include <utility>

namespace warpmeter::simulation {
namespace {

constexpr double register_read_cycles = 12;  // fitted to ncu's PC samples on an H100

}  // namespace

void PendingResults::count_queued(const TracedInstruction& instruction, int change) {
  queued_ += change;
  if (instruction.ends_group) queued_commits_ += change;
  for (const std::uint32_t scoreboard :
       {instruction.read_scoreboard, instruction.write_scoreboard}) {
    if (scoreboard < sass::scoreboard_count) scoreboards_.at(scoreboard).queued += change;
  }
}

void PendingResults::note(const TracedInstruction& instruction, const InstructionCost& cost,
                          std::uint32_t number, const Service& service, const Pending& result) {
  Groups& groups = cost.route == Route::wgmma ? products_ : copies_;
  if (cost.joins_group) groups.open.include(result);
  if (cost.ends_group) groups.committed.push_back(groups.open);
  if (cost.is_store && cost.wait == Wait::global_memory) {
    stores_.include(result);
    before_exit_.include({service.drained, number});
  }
  if (cost.delays_exit) before_exit_.include(result);
  if (instruction.read_scoreboard < sass::scoreboard_count) {
    scoreboards_.at(instruction.read_scoreboard)
        .latest.include({service.accepted + register_read_cycles, number});
  }
  if (instruction.write_scoreboard < sass::scoreboard_count)
    scoreboards_.at(instruction.write_scoreboard)
        .latest.include(cost.ends_group ? groups.open : result);
}

std::optional<Pending> PendingResults::operands(const TracedInstruction& instruction,
                                                const InstructionCost& cost) const {
  if (cost.is_fence && queued_ > 0) return std::nullopt;
  Pending latest = cost.is_fence ? stores_ : Pending{};
  for (unsigned index = 0; const Scoreboard& scoreboard : scoreboards_) {
    if ((instruction.wait_mask >> index++ & 1U) == 0) continue;
    if (scoreboard.queued > 0) return std::nullopt;
    latest.include(scoreboard.latest);
  }
  return latest;
}

std::optional<Pending> PendingResults::drain() const {
  return queued_ > 0 ? std::nullopt : std::optional(before_exit_);
}

std::optional<Pending> PendingResults::await_copies(std::size_t allowed) {
  if (std::cmp_greater(queued_commits_, allowed)) return std::nullopt;
  return copies_.await(allowed - queued_commits_);
}

Pending PendingResults::Groups::await(std::size_t allowed) {
  Pending latest;
  for (; committed.size() > allowed; committed.pop_front()) latest.include(committed.front());
  return latest;
}

}  // namespace warpmeter::simulation
