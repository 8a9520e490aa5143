#include "sass/plan.h"

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#include "base/error.h"
#include "sass/access_plan.h"

namespace warpmeter::sass {
namespace {

using Kind = Probe::Kind;

// The copies of the counters usually take the first size. A large kernel's may take the second,
// since with fewer copies than SMs, the atomics of its hot loop contend.
constexpr std::size_t usual_counter_bytes = std::size_t{1} << 20U;
constexpr std::size_t most_counter_bytes = std::size_t{4} << 20U;
constexpr CounterIndex max_counters = 1U << 19U;  // RED's offset is a signed 24-bit field
constexpr CounterIndex max_counters_before_volta = 1U << 16U;  // and there it has 20 bits

class FunctionPlanner {
 public:
  FunctionPlanner(ProbePlan& plan, const Function& function)
      : plan_(plan),
        program_(plan.program),
        architecture_(*program_.architecture),
        function_(function),
        instructions_(function.instructions),
        equations_(plan.equations),
        plans_(instructions_.size()) {}

  std::vector<InstructionPlan> plan() && {
    const std::vector<BasicBlock> blocks = build_flow_graph(function_, architecture_, equations_);
    for (const BasicBlock& block : blocks) set_up_scratch(block);
    if (function_.body > 0) probe_prologue(blocks);
    probe_flow(blocks);
    for (const BasicBlock& block : blocks) {
      for (std::size_t index = block.first; index <= block.last; ++index) {
        plans_[index].block = block.passage;
        track_guard(block, index);
      }
      if (plan_.options.accesses) plan_accesses(block);
      if (instructions_[block.last].is_branch()) probe_branch(block);
    }
    return std::move(plans_);
  }

 private:
  CounterIndex add(std::vector<Probe>& probes, Probe probe, CounterIndex counters = 1) {
    probe.counter = plan_.layout.allocate(counters);
    probes.push_back(probe);
    return probe.counter;
  }

  void read(Reading reading) {
    plan_.readings.push_back(reading);
    equations_.mark_measured(reading.count);
  }

  void read(Passage passage, CounterIndex counter) {
    read({passage.warps, counter});
    read({passage.threads, counter, true});
  }

  [[nodiscard]] bool is_known(Passage passage) const {
    return equations_.is_known(passage.warps) && equations_.is_known(passage.threads);
  }

  [[nodiscard]] bool is_kernel_entry(const BasicBlock& block) const {
    return function_.is_kernel && block.first == function_.body;
  }

  // The entry's probes go after the instruction that sets the stack pointer, since they may need
  // the stack. Probes also go after a position-dependent instruction, since a return to that
  // instruction's address would skip anything before it.
  std::vector<Probe>& probes_at_start(const BasicBlock& block) {
    const bool go_after = (is_kernel_entry(block) && function_.sets_stack_pointer()) ||
                          instructions_[block.first].is_position_dependent(architecture_);
    return go_after ? plans_[block.first].after : plans_[block.first].before;
  }

  // Uninstrumented code may clobber the scratch registers, so they are set up again after a call.
  void set_up_scratch(const BasicBlock& block) {
    if (is_kernel_entry(block) ||
        (block.first > 0 && instructions_[block.first - 1].may_call_uninstrumented))
      probes_at_start(block).push_back({Kind::set_up});
  }

  // The prologue's two blocks are counted where the body begins, and its branch's predicate is
  // still set. That is the same in all of a warp's threads, so the warp has not split.
  void probe_prologue(const std::vector<BasicBlock>& blocks) {
    const auto& [test, reset, body] = std::tie(blocks.at(0), blocks.at(1), blocks.at(2));
    const Probe entry{.kind = Kind::block, .earliest = body.first, .latest = body.first};
    const CounterIndex entries = add(probes_at_start(body), entry, 2);
    read(test.passage, entries);
    read(body.passage, entries);
    Probe edge = entry;
    edge.kind = Kind::edge;
    edge.condition = !instructions_[test.last].bits.guard();
    const CounterIndex resets = add(probes_at_start(body), edge, edge_counter::count);
    read(test.fork.value().not_taken, resets);
    read(reset.passage, resets);
    read({test.fork.value().splits, resets + edge_counter::splits});
  }

