// The program's graphs. An instantiated graph cannot be looked into, and its source is often
// destroyed at once, so a copy of each is kept up to date. To count, a copy of that is launched.
#pragma once

#include <map>

#include "collector/instrument/instrumented_kernels.h"
#include "nvidia/graph_driver.h"

namespace warpmeter::instrument {

struct GraphDeleter {
  const nvidia::GraphDriver* driver = nullptr;
  void operator()(CUgraph graph) const { driver->destroy_graph(graph); }
  void operator()(CUgraphExec instance) const { driver->destroy_instance(instance); }
  void operator()(CUevent event) const { driver->destroy_event(event); }
};
using OwnGraph = std::unique_ptr<CUgraph_st, GraphDeleter>;
using OwnInstance = std::unique_ptr<CUgraphExec_st, GraphDeleter>;

using OwnEvent = std::unique_ptr<CUevent_st, GraphDeleter>;

struct KernelInGraph {
  CUgraph graph = nullptr;  // perhaps a child
  CUgraphNode node = nullptr;
  Launch launch;
};

struct Graph {
  OwnGraph copy;
  std::string problem;  // why `copy` cannot stand in
  std::vector<KernelInGraph> kernels;
  bool has_waiting_nodes = false;  // other than kernels, such as host functions
  std::optional<bool> may_wait;    // as a whole; worked out when it is launched
  bool settled = false;            // none of its kernels will be counted again

  struct LastLaunch {
    StreamKey queue;
    OwnEvent end;
    bool was_copy = false;
  };
  std::optional<LastLaunch> last;
};

// The driver forbids using one graph on two threads at once, so only the table has a lock.
class Graphs {
 public:
  // After it is instantiated or updated from `source`.
  void define(CUgraphExec instance, CUgraph source);
  // After a call such as cuGraphExecKernelNodeSetParams.
  void change(CUgraphExec instance, std::string_view call, CUgraphNode node, void* parameters);
  void forget(CUgraphExec instance);

  void context_ending(CUcontext context);

  // Null if it is not known.
  Graph* find(CUgraphExec instance);

  // An instance in which each kernel with a twin, by its place in `graph.kernels`, is replaced.
  [[nodiscard]] OwnInstance with_twins(
      const Graph& graph, const std::map<std::size_t, const InstrumentedKernel*>& twins) const;

  // Launches of one graph run in order whatever their streams, but a copy is another graph. These
  // two keep that order on the GPU, before and after each launch.
  void order_after_last(const Graph& graph, const StreamKey& queue, bool is_copy) const;
  void note_launch(Graph& graph, const StreamKey& queue, bool is_copy) const;

 private:
  [[nodiscard]] OwnGraph clone(CUgraph source) const;
  // Returns whether it has nodes of other kinds that may wait.
  bool list_kernels(CUgraph graph, std::vector<KernelInGraph>& kernels) const;
  [[nodiscard]] Launch launch_of(CUgraphNode node) const;
  void substitute(const KernelInGraph& place, const InstrumentedKernel& twin) const;

  const nvidia::GraphDriver driver_;
  std::mutex mutex_;
  std::map<CUgraphExec, Graph> graphs_;
};

}  // namespace warpmeter::instrument
