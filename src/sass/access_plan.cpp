// An unrolled loop makes many accesses that differ only in their constant offset. The same lanes
// take part in each, with addresses that are shifted alike, so one probe can count for all of them.

#include "sass/access_plan.h"

#include <map>
#include <tuple>

#include "sass/opcode_names.h"
#include "sass/written_registers.h"

namespace warpmeter::sass {
namespace {

// For each register and predicate, the first instruction of the block from which it has its current
// value.
class ValueAges {
 public:
  explicit ValueAges(std::size_t block_start) : all_since_(block_start) {}

  void note_writes(const ProgramInstruction& instruction, std::size_t index,
                   const Architecture& architecture) {
    const PredicateSet predicates = written_predicates(instruction);
    for (unsigned predicate = 0; predicate < Predicate::count; ++predicate) {
      if (predicates[predicate]) predicates_.at(predicate) = index + 1;
    }
    const auto written = written_registers(instruction, architecture);
    if (!written) all_since_ = index + 1;
    for (unsigned offset = 0; written && offset < written->count; ++offset)
      registers_[{written->uniform, written->first + offset}] = index + 1;
  }

  // The first instruction from which all of the access's operands have their current values.
  [[nodiscard]] std::size_t unchanged_since(const Access& access, Predicate guard) const {
    const Address& address = access.address;
    std::size_t since =
        std::max({all_since_, predicates_.at(guard.index), predicates_.at(access.condition.index)});
    const auto include = [&](bool uniform, Register first, bool wide) {
      for (Register reg = first; reg <= first + (wide ? 1 : 0); ++reg) {
        if (const auto found = registers_.find({uniform, reg}); found != registers_.end())
          since = std::max(since, found->second);
      }
    };
    if (address.base != zero_register) include(false, address.base, address.wide_base);
    if (address.uniform) include(true, *address.uniform, access.has_wide_address());
    return since;
  }

 private:
  std::size_t all_since_;
  std::array<std::size_t, Predicate::count + 1> predicates_{};
  std::map<std::pair<bool, Register>, std::size_t> registers_;  // by whether it is uniform
};

// Two probes with the same key see the same lanes, whose addresses differ by a constant.
auto operand_key(const Probe& probe, std::size_t unchanged_since) {
  const Access& access = probe.access;
  const Address& address = access.address;
  // Only a wide load from shared memory is served differently from a store.
  const bool merges_lanes = access.action == Action::load && access.bytes > bank_bytes;
  return std::tuple(unchanged_since, probe.condition.bits(), access.condition.bits(), access.space,
                    access.generic, access.bytes, access.matrix_rows, access.serialized,
                    access.fails_on_conflict, merges_lanes, address.base, address.wide_base,
                    address.scale, address.uniform);
}

// A probe has at least one, whose index names its records in the trace.
CounterIndex counters_of(const Probe& probe) {
  if (probe.access.space != Space::global) return probe.counts_units() ? access_counter::count : 1;
  if (probe.traces) return global_counter::sampled_passes + 1;
  if (probe.tracks_writes) return global_counter::unmapped_writes + 1;
  return (probe.counts_addresses() ? global_counter::broadcasts : global_counter::extra_sectors) +
         1;
}

class AccessPlanner {
 public:
  AccessPlanner(ProbePlan& plan, std::span<InstructionPlan> plans) : plan_(plan), plans_(plans) {}

  // A generic access gets one probe for each space that it may address.
  void plan_access(const Probe& generic, std::size_t unchanged_since) {
    InstructionPlan& planned = plans_[generic.latest];
    const Access& access = generic.access;
    for (const Space space : {Space::global, Space::local, Space::shared}) {
      if (access.generic ? space == Space::local && access.serialized : space != access.space)
        continue;
      Probe probe = generic;
      probe.access.space = space;
      probe.tracks_writes =
          plan_.options.writes && space == Space::global && access.action != Action::load;
      probe.traces = plan_.options.trace && space != Space::shared;
      const Key key = operand_key(probe, unchanged_since);
      allocate_counters(probe, key);
      planned.accesses.push_back(probe);
      if (probe.counts_units() || probe.traces) add_to_group(probe, key);
      if (!probe.tracks_writes) continue;
      probe.kind = Probe::Kind::writes;
      planned.before.push_back(probe);
    }
  }

 private:
  using Key = decltype(operand_key({}, 0));

  void add_to_group(const Probe& probe, const Key& key) {
    std::vector<Probe>& own = plans_[probe.latest].before;
    const auto [leader, is_first] = leaders_.try_emplace(key, probe.latest, own.size());
    const auto [instruction, position] = leader->second;
    (is_first ? own : plans_[instruction].before[position].followers).push_back(probe);
  }

