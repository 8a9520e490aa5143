#include "sass/tally.h"

#include <algorithm>

#include "sass/tensor.h"

namespace warpmeter::sass {
namespace {

class Counts {
 public:
  Counts(const CounterLayout& layout, std::span<const std::uint64_t> memory)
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

  [[nodiscard]] std::uint64_t enabled_threads(const InstructionPlan& step) const {
    const GuardCount& share = step.share;
    std::uint64_t part = 0;
    if (share.source == GuardCount::Source::lanes) part = sums_[share.counter];
    if (share.source == GuardCount::Source::block) part = threads(share.counter);
    return share.rest ? threads(step.block) - part : part;
  }

 private:
  std::vector<std::uint64_t> sums_;
};

Traffic traffic_of(const Counts& counts, const Probe& probe) {
  const Access& access = probe.access;
  const auto read = [&](CounterIndex which) { return counts[probe.counter + which]; };
  Traffic traffic{.space = access.space,
                  .action = access.action,
                  .requests = read(access_counter::requests),
                  .bytes = read(access_counter::addresses) * access.bytes,
                  .units = read(access_counter::units),
                  .fewest = read(access_counter::fewest)};
  const unsigned words = std::max(access.bytes / bank_bytes, 1U);
  if (access.space == Space::local) {  // each word is a request of its own
    for (std::uint64_t* figure : {&traffic.requests, &traffic.units, &traffic.fewest})
      *figure *= words;
  }
  if (access.space == Space::shared && words == 1) traffic.fewest = traffic.requests;
  if (access.compares) {  // the second pass is no conflict
    traffic.fewest += traffic.units;
    traffic.units *= 2;
  }
  return traffic;
}

void add_access(InstructionCounts& tally, const Counts& counts, const Probe& probe) {
  if (counts[probe.counter + access_counter::requests] == 0) return;
  tally.sites.back().traffic.push_back(traffic_of(counts, probe));
  if (probe.marks_writes) tally.stray_writes += counts[probe.counter + access_counter::strays];
}

void add_site(InstructionCounts& tally, const Counts& counts, const Function& function,
              std::size_t at, const InstructionPlan& plan) {
  const ProgramInstruction& step = function.steps[at];
  const std::uint64_t enabled = counts.enabled_threads(plan);
  auto work = tensor_work(step.bits, *step.opcode).value_or(TensorWork{});
  if (step.opcode->name == "HFMA2" && step.bits.get(field::source_a) == zero_register)
    work.input = "constant";
  tally.sites.push_back({&function,
                         at,
                         work.input,
                         {counts[plan.block], counts.threads(plan.block), enabled,
                          enabled / warp_size * work.operations}});

  Executions& executions = tally.sites.back().executions;
  std::uint64_t escaped = step.may_escape ? enabled : 0;
  for (const Probe& probe : plan.before) {
    if (probe.kind == Probe::Kind::access) add_access(tally, counts, probe);
    if (probe.kind == Probe::Kind::dispatch) escaped = counts[probe.counter];
    if (probe.kind != Probe::Kind::split && probe.kind != Probe::Kind::targets) continue;
    executions.split_branches = counts[probe.counter];
    executions.extra_targets = counts[probe.counter + (probe.kind == Probe::Kind::targets ? 1 : 0)];
  }
  if (escaped > 0) tally.escaped = true;
}

}  // namespace

InstructionCounts tally(const ProbePlan& plan, std::span<const std::uint64_t> memory) {
  const Counts counts(plan.layout, memory);
  InstructionCounts tally{.entered_threads = counts.threads(plan.functions.front().front().block)};
  for (std::size_t function = 0; function < plan.functions.size(); ++function) {
    for (std::size_t at = 0; const InstructionPlan& step : plan.functions[function]) {
      if (counts[step.block] > 0)
        add_site(tally, counts, plan.program.functions[function], at, step);
      ++at;
    }
  }
  return tally;
}

}  // namespace warpmeter::sass
