#include "sass/plan.h"

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#include "base/error.h"

namespace warpmeter::sass {
namespace {

using Kind = Probe::Kind;

constexpr std::size_t counter_budget_bytes = std::size_t{1} << 20U;
constexpr CounterIndex max_counters = 1U << 19U;  // RED's offset is a signed 24-bit field

class FunctionPlanner {
 public:
  FunctionPlanner(ProbePlan& plan, const Function& function)
      : program_(plan.program),
        architecture_(*program_.architecture),
        options_(plan.options),
        instructions_(function.instructions),
        is_kernel_(&function == &program_.kernel()),
        counters_(plan.layout.counters),
        plans_(instructions_.size()) {}

  std::vector<InstructionPlan> plan() && {
    // Blocks are planned first, because a guard's count may come from the next block's probe.
    for (std::size_t index = 0; index < instructions_.size(); ++index) {
      plans_[index].block =
          instructions_[index].starts_block ? probe_block(index) : plans_[index - 1].block;
    }
    for (std::size_t index = 0; index < instructions_.size(); ++index) {
      track_guard(index);
      if (instructions_[index].is_branch()) probe_branch(index);
      if (options_.accesses) probe_access(index);
    }
    return std::move(plans_);
  }

 private:
  CounterIndex add(std::vector<Probe>& probes, Probe probe, CounterIndex counters = 1) {
    probe.counter = std::exchange(counters_, counters_ + counters);
    probes.push_back(probe);
    return probe.counter;
  }

  CounterIndex probe_block(std::size_t first) {
    const bool entry = is_kernel_ && first == 0;
    // The entry probe goes after the instruction that sets the stack pointer, since it may need the
    // stack. A probe also goes after a position-dependent instruction, since a return to that
    // instruction's address would skip anything before it.
    const bool goes_after = (entry && program_.has_stack()) ||
                            instructions_[first].is_position_dependent(architecture_);
    std::vector<Probe>& probes = goes_after ? plans_[first].after : plans_[first].before;
    // Uninstrumented code may clobber the scratch registers, so set them up again after a call.
    if (entry || (first > 0 && instructions_[first - 1].may_call_uninstrumented))
      add(probes, {Kind::set_up}, 0);
    std::size_t last = first;
    while (last + 1 < instructions_.size() && !instructions_[last + 1].starts_block) ++last;
    return add(probes, {.kind = Kind::block, .earliest = first, .latest = last}, 2);
  }

  // Instructions of one basic block that are guarded by the same predicate, with no write to it in
  // between, form a group that shares one count. A write to the predicate or the end of the block
  // closes the group.
  void track_guard(std::size_t index) {
    const ProgramInstruction& instruction = instructions_[index];
    const Predicate guard = instruction.bits.guard();
    plans_[index].guard_count.complement = guard != never;
    if (!guard.is_constant()) {
      if (instruction.is_position_dependent(architecture_))
        throw Error("the kernel has a predicated LEPC");
      groups_.at(guard.index).at(instruction.opcode->has(trait::uniform) ? 1 : 0).push_back(index);
    }
    const bool last = index + 1 == instructions_.size() || instructions_[index + 1].starts_block;
    const PredicateSet closed = last ? ~PredicateSet{} : written_predicates(instruction);
    for (unsigned predicate = 0; predicate < Predicate::count; ++predicate) {
      if (!closed[predicate]) continue;
      const std::size_t earliest = std::exchange(unchanged_since_.at(predicate), index + 1);
      for (std::vector<std::size_t>& group : groups_.at(predicate))
        count_group(std::exchange(group, {}), earliest, index);
    }
  }

  void count_group(const std::vector<std::size_t>& group, std::size_t earliest,
                   std::size_t latest) {
    if (group.empty()) return;
    const std::size_t next = group.back() + 1;
    const ProgramInstruction& last = instructions_[group.back()];
    GuardCount guard_count{GuardCount::Source::lanes};
    Predicate counted = !last.bits.guard();
    if (last.is_taken_iff_guard() && next < instructions_.size() &&
        !instructions_[next].is_branch_target) {
      // The threads that fall through are exactly those that enter the next block.
      guard_count = {GuardCount::Source::block, plans_[next].block};
    } else {
      // A probe that counts no thread issues no atomic, so count the rarer case. Backward branches
      // are usually taken and predicated instructions usually run; forward branches and exits are
      // usually not taken.
      if (last.is_branch() ? last.offset(architecture_) >= 0 : last.flow() == Flow::exit) {
        counted = !counted;
      }
      guard_count.counter =
          add(plans_[group.front()].before, {.kind = Kind::lanes,
                                             .condition = counted,
                                             .uniform = last.opcode->has(trait::uniform),
                                             .earliest = earliest,
                                             .latest = latest});
    }
    for (const std::size_t member : group) {
      guard_count.complement = instructions_[member].bits.guard() != counted;
      plans_[member].guard_count = guard_count;
    }
  }