  // A shift by whole sectors keeps the number of sectors. A shift by whole words only rotates the
  // banks. Any shift keeps the number of distinct addresses.
  void allocate_counters(Probe& probe, const Key& key) {
    const Access& access = probe.access;
    const bool is_global = access.space == Space::global;
    const unsigned alignment =
        static_cast<unsigned>(access.address.offset) % (is_global ? sector_bytes : bank_bytes);
    const CounterIndex own = probe.counter = plan_.layout.counters;
    const CounterIndex alike =
        first_aligned_alike_.try_emplace({key, alignment}, own).first->second;
    probe.unit_counters = alike;
    probe.address_counters =
        is_global && !access.serialized ? first_alike_.try_emplace(key, own).first->second : alike;
    plan_.layout.allocate(counters_of(probe));
  }

  ProbePlan& plan_;
  const std::span<InstructionPlan> plans_;
  // The instruction that each group's probe precedes, and its place among the probes there.
  std::map<Key, std::pair<std::size_t, std::size_t>> leaders_;
  std::map<Key, CounterIndex> first_alike_;
  std::map<std::pair<Key, unsigned>, CounterIndex> first_aligned_alike_;
};

bool may_take_lanes_from_block(const Probe& probe) {
  const Access& access = probe.access;
  return probe.kind == Probe::Kind::access && access.space == Space::global && !access.serialized &&
         probe.condition == always && access.involves_all_enabled_lanes();
}

void share_predecessors(std::span<InstructionPlan> block) {
  auto next = Probe::Predecessors::saved;
  for (InstructionPlan& planned : block) {
    for (Probe& probe : planned.before) {
      if (may_take_lanes_from_block(probe))
        probe.predecessors = std::exchange(next, Probe::Predecessors::reused);
    }
  }
}

// That shortens a probe for rising addresses, and lengthens it for others. The sectors that
// inactive lanes spare also need counting, so it takes a few probes of one width to gain by it.
void take_lanes_from_block(ProbePlan& plan, std::span<InstructionPlan> block) {
  constexpr std::size_t min_probes = 3;
  std::map<unsigned, std::vector<Probe*>> by_width;
  for (InstructionPlan& planned : block) {
    for (Probe& probe : planned.before) {
      if (may_take_lanes_from_block(probe)) by_width[probe.access.bytes].push_back(&probe);
    }
  }
  std::map<CounterIndex, CounterIndex> by_address_counters;
  for (const auto& [bytes, probes] : by_width) {
    if (probes.size() < min_probes) continue;
    const CounterIndex counter = plan.layout.allocate(1);
    probes.front()->counts_inactive_sectors = true;
    for (Probe* probe : probes)
      probe->inactive_sectors = by_address_counters[probe->counter] = counter;
  }
  for (InstructionPlan& planned : block) {
    for (Probe& access : planned.accesses) {
      const auto found = by_address_counters.find(access.address_counters);
      if (found != by_address_counters.end()) access.inactive_sectors = found->second;
    }
  }
}

}  // namespace

void plan_access_probes(ProbePlan& plan, const Function& function, const BasicBlock& block,
                        std::span<InstructionPlan> plans) {
  const Architecture& architecture = *plan.program.architecture;
  AccessPlanner planner(plan, plans);
  ValueAges ages(block.first);
  for (std::size_t index = block.first; index <= block.last; ++index) {
    const ProgramInstruction& instruction = function.instructions[index];
    const Predicate guard = instruction.bits.guard();
    if (const auto access = access_of(instruction, architecture); access && guard != never) {
      // A probe cannot tell when a uniform register is ready, so one that reads any stays in place.
      const std::size_t since = ages.unchanged_since(*access, guard);
      planner.plan_access({.kind = Probe::Kind::access,
                           .condition = guard,
                           .earliest = access->address.uniform ? index : since,
                           .latest = index,
                           .access = *access},
                          since);
    }
    if (const auto copy = bulk_copy_of(instruction); copy && plan.options.trace) {
      plans[index].before.push_back({.kind = Probe::Kind::bulk_copy,
                                     .counter = plan.layout.allocate(bulk_counter::count),
                                     .condition = guard,
                                     .uniform = true,
                                     .earliest = index,
                                     .latest = index,
                                     .bulk_copy = *copy});
    }
    ages.note_writes(instruction, index, architecture);
  }
  // The parts of a warp may merge within a basic block, after one of them has yielded there.
  const auto yields = [](const ProgramInstruction& instruction) {
    return is_one_of(*instruction.opcode, yielding_opcodes);
  };
  const std::size_t size = block.last + 1 - block.first;
  if (std::ranges::any_of(std::span(function.instructions).subspan(block.first, size), yields))
    return;
  share_predecessors(plans.subspan(block.first, size));
  take_lanes_from_block(plan, plans.subspan(block.first, size));
}

}  // namespace warpmeter::sass
