// One launch of a graph, from its call's entry to its exit. If any of its kernels is chosen, a copy
// with their twins is launched in its place, once.
#pragma once

#include "collector/instrument/graphs.h"
#include "collector/instrument/state.h"

namespace warpmeter::instrument {

class GraphLaunch {
 public:
  GraphLaunch(GpuState& gpu, Graphs& graphs, Graph& graph, const StreamKey& queue)
      : gpu_(gpu), graphs_(graphs), graph_(graph), queue_(queue) {}

  // These two are called under the gate's lock.
  [[nodiscard]] bool may_wait();
  void choose_kernels(std::uint32_t correlation);

  // Queues what must come before the launch. Returns the instance to launch instead, or null.
  CUgraphExec start();
  void finish(CUresult result);

 private:
  std::shared_ptr<Kernel> kernel_at(std::size_t index);
  void abandon_twins(const std::string& problem);

  GpuState& gpu_;
  Graphs& graphs_;
  Graph& graph_;
  const StreamKey queue_;
  std::vector<std::pair<LaunchResult, std::shared_ptr<InstrumentedKernel>>> chosen_;
  OwnInstance copy_;
  std::vector<CounterReadback::Reading> readings_;
};

}  // namespace warpmeter::instrument
