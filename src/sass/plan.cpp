#include "sass/plan.h"

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#include "base/error.h"

namespace warpmeter::sass {
namespace {

using Kind = Probe::Kind;

constexpr std::size_t wanted_bytes = std::size_t{1} << 20U;
constexpr CounterIndex most_counters = 1U << 19U;  // an atomic's offset has 24 bits, with a sign

class FunctionPlanner {
 public:
  FunctionPlanner(ProbePlan& plan, const Function& function)
      : program_(plan.program),
        architecture_(*program_.architecture),
        options_(plan.options),
        steps_(function.steps),
        is_kernel_(&function == &program_.kernel()),
        counters_(plan.layout.counters),
        plans_(steps_.size()) {}

  std::vector<InstructionPlan> plan() && {
    // First, because a block's guards may be counted by the next block.
    for (std::size_t at = 0; at < steps_.size(); ++at) {
      plans_[at].block = steps_[at].starts_block ? probe_block(at) : plans_[at - 1].block;
    }
    for (std::size_t at = 0; at < steps_.size(); ++at) {
      note_guard(at);
      if (steps_[at].is_branch()) probe_branch(at);
      if (options_.accesses) probe_access(at);
    }
    return std::move(plans_);
  }

 private:
  CounterIndex add(std::vector<Probe>& place, Probe probe, CounterIndex counters = 1) {
    probe.counter = std::exchange(counters_, counters_ + counters);
    place.push_back(probe);
    return probe.counter;
  }

  CounterIndex probe_block(std::size_t first) {
    const bool entry = is_kernel_ && first == 0;
    // A probe may need the stack. And a return to a pinned instruction passes by what is before it.
    const bool late = (entry && program_.has_stack()) || steps_[first].is_pinned(architecture_);
    std::vector<Probe>& place = late ? plans_[first].after : plans_[first].before;
    // Code that is not ours knows nothing of our registers.
    if (entry || (first > 0 && steps_[first - 1].may_escape)) add(place, {Kind::set_up}, 0);
    std::size_t last = first;
    while (last + 1 < steps_.size() && !steps_[last + 1].starts_block) ++last;
    return add(place, {.kind = Kind::block, .earliest = first, .latest = last}, 2);
  }

  // Instructions of one block whose guard is the same predicate, with no write to it in between,
  // share one count. The group is closed by such a write, or by the end of the block.
  void note_guard(std::size_t at) {
    const ProgramInstruction& step = steps_[at];
    const Predicate guard = step.bits.guard();
    plans_[at].share.rest = guard != never;
    if (!guard.is_constant()) {
      if (step.is_pinned(architecture_)) throw Error("it has a guarded LEPC");
      groups_.at(guard.index).at(step.opcode->has(trait::uniform) ? 1 : 0).push_back(at);
    }
    const bool last = at + 1 == steps_.size() || steps_[at + 1].starts_block;
    const PredicateSet closed = last ? ~PredicateSet{} : written_predicates(step);
    for (unsigned index = 0; index < Predicate::count; ++index) {
      if (!closed[index]) continue;
      const std::size_t earliest = std::exchange(settled_since_.at(index), at + 1);
      for (std::vector<std::size_t>& group : groups_.at(index))
        count_group(std::exchange(group, {}), earliest, at);
    }
  }

  void count_group(const std::vector<std::size_t>& group, std::size_t earliest,
                   std::size_t latest) {
    if (group.empty()) return;
    const std::size_t next = group.back() + 1;
    const ProgramInstruction& last = steps_[group.back()];
    GuardCount share{GuardCount::Source::lanes};
    Predicate counted = !last.bits.guard();
    if (last.guard_decides() && next < steps_.size() && !steps_[next].jumped_to) {
      // The threads that it leaves are just those of the next block.
      share = {GuardCount::Source::block, plans_[next].block};
    } else {
      // A probe that finds no thread touches no memory, so it looks for the rarer case. Loops
      // mostly go on and guarded work is mostly done; jumps ahead are mostly not taken.
      if (last.is_branch() ? last.offset(architecture_) >= 0 : last.flow() == Flow::exit) {
        counted = !counted;
      }
      share.counter =
          add(plans_[group.front()].before, {.kind = Kind::lanes,
                                             .condition = counted,
                                             .uniform = last.opcode->has(trait::uniform),
                                             .earliest = earliest,
                                             .latest = latest});
    }
    for (const std::size_t at : group) {
      share.rest = steps_[at].bits.guard() != counted;
      plans_[at].share = share;
    }
  }

