// The program's graphs. An instantiated graph cannot be looked into, and its source is often
// destroyed at once, so a copy of each is kept up to date. To count, a copy of that is launched.
#pragma once

#include <map>

#include "counting/twins.h"
#include "nvidia/graph_driver.h"

namespace warpmeter::counting {

struct GraphDeleter {
  const nvidia::GraphDriver* driver = nullptr;
  void operator()(CUgraph graph) const { driver->destroy_graph(graph); }
  void operator()(CUgraphExec instance) const { driver->destroy_instance(instance); }
};
using OwnGraph = std::unique_ptr<CUgraph_st, GraphDeleter>;
using OwnInstance = std::unique_ptr<CUgraphExec_st, GraphDeleter>;

struct KernelInGraph {
  CUgraph graph = nullptr;  // perhaps a child
  CUgraphNode node = nullptr;
  Launch launch;
};

struct Graph {
  OwnGraph copy;
  std::string problem;  // why `copy` cannot stand in
  std::vector<KernelInGraph> kernels;
  bool settled = false;        // none of its kernels will be counted again
  std::optional<Queue> queue;  // of its last launch
  bool last_was_copy = false;
};

class Graphs {
 public:
  // After it is instantiated or updated from `source`.
  void define(CUgraphExec instance, CUgraph source);
  // After a call such as cuGraphExecKernelNodeSetParams.
  void change(CUgraphExec instance, std::string_view call, CUgraphNode node, void* parameters);
  void forget(CUgraphExec instance) { graphs_.erase(instance); }

  // Null if it is not known.
  Graph* find(CUgraphExec instance);

  // An instance in which each kernel with a twin, by its place in `graph.kernels`, is replaced.
  [[nodiscard]] OwnInstance with_twins(const Graph& graph,
                                       const std::map<std::size_t, const Twin*>& twins) const;

 private:
  [[nodiscard]] OwnGraph clone(CUgraph source) const;
  void list_kernels(CUgraph graph, std::vector<KernelInGraph>& kernels) const;
  [[nodiscard]] Launch launch_of(CUgraphNode node) const;
  void substitute(const KernelInGraph& place, const Twin& twin) const;

  const nvidia::GraphDriver driver_;
  std::map<CUgraphExec, Graph> graphs_;
};

}  // namespace warpmeter::counting
