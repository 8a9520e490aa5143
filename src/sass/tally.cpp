#include "sass/tally.h"

#include "sass/tensor.h"

namespace warpmeter::sass {
namespace {

class Counts {
 public:
  Counts(const CounterLayout& layout, std::span<const std::uint64_t> memory)
      : sums_(layout.counters) {
    const std::size_t stride = layout.copy_bytes() / sizeof(std::uint64_t);
    for (; memory.size() >= stride; memory = memory.subspan(stride)) {
      for (Counter counter = 0; counter < layout.counters; ++counter) {
        sums_[counter] += memory[counter];
      }
    }
  }

  std::uint64_t operator[](Counter counter) const { return sums_[counter]; }

  [[nodiscard]] std::uint64_t threads(Counter block) const {
    return sums_[block] * warp_size - sums_[block + 1];
  }

  [[nodiscard]] std::uint64_t enabled_threads(const StepPlan& step) const {
    const Share& share = step.share;
    std::uint64_t part = 0;
    if (share.source == Share::Source::lanes) part = sums_[share.counter];
    if (share.source == Share::Source::block) part = threads(share.counter);
    return share.rest ? threads(step.block) - part : part;
  }

 private:
  std::vector<std::uint64_t> sums_;
};

void add_step(Tally& tally, const Counts& counts, const Step& step, const StepPlan& plan) {
  const std::uint64_t enabled = counts.enabled_threads(plan);
  const auto work = tensor_work(step.bits, *step.opcode).value_or(TensorWork{});
  Executions& total = tally.opcodes[{step.opcode->name, work.input}];
  total.warps += counts[plan.block];
  total.threads += counts.threads(plan.block);
  total.enabled_threads += enabled;
  total.tensor_operations += enabled / warp_size * work.operations;

  std::uint64_t escaped = step.may_escape ? enabled : 0;
  for (const Probe& probe : plan.before) {
    if (probe.kind == Probe::Kind::dispatch) escaped = counts[probe.counter];
    if (probe.kind != Probe::Kind::split && probe.kind != Probe::Kind::targets) continue;
    tally.split_branches += counts[probe.counter];
    tally.extra_targets += counts[probe.counter + (probe.kind == Probe::Kind::targets ? 1 : 0)];
  }
  if (escaped > 0) tally.escaped = true;
}

}  // namespace

Tally tally(const Plan& plan, std::span<const std::uint64_t> memory) {
  const Counts counts(plan.layout, memory);
  Tally tally{.entered_threads = counts.threads(plan.functions.front().front().block)};
  for (std::size_t function = 0; function < plan.functions.size(); ++function) {
    const std::vector<Step>& steps = plan.program.functions[function].steps;
    for (std::size_t at = 0; const StepPlan& step : plan.functions[function]) {
      if (counts[step.block] > 0) add_step(tally, counts, steps[at], step);
      ++at;
    }
  }
  return tally;
}

}  // namespace warpmeter::sass