  void probe_branch(std::size_t at) {
    const ProgramInstruction& step = steps_[at];
    std::vector<Probe>& place = plans_[at].before;
    const auto target = step.target_register();
    Probe probe{.condition = step.bits.guard(),
                .also = step.bits.predicate_in(),
                .target = target.value_or(0),
                .earliest = at,
                .latest = at};
    const auto add_one = [&](Kind kind, CounterIndex counters) {
      probe.kind = kind;
      add(place, probe, counters);
    };
    if (step.may_split()) return add_one(Kind::split, 1);
    if (!target) return;
    add_one(Kind::targets, 2);
    if (step.may_escape && step.bits.guard() == always && !program_.virtual_functions.empty())
      add_one(Kind::dispatch, 1);
  }

  // A generic access gets a probe for each space that it may be in.
  void probe_access(std::size_t at) {
    const Predicate guard = steps_[at].bits.guard();
    const auto access = access_of(steps_[at], architecture_);
    if (!access || guard == never) return;
    for (const Space space : {Space::global, Space::local, Space::shared}) {
      if (access->generic ? space == Space::local && access->serial : space != access->space)
        continue;
      Probe probe{.kind = Kind::access,
                  .condition = guard,
                  .earliest = at,
                  .latest = at,
                  .access = *access};
      probe.access.space = space;
      probe.marks_writes =
          options_.writes && space == Space::global && access->action != Action::load;
      add(plans_[at].before, probe,
          (probe.marks_writes ? access_counter::strays : access_counter::fewest) + 1);
    }
  }

  const Program& program_;
  const Architecture& architecture_;
  const ProbeOptions options_;
  const std::vector<ProgramInstruction>& steps_;
  const bool is_kernel_;
  CounterIndex& counters_;
  std::vector<InstructionPlan> plans_;
  std::array<std::size_t, Predicate::count> settled_since_{};
  std::array<std::array<std::vector<std::size_t>, 2>, Predicate::count> groups_;  // plain, uniform
};

// The most pressed probe goes to the latest place that it may, and all that can come along. Only
// places that had a probe are used, since those are known to be safe.
void gather(std::vector<InstructionPlan>& steps) {
  std::vector<std::size_t> places;
  std::vector<Probe> probes;
  for (std::size_t at = 0; at < steps.size(); ++at) {
    for (const Probe& probe : std::exchange(steps[at].before, {})) {
      if (probe.kind == Kind::set_up) continue;  // every group sets its registers up
      places.push_back(at);
      probes.push_back(probe);
    }
  }
  std::ranges::stable_sort(probes, {}, &Probe::latest);
  std::optional<std::size_t> place;
  for (const Probe& probe : probes) {
    if (place < probe.earliest) place = *std::prev(std::ranges::upper_bound(places, probe.latest));
    steps[place.value()].before.push_back(probe);
  }
}

}  // namespace

// An odd number of sectors spreads the copies of one counter over the cache's slices.
std::size_t CounterLayout::copy_bytes() const {
  return ((counters * sizeof(std::uint64_t) + sector_bytes - 1) / sector_bytes | 1U) * sector_bytes;
}

unsigned CounterLayout::copy_bits() const {
  const std::size_t copies = std::clamp<std::size_t>(wanted_bytes / copy_bytes(), 32, 1024);
  return static_cast<unsigned>(std::bit_width(copies)) - 1;
}

ProbePlan plan_probes(Program program, ProbeOptions options) {
  ProbePlan plan{std::move(program), options};
  for (const Function& function : plan.program.functions) {
    plan.functions.push_back(FunctionPlanner(plan, function).plan());
  }
  if (plan.layout.counters > most_counters) throw Error("it needs too many counters");
  return plan;
}

ProbePlan gather_probes(ProbePlan plan) {
  for (std::vector<InstructionPlan>& steps : plan.functions) gather(steps);
  return plan;
}

}  // namespace warpmeter::sass
