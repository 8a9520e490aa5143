#include "sass/probe_scheduler.h"

#include <limits>
#include <list>
#include <map>

#include "sass/emitter.h"
#include "sass/probe_operands.h"

namespace warpmeter::sass {
namespace {

// The compiler has stalled for what a load needs, which may be a few cycles less than a probe does.
constexpr int program_latency = 7;
constexpr int overwrite_latency = 2;  // after a read: IMAD.WIDE reads its upper half late
// How many instructions are considered for each place in the order.
constexpr std::size_t window_size = 24;

// From Ampere to Hopper, no result of the probes' arithmetic takes longer than five cycles.
int register_latency_of(const Architecture& architecture) {
  return architecture.sm >= 80 && architecture.sm <= 90 ? 5 : register_latency;
}

struct Candidate {
  Instruction bits;
  Operands operands;
};

// Follows the instructions in order, and counts the cycles by their stalls.
class Clock {
 public:
  Clock(const Architecture& architecture, const ScratchRegisters& scratch, Instruction& lead)
      : latency_(register_latency_of(architecture)),
        early_read_cycles_(static_cast<int>(predicate_latency) - latency_),
        scoreboard_(scratch.scoreboard),
        previous_(&lead),
        now_(static_cast<int>(lead.get(field::stall))) {
    readable_at_.fill(program_latency);
    for (const Register pair : scratch.pairs) readable_at_.at(pair) = readable_at_.at(pair + 1) = 0;
    std::fill(readable_at_.begin() + first_predicate, readable_at_.end(), -early_read_cycles_);
  }

  // A wait for the scoreboard takes longer than any stall.
  [[nodiscard]] int delay_of(const Operands& operands) const {
    return in_flight.conflicts_with(operands) ? std::numeric_limits<int>::max()
                                              : ready_at(operands) - now_;
  }

  void issue(Instruction& instruction, const Operands& operands) {
    const bool waits = in_flight.conflicts_with(operands);
    if (waits) in_flight = {};
    instruction.set(field::wait_mask, waits ? 1U << scoreboard_ : 0);
    if (operands.has_variable_latency) instruction.set(field::write_scoreboard, scoreboard_);
    const bool holds_scoreboard =
        operands.has_variable_latency || instruction.get(field::read_scoreboard) != no_scoreboard;

    stall_until(ready_at(operands));
    note(operands, holds_scoreboard);
    if (!operands.is_branch) instruction.stall(holds_scoreboard ? scoreboard_latency : 1);
    now_ += static_cast<int>(instruction.get(field::stall));
    previous_ = &instruction;
  }

  // Lets every result of fixed latency become ready, for whichever instruction comes next.
  void settle() { stall_until(settled_at_); }

  PendingOperands in_flight;  // those of the instructions that hold the scoreboard

 private:
  [[nodiscard]] int ready_at(const Operands& operands) const {
    int cycle = now_;
    for (const unsigned read : operands.reads) cycle = std::max(cycle, readable_at_.at(read));
    for (const unsigned read : operands.early_reads)
      cycle = std::max(cycle, readable_at_.at(read) + early_read_cycles_);
    for (const unsigned write : operands.writes) cycle = std::max(cycle, writable_at_.at(write));
    return cycle;
  }

  void stall_until(int cycle) {
    if (cycle <= now_) return;
    previous_->stall(previous_->get(field::stall) + cycle - now_);
    now_ = cycle;
  }

  void note(const Operands& operands, bool holds_scoreboard) {
    for (const unsigned read : operands.reads) {
      writable_at_.at(read) = std::max(writable_at_.at(read), now_ + overwrite_latency);
      if (holds_scoreboard) in_flight.reads.set(read);
    }
    for (const unsigned write : operands.writes) {
      if (holds_scoreboard) in_flight.writes.set(write);
      const int ready = now_ + latency_ + operands.extra_latency;
      readable_at_.at(write) = writable_at_.at(write) = ready;
      settled_at_ =
          std::max(settled_at_, ready + (write < first_predicate ? 0 : early_read_cycles_));
    }
  }

  const int latency_;
  const int early_read_cycles_;
  const unsigned scoreboard_;
  Instruction* previous_;
  int now_;  // when the next instruction issues, unless it waits
  int settled_at_ = program_latency;
  std::array<int, operand_count> readable_at_{};
  std::array<int, operand_count> writable_at_{};
};

// Of the instructions that depend on none before them, finds the first with the least delay.
auto find_next(const std::list<Candidate>& window, const Clock& clock) {
  auto best = window.begin();
  PendingOperands earlier;
  bool follows_access = false;
  for (auto each = best; each != window.end() && !each->operands.is_branch; ++each) {
    const Operands& operands = each->operands;
    const bool may_go =
        !earlier.conflicts_with(operands) && !(follows_access && operands.uses_memory);
    if (may_go && clock.delay_of(operands) < clock.delay_of(best->operands)) best = each;
    earlier.include(operands);
    follows_access |= operands.uses_memory;
  }
  return best;
}

// No jump lands within these instructions, and only the last may be one.
void schedule_straight_run(std::span<Instruction> run, Clock& clock) {
  std::list<Candidate> window;
  auto unread = run.begin();
  for (Instruction& place : run) {
    for (; unread != run.end() && window.size() < window_size; ++unread)
      window.push_back({*unread, operands_of(*unread)});
    const auto next = find_next(window, clock);
    place = next->bits;
    clock.issue(place, next->operands);
    window.erase(next);
  }
}

}  // namespace

// Two paths meet where a jump lands, so the last instruction of each settles.
void schedule_probes(Code& code, std::size_t lead, const Architecture& architecture,
                     const ScratchRegisters& scratch) {
  Clock clock(architecture, scratch, code.instructions.at(lead));
  auto jump = std::ranges::lower_bound(code.jumps, lead, {}, &Code::Jump::from);
  std::map<std::size_t, PendingOperands> at_targets{{code.instructions.size(), {}}};
  for (std::size_t begin = lead + 1; begin < code.instructions.size();) {
    const std::size_t target = at_targets.upper_bound(begin)->first;
    const bool ends_in_jump = jump != code.jumps.end() && jump->from < target;
    const std::size_t end = ends_in_jump ? jump->from + 1 : target;
    schedule_straight_run(std::span(code.instructions).subspan(begin, end - begin), clock);
    clock.settle();
    if (ends_in_jump) at_targets[jump++->to].include(clock.in_flight);
    if (at_targets.contains(end)) clock.in_flight.include(at_targets.at(end));
    begin = end;
  }
}

}  // namespace warpmeter::sass
