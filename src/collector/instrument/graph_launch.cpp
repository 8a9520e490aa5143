#include "collector/instrument/graph_launch.h"

#include "collector/instrument/launch_passes.h"

namespace warpmeter::instrument {

// Instantiating the graph has loaded its kernels, so identifying them does not wait.
std::shared_ptr<Kernel> GraphLaunch::kernel_at(std::size_t index) {
  CUfunction handle = graph_.kernels[index].launch.function;
  if (auto kernel = gpu_.kernels.known(queue_.context, handle)) return kernel;
  return gpu_.kernels.add(queue_.context, handle, gpu_.kernels.identify(handle, nullptr));
}

bool GraphLaunch::may_wait() {
  if (!graph_.problem.empty() || graph_.has_waiting_nodes) return true;
  if (!graph_.may_wait) {
    graph_.may_wait = false;
    for (std::size_t index = 0; index < graph_.kernels.size(); ++index)
      *graph_.may_wait |= !kernel_at(index)->why_it_may_wait.empty();
  }
  return *graph_.may_wait;
}

void GraphLaunch::choose_kernels(std::uint32_t correlation) {
  if (graph_.settled) return;
  ProcessState& shared = gpu_.shared;
  const RelaxedCapture relaxed(shared.driver);
  graph_.settled = shared.selection.is_settled();
  std::map<std::size_t, const InstrumentedKernel*> twins;
  for (std::size_t index = 0; index < graph_.kernels.size(); ++index) {
    auto outcome =
        choose(shared, kernel_at(index), graph_.kernels[index].launch, queue_.context, correlation);
    if (!outcome) continue;
    if (shared.settings.timed) outcome->rerun_problem = "it is in a graph";
    if (gpu_.meter.is_wanted()) outcome->measured = {"it is in a graph"};
    outcome->counted = shared.settings.probes || shared.settings.fall_back;
    try {
      if (!outcome->counted) throw Error("that was not asked for");
      if (!graph_.problem.empty()) throw Error("{}", graph_.problem);
      shared.waiting.require_none_outside(queue_);
      auto twin = gpu_.twins.claim(outcome->kernel, outcome->launch, queue_);
      twins[index] = twin.get();
      chosen_.emplace_back(std::move(*outcome), std::move(twin));
    } catch (const std::exception& error) {
      outcome->problem = error.what();
      const bool was_busy = dynamic_cast<const GpuBusy*>(&error) != nullptr;
      if (pass_on_refused(shared, queue_.context, std::move(*outcome), was_busy))
        graph_.settled = false;
    }
  }
  try {
    if (!twins.empty()) copy_ = graphs_.with_twins(graph_, twins);
  } catch (const std::exception& error) {
    abandon_twins(error.what());
  }
}

void GraphLaunch::abandon_twins(const std::string& problem) {
  ProcessState& shared = gpu_.shared;
  copy_.reset();
  const std::size_t begun = readings_.size();
  for (CounterReadback::Reading& reading : std::exchange(readings_, {}))
    shared.readings.end(std::move(reading), problem);
  for (auto& [outcome, twin] : std::span(chosen_).subspan(begun)) {
    twin->claimed = false;
    outcome.problem = problem;
    shared.sink.write(outcome);
  }
  chosen_.clear();
}

CUgraphExec GraphLaunch::start() {
  ProcessState& shared = gpu_.shared;
  const RelaxedCapture relaxed(shared.driver);
  try {
    graphs_.order_after_last(graph_, queue_, copy_ != nullptr);
    for (const auto& [outcome, twin] : chosen_)
      readings_.push_back(shared.readings.begin(outcome, twin));
  } catch (const std::exception& error) {
    abandon_twins(error.what());
  }
  for (const CounterReadback::Reading& reading : readings_) note_twin(shared, reading);
  return copy_.get();
}

void GraphLaunch::finish(CUresult result) {
  ProcessState& shared = gpu_.shared;
  const std::string failure = failure_of(shared.driver, result);
  for (CounterReadback::Reading& reading : readings_)
    shared.readings.end(std::move(reading), failure);
  if (result == CUDA_SUCCESS) graphs_.note_launch(graph_, queue_, copy_ != nullptr);
}

}  // namespace warpmeter::instrument
