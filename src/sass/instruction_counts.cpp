#include "sass/instruction_counts.h"

#include <algorithm>
#include <bit>

#include "sass/opcode_names.h"
#include "sass/tensor.h"

namespace warpmeter::sass {
namespace {

// The counters, each summed over its copies.
class CounterSums {
 public:
  CounterSums(const CounterLayout& layout, std::span<const std::uint64_t> memory)
      : sums_(layout.counters) {
    const std::size_t stride = layout.copy_bytes() / sizeof(std::uint64_t);
    for (; memory.size() >= stride; memory = memory.subspan(stride)) {
      for (CounterIndex counter = 0; counter < layout.counters; ++counter) {
        sums_[counter] += memory[counter];
      }
    }
  }

  std::uint64_t operator[](CounterIndex counter) const { return sums_[counter]; }

  [[nodiscard]] std::uint64_t threads(CounterIndex block) const {
    return sums_[block] * warp_size - sums_[block + 1];
  }

  [[nodiscard]] std::uint64_t enabled_threads(const InstructionPlan& plan) const {
    const GuardCount& guard_count = plan.guard_count;
    std::uint64_t counted = 0;
    if (guard_count.source == GuardCount::Source::lanes) counted = sums_[guard_count.counter];
    if (guard_count.source == GuardCount::Source::block) counted = threads(guard_count.counter);
    return guard_count.complement ? threads(plan.block) - counted : counted;
  }

 private:
  std::vector<std::uint64_t> sums_;
};

MemoryTraffic traffic_of(const CounterSums& sums, const Probe& probe) {
  const Access& access = probe.access;
  const auto read = [&](CounterIndex which) { return sums[probe.counter + which]; };
  MemoryTraffic traffic{.space = access.space,
                        .action = access.action,
                        .requests = read(access_counter::requests),
                        .bytes = read(access_counter::addresses) * access.bytes,
                        .units = read(access_counter::units),
                        .fewest = read(access_counter::fewest)};
  const unsigned words = std::max(access.bytes / bank_bytes, 1U);
  if (access.space == Space::local) {  // each 4-byte word is a separate request
    for (std::uint64_t* value : {&traffic.requests, &traffic.units, &traffic.fewest})
      *value *= words;
  }
  if (access.space == Space::shared && words == 1) traffic.fewest = traffic.requests;
  if (access.is_shared_cas) {  // the second pass is not a bank conflict
    traffic.fewest += traffic.units;
    traffic.units *= 2;
  }
  return traffic;
}

void add_access(InstructionCounts& result, const CounterSums& sums, const Probe& probe) {
  if (sums[probe.counter + access_counter::requests] == 0) return;
  result.instructions.back().traffic.push_back(traffic_of(sums, probe));
  TrafficSite& site = result.instructions.back().sites.emplace_back(TrafficSite{&probe});
  if (probe.traces && probe.access.space == Space::global) {
    site.sampled_sectors = sums[probe.counter + access_counter::sampled_sectors];
    site.sampled_passes = sums[probe.counter + access_counter::sampled_passes];
  }
  if (probe.tracks_writes)
    result.unmapped_writes += sums[probe.counter + access_counter::unmapped_writes];
}

void add_instruction(InstructionCounts& result, const CounterSums& sums, const Function& function,
                     std::size_t index, const InstructionPlan& plan) {
  const ProgramInstruction& instruction = function.instructions[index];
  const std::uint64_t enabled = sums.enabled_threads(plan);
  auto work = tensor_work(instruction.bits, *instruction.opcode).value_or(TensorWork{});
  if (*instruction.opcode == "HFMA2" && instruction.bits.get(field::source_a) == zero_register)
    work.input = "constant";
  result.instructions.push_back({&function,
                                 index,
                                 work.input,
                                 {sums[plan.block], sums.threads(plan.block), enabled,
                                  enabled / warp_size * work.operations}});

  ExecutionCounts& executions = result.instructions.back().executions;
  std::uint64_t uninstrumented_calls = instruction.may_call_uninstrumented ? enabled : 0;
  for (const Probe& probe : plan.before) {
    if (probe.kind == Probe::Kind::access) add_access(result, sums, probe);
    if (probe.kind == Probe::Kind::dispatch) uninstrumented_calls = sums[probe.counter];
    if (probe.kind != Probe::Kind::divergence && probe.kind != Probe::Kind::targets) continue;
    executions.split_branches = sums[probe.counter];
    executions.extra_targets = sums[probe.counter + (probe.kind == Probe::Kind::targets ? 1 : 0)];
  }
  if (uninstrumented_calls > 0) result.ran_uninstrumented_code = true;
}

std::vector<address_trace::Record> read_trace(std::span<const std::uint64_t> memory) {
  const std::size_t count = std::min<std::uint64_t>(memory.front(), address_trace::capacity);
  std::vector<address_trace::Record> records;
  records.reserve(count);
  for (const std::uint64_t record : memory.subspan(1, count))
    records.push_back(std::bit_cast<address_trace::Record>(record));
  return records;
}

}  // namespace

InstructionCounts derive_counts(const ProbePlan& plan, std::span<const std::uint64_t> memory) {
  const std::size_t counter_words = plan.layout.bytes() / sizeof(std::uint64_t);
  const CounterSums sums(plan.layout, memory.first(counter_words));
  InstructionCounts result{.entered_threads = sums.threads(plan.functions.front().front().block)};
  for (std::size_t function = 0; function < plan.functions.size(); ++function) {
    for (std::size_t index = 0; const InstructionPlan& planned : plan.functions[function]) {
      if (sums[planned.block] > 0)
        add_instruction(result, sums, plan.program.functions[function], index, planned);
      ++index;
    }
  }
  if (plan.options.trace) result.trace = read_trace(memory.subspan(counter_words));
  return result;
}

}  // namespace warpmeter::sass