  void probe_branch(std::size_t index) {
    const ProgramInstruction& instruction = instructions_[index];
    std::vector<Probe>& probes = plans_[index].before;
    const auto target = instruction.target_register();
    Probe probe{.condition = instruction.bits.guard(),
                .second_condition = instruction.bits.predicate_in(),
                .target = target.value_or(0),
                .earliest = index,
                .latest = index};
    const auto add_kind = [&](Kind kind, CounterIndex counters) {
      probe.kind = kind;
      add(probes, probe, counters);
    };
    if (instruction.may_diverge()) return add_kind(Kind::divergence, 1);
    if (!target) return;
    add_kind(Kind::targets, 2);
    if (instruction.may_call_uninstrumented && instruction.bits.guard() == always &&
        !program_.virtual_functions.empty())
      add_kind(Kind::dispatch, 1);
  }

  // A generic access gets one probe for each space that it may address.
  void probe_access(std::size_t index) {
    const Predicate guard = instructions_[index].bits.guard();
    const auto access = access_of(instructions_[index], architecture_);
    if (!access || guard == never) return;
    for (const Space space : {Space::global, Space::local, Space::shared}) {
      if (access->generic ? space == Space::local && access->serialized : space != access->space)
        continue;
      Probe probe{.kind = Kind::access,
                  .condition = guard,
                  .earliest = index,
                  .latest = index,
                  .access = *access};
      probe.access.space = space;
      probe.tracks_writes =
          options_.writes && space == Space::global && access->action != Action::load;
      probe.traces = options_.trace && space != Space::shared;
      CounterIndex last =
          probe.tracks_writes ? access_counter::unmapped_writes : access_counter::fewest;
      if (probe.traces && space == Space::global) last = access_counter::sampled_passes;
      add(plans_[index].before, probe, last + 1);
    }
  }

  const Program& program_;
  const Architecture& architecture_;
  const ProbeOptions options_;
  const std::vector<ProgramInstruction>& instructions_;
  const bool is_kernel_;
  CounterIndex& counters_;
  std::vector<InstructionPlan> plans_;
  // For each predicate: the first instruction of the block since which it has been unchanged.
  std::array<std::size_t, Predicate::count> unchanged_since_{};
  // For each predicate: the open groups of instructions guarded by Pn and by UPn.
  std::array<std::array<std::vector<std::size_t>, 2>, Predicate::count> groups_;
};

// Greedy interval stabbing: the probe with the earliest deadline goes as late as it can, and every
// probe whose range includes that position joins it. Only positions that already had a probe are
// used, since those are known to be safe.
void group_function_probes(std::vector<InstructionPlan>& plans) {
  std::vector<std::size_t> positions;
  std::vector<Probe> probes;
  for (std::size_t index = 0; index < plans.size(); ++index) {
    for (const Probe& probe : std::exchange(plans[index].before, {})) {
      if (probe.kind == Kind::set_up) continue;  // every group does its own set-up
      positions.push_back(index);
      probes.push_back(probe);
    }
  }
  std::ranges::stable_sort(probes, {}, &Probe::latest);
  std::optional<std::size_t> position;
  for (const Probe& probe : probes) {
    if (position < probe.earliest)
      position = *std::prev(std::ranges::upper_bound(positions, probe.latest));
    plans[position.value()].before.push_back(probe);
  }
}

}  // namespace

// A stride of an odd number of sectors spreads the copies of a counter over the L2 slices.
std::size_t CounterLayout::copy_bytes() const {
  return ((counters * sizeof(std::uint64_t) + sector_bytes - 1) / sector_bytes | 1U) * sector_bytes;
}

unsigned CounterLayout::copy_bits() const {
  const std::size_t copies = std::clamp<std::size_t>(counter_budget_bytes / copy_bytes(), 32, 1024);
  return static_cast<unsigned>(std::bit_width(copies)) - 1;
}

ProbePlan plan_probes(Program program, ProbeOptions options) {
  ProbePlan plan{std::move(program), options};
  for (const Function& function : plan.program.functions) {
    plan.functions.push_back(FunctionPlanner(plan, function).plan());
  }
  if (plan.layout.counters > max_counters) throw Error("the kernel needs too many probe counters");
  return plan;
}

ProbePlan plan_residency_probes(Program program) {
  ProbePlan plan{std::move(program), {.residency = true}};
  for (const Function& function : plan.program.functions) {
    std::vector<InstructionPlan>& plans = plan.functions.emplace_back();
    for (const ProgramInstruction& instruction : function.instructions) {
      std::vector<Probe>& probes = plans.emplace_back().before;
      if (&instruction == &plan.program.kernel().instructions.front())
        probes.push_back({Kind::warp_entry});
      if (instruction.flow() != Flow::exit) continue;
      // The probe overwrites registers in every thread whose guard is true.
      if (!instruction.is_taken_iff_guard()) throw Error("it has an EXIT with two predicates");
      probes.push_back({.kind = Kind::warp_exit, .condition = instruction.bits.guard()});
    }
  }
  return plan;
}

ProbePlan group_probes(ProbePlan plan) {
  for (std::vector<InstructionPlan>& plans : plan.functions) group_function_probes(plans);
  return plan;
}

}  // namespace warpmeter::sass
