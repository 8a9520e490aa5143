#include "sass/instruction_counts.h"

#include <algorithm>

#include "base/error.h"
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

 private:
  std::vector<std::uint64_t> sums_;
};

// Every Count of a plan.
class CountValues {
 public:
  CountValues(const ProbePlan& plan, const CounterSums& sums) : values_(plan.equations.size()) {
    for (const auto& [count, counter, is_threads] : plan.readings) {
      values_[count] = static_cast<std::int64_t>(
          is_threads ? sums[counter] * warp_size - sums[counter + 1] : sums[counter]);
    }
    if (!plan.equations.solve(values_))
      throw Error("the probes' counts do not agree with its control flow");
  }

  std::uint64_t operator[](Count count) const { return values_[count]; }

 private:
  std::vector<std::int64_t> values_;
};

MemoryTraffic global_traffic_of(const CounterSums& sums, const Probe& probe,
                                const ExecutionCounts& executions) {
  const auto read = [&](CounterIndex which) { return sums[probe.address_counters + which]; };
  const std::uint64_t broadcasts = read(global_counter::broadcasts);
  std::uint64_t spread = read(global_counter::requests);
  std::uint64_t missing_addresses = read(global_counter::missing_addresses);
  std::uint64_t spared_sectors = read(global_counter::spared_sectors);
  if (probe.inactive_sectors) {
    spread = executions.warps - broadcasts;
    missing_addresses += executions.warps * warp_size - executions.threads;
    spared_sectors += sums[*probe.inactive_sectors];
  }
  const unsigned bytes = probe.access.bytes;
  return {.space = Space::global,
          .action = probe.access.action,
          .requests = spread + broadcasts,
          .bytes = (spread * warp_size - missing_addresses + broadcasts) * bytes,
          .units = spread + broadcasts + sums[probe.unit_counters + global_counter::extra_sectors],
          .fewest = spread * warp_size * bytes / sector_bytes - spared_sectors + broadcasts};
}

MemoryTraffic traffic_of(const CounterSums& sums, const Probe& probe,
                         const ExecutionCounts& executions) {
  const Access& access = probe.access;
  if (access.space == Space::global) return global_traffic_of(sums, probe, executions);
  const auto read = [&](CounterIndex which) { return sums[probe.unit_counters + which]; };
  const std::uint64_t contiguous = read(access_counter::contiguous);
  const std::uint64_t broadcasts = read(access_counter::broadcasts);
  const unsigned units_if_contiguous = access.space == Space::local
                                           ? warp_size * bank_bytes / sector_bytes
                                           : std::max(access.bytes / bank_bytes, 1U);
  const std::uint64_t regular_units =
      contiguous * units_if_contiguous + broadcasts + read(access_counter::extra_wavefronts);
  MemoryTraffic traffic{
      .space = access.space,
      .action = access.action,
      .requests = read(access_counter::requests) + contiguous + broadcasts,
      .bytes =
          (read(access_counter::addresses) + contiguous * warp_size + broadcasts) * access.bytes,
      .units = read(access_counter::units) + regular_units,
      .fewest = read(access_counter::fewest) + regular_units};
  const unsigned words = std::max(access.bytes / bank_bytes, 1U);
  if (access.space == Space::local) {  // each 4-byte word is a separate request
    for (std::uint64_t* value : {&traffic.requests, &traffic.units, &traffic.fewest})
      *value *= words;
  }
  if (access.space == Space::shared && words == 1) traffic.fewest = traffic.requests;
  if (access.fails_on_conflict) traffic.units = traffic.fewest;
  if (access.is_shared_cas) {  // the second pass is not a bank conflict
    traffic.fewest += traffic.units;
    traffic.units *= 2;
  }
  return traffic;
}

void add_access(InstructionCounts& result, const CounterSums& sums, const Probe& probe) {
  const MemoryTraffic traffic = traffic_of(sums, probe, result.instructions.back().executions);
  if (traffic.requests == 0) return;
  result.instructions.back().traffic.push_back(traffic);
  TrafficSite& site = result.instructions.back().sites.emplace_back(TrafficSite{&probe});
  if (probe.traces && probe.access.space == Space::global) {
    site.sampled_sectors = sums[probe.counter + global_counter::sampled_sectors];
    site.sampled_passes = sums[probe.counter + global_counter::sampled_passes];
  }
  if (probe.tracks_writes)
    result.has_unmapped_writes |= sums[probe.counter + global_counter::unmapped_writes] > 0;
}

void add_instruction(InstructionCounts& result, const CounterSums& sums, const CountValues& counts,
                     const Function& function, std::size_t index, const InstructionPlan& plan) {
  const ProgramInstruction& instruction = function.instructions[index];
  const std::uint64_t threads = counts[plan.block.threads];
  const std::uint64_t counted = counts[plan.guard_count.counted];
  const std::uint64_t enabled = plan.guard_count.complement ? threads - counted : counted;
  auto work = tensor_work(instruction.bits, *instruction.opcode).value_or(TensorWork{});
  if (*instruction.opcode == "HFMA2" && instruction.bits.get(field::source_a) == zero_register)
    work.input = "constant";
  result.instructions.push_back(
      {&function,
       index,
       work.input,
       {counts[plan.block.warps], threads, enabled, enabled / warp_size * work.operations,
        counts[plan.splits], counts[plan.splits]}});

  ExecutionCounts& executions = result.instructions.back().executions;
  std::uint64_t uninstrumented_calls = instruction.may_call_uninstrumented ? enabled : 0;
  for (const Probe& probe : plan.accesses) add_access(result, sums, probe);
  for (const Probe& probe : plan.before) {
    if (probe.kind == Probe::Kind::dispatch) uninstrumented_calls = sums[probe.counter];
    if (probe.kind == Probe::Kind::bulk_copy && sums[probe.counter + bulk_counter::copies] > 0) {
      result.instructions.back().bulk_traffic = {&probe, sums[probe.counter + bulk_counter::copies],
                                                 sums[probe.counter + bulk_counter::bytes]};
    }
    if (probe.kind != Probe::Kind::targets) continue;
    executions.split_branches = sums[probe.counter];
    executions.extra_targets = sums[probe.counter + 1];
  }
  if (uninstrumented_calls > 0) result.ran_uninstrumented_code = true;
}

}  // namespace

InstructionCounts derive_counts(const ProbePlan& plan, std::span<const std::uint64_t> memory) {
  const std::size_t counter_words = plan.layout.bytes() / sizeof(std::uint64_t);
  const CounterSums sums(plan.layout, memory.first(counter_words));
  const CountValues counts(plan, sums);
  InstructionCounts result{.entered_threads = counts[plan.functions.front().front().block.threads]};
  for (std::size_t function = 0; function < plan.functions.size(); ++function) {
    for (std::size_t index = 0; const InstructionPlan& planned : plan.functions[function]) {
      if (counts[planned.block.warps] > 0)
        add_instruction(result, sums, counts, plan.program.functions[function], index, planned);
      ++index;
    }
  }
  return result;
}

address_trace::Trace trace_of(const ProbePlan& plan, std::span<const std::uint64_t> memory) {
  if (!plan.options.trace) return {};
  return address_trace::read_trace(memory.subspan(plan.trace_offset() / sizeof(std::uint64_t)));
}

}  // namespace warpmeter::sass