  // Only what does not yet follow from the flow gets a probe. Code outside loops goes first, so
  // that as much as possible follows for the code inside them.
  void probe_flow(std::vector<BasicBlock> blocks) {
    std::ranges::stable_sort(blocks, {}, &BasicBlock::loop_depth);
    for (const BasicBlock& block : blocks) {
      if (!is_known(block.passage)) {
        const Probe probe{.kind = Kind::block, .earliest = block.first, .latest = block.last};
        read(block.passage, add(probes_at_start(block), probe, 2));
      }
      if (block.fork) probe_fork(block.last, *block.fork);
    }
  }

  // An edge probe costs least in a warp that goes the other way, so it counts the rarer edge.
  void probe_fork(std::size_t index, const BasicBlock::Fork& fork) {
    const ProgramInstruction& branch = instructions_[index];
    const bool follows = is_known(fork.not_taken) &&
                         (branch.flow() == Flow::exit || equations_.is_known(fork.splits));
    if (follows || !fork.conserves_warps || !branch.is_taken_iff_guard()) return;
    const bool counts_taken = !is_usually_taken(index);
    const Predicate guard = branch.bits.guard();
    const Probe probe{.kind = Kind::edge,
                      .condition = counts_taken ? guard : !guard,
                      .is_rare = !counts_taken || branch.flow() == Flow::exit,
                      .earliest = index,
                      .latest = index};
    const CounterIndex counter = add(plans_[index].before, probe, edge_counter::count);
    read(counts_taken ? fork.taken : fork.not_taken, counter);
    read({fork.splits, counter + edge_counter::splits});
  }

  // A branch is usually taken if it closes a loop, or skips the call of a slow path as in a
  // division.
  [[nodiscard]] bool is_usually_taken(std::size_t index) const {
    const ProgramInstruction& branch = instructions_[index];
    if (branch.flow() != Flow::branch) return false;
    if (branch.offset(architecture_) < 0) return true;
    for (const ProgramInstruction& next : std::span(instructions_).subspan(index + 1)) {
      if (next.ends_block(architecture_)) return next.flow() == Flow::call;
    }
    return false;
  }

  // An access probe has to find the lanes whose guard is true, and skips its work if there are
  // none. So it counts them at less cost than a probe of their own.
  void plan_accesses(const BasicBlock& block) {
    plan_access_probes(plan_, function_, block, plans_);
    for (std::size_t index = block.first; index <= block.last; ++index) {
      if (!counts_own_guard(index)) continue;
      std::vector<Probe>& probes = plans_[index].before;
      const auto lanes = std::ranges::find(probes, Kind::lanes, &Probe::kind);
      if (lanes == probes.end()) continue;
      std::ranges::find(probes, Kind::access, &Probe::kind)->lanes_counter = lanes->counter;
      probes.erase(lanes);
    }
  }

  // Whether the instruction's access probe can count for its guard's group, if it is the first of
  // that. No earlier access then stands for it.
  [[nodiscard]] bool counts_own_guard(std::size_t index) const {
    if (!plan_.options.accesses) return false;
    const auto access = access_of(instructions_[index], architecture_);
    return access && access->involves_all_enabled_lanes();
  }

  // Instructions of one basic block that are guarded by the same predicate, with no write to it in
  // between, form a group that shares one count. A write to the predicate or the end of the block
  // closes the group.
  void track_guard(const BasicBlock& block, std::size_t index) {
    const ProgramInstruction& instruction = instructions_[index];
    const Predicate guard = instruction.bits.guard();
    plans_[index].guard_count.complement = guard != never;
    if (!guard.is_constant()) {
      if (instruction.is_position_dependent(architecture_))
        throw Error("the kernel has a predicated LEPC");
      groups_.at(guard.index).at(instruction.opcode->has(trait::uniform) ? 1 : 0).push_back(index);
    }
    const PredicateSet closed =
        index == block.last ? ~PredicateSet{} : written_predicates(instruction);
    for (unsigned predicate = 0; predicate < Predicate::count; ++predicate) {
      if (!closed[predicate]) continue;
      const std::size_t earliest = std::exchange(unchanged_since_.at(predicate), index + 1);
      for (std::vector<std::size_t>& group : groups_.at(predicate))
        count_group(block, std::exchange(group, {}), earliest, index);
    }
  }

  void count_group(const BasicBlock& block, const std::vector<std::size_t>& group,
                   std::size_t earliest, std::size_t latest) {
    if (group.empty()) return;
    const ProgramInstruction& last = instructions_[group.back()];
    GuardCount guard_count;
    Predicate counted = last.bits.guard();
    if (last.is_taken_iff_guard() && equations_.is_known(block.fork.value().taken.threads)) {
      guard_count.counted = block.fork.value().taken.threads;
    } else {
      // A probe that counts no thread issues no atomic, so count the rarer case. Predicated
      // instructions usually run.
      const bool leaves = last.is_branch() || last.flow() == Flow::exit;
      if (!leaves || is_usually_taken(group.back())) counted = !counted;
      if (counts_own_guard(group.front())) counted = instructions_[group.front()].bits.guard();
      guard_count.counted = equations_.add_unknown();
      const Probe probe{.kind = Kind::lanes,
                        .condition = counted,
                        .uniform = last.opcode->has(trait::uniform),
                        .earliest = earliest,
                        .latest = latest};
      read({guard_count.counted, add(plans_[group.front()].before, probe)});
    }
    for (const std::size_t member : group) {
      guard_count.complement = instructions_[member].bits.guard() != counted;
      plans_[member].guard_count = guard_count;
    }
  }

  void probe_branch(const BasicBlock& block) {
    const std::size_t index = block.last;
    const ProgramInstruction& instruction = instructions_[index];
    std::vector<Probe>& probes = plans_[index].before;
    const auto target = instruction.target_register();
    Probe probe{.condition = instruction.bits.guard(),
                .second_condition = instruction.bits.predicate_in(),
                .condition_code = instruction.condition_code,
                .target = target.value_or(0),
                .earliest = index,
                .latest = index};
    const auto add_kind = [&](Kind kind, CounterIndex counters) {
      probe.kind = kind;
      return add(probes, probe, counters);
    };
    if (instruction.may_diverge()) {
      const Count splits = block.fork ? block.fork->splits : equations_.add_unknown();
      if (!equations_.is_known(splits)) read({splits, add_kind(Kind::divergence, 1)});
      plans_[index].splits = splits;
      return;
    }
    if (!target) return;
    add_kind(Kind::targets, 2);
    if (instruction.may_call_uninstrumented && instruction.bits.guard() == always &&
        !program_.virtual_functions.empty())
      add_kind(Kind::dispatch, 1);
  }

  ProbePlan& plan_;
  const Program& program_;
  const Architecture& architecture_;
  const Function& function_;
  const std::vector<ProgramInstruction>& instructions_;
  CountEquations& equations_;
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
  const std::size_t fewest = std::clamp<std::size_t>(most_counter_bytes / copy_bytes(), 32, 256);
  const std::size_t copies =
      std::clamp<std::size_t>(usual_counter_bytes / copy_bytes(), fewest, 1024);
  return static_cast<unsigned>(std::bit_width(copies)) - 1;
}

ProbePlan plan_probes(Program program, ProbeOptions options) {
  if (program.architecture->is_before_volta() || program.uses_device_runtime)
    options = {.accesses = options.accesses};
  ProbePlan plan{std::move(program), options};
  for (const Function& function : plan.program.functions) {
    plan.functions.push_back(FunctionPlanner(plan, function).plan());
  }
  if (options.trace) plan.trace_position = plan.layout.allocate(1);
  if (plan.layout.counters >
      (plan.program.architecture->is_before_volta() ? max_counters_before_volta : max_counters))
    throw Error("the kernel needs too many probe counters");
  return plan;
}

ProbePlan plan_residency_probes(Program program) {
  if (program.architecture->is_before_volta()) throw Error("warps are not timed before Volta");
  ProbePlan plan{std::move(program), {.residency = true}};
  for (const Function& function : plan.program.functions) {
    std::vector<InstructionPlan>& plans = plan.functions.emplace_back();
    for (const ProgramInstruction& instruction : function.instructions) {
      std::vector<Probe>& probes = plans.emplace_back().before;
      if (&instruction == &plan.program.kernel().instructions[plan.program.kernel().body])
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
