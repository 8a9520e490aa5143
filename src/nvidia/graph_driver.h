// The part of libcuda that reads, copies and changes graphs.
#pragma once

#include "nvidia/launch_driver.h"

namespace warpmeter::nvidia {

// CUDA_KERNEL_NODE_PARAMS as of CUDA 12. That of 11.8 ends before `kernel`.
struct KernelNode {
  CUfunction function = nullptr;
  unsigned grid_x = 0;
  unsigned grid_y = 0;
  unsigned grid_z = 0;
  unsigned block_x = 0;
  unsigned block_y = 0;
  unsigned block_z = 0;
  unsigned shared_bytes = 0;
  void** arguments = nullptr;
  void** extra = nullptr;
  CUfunction kernel = nullptr;
  CUcontext context = nullptr;
};

struct GraphDriver : LaunchDriver {
  WARPMETER_BIND(clone_graph, cuGraphClone);
  WARPMETER_BIND(destroy_graph, cuGraphDestroy);
  WARPMETER_BIND(instantiate, cuGraphInstantiateWithFlags);
  WARPMETER_BIND(destroy_instance, cuGraphExecDestroy);
  WARPMETER_BIND(graph_nodes, cuGraphGetNodes);
  WARPMETER_BIND(node_type, cuGraphNodeGetType);
  WARPMETER_BIND(node_in_clone, cuGraphNodeFindInClone);
  WARPMETER_BIND(child_graph, cuGraphChildGraphNodeGetGraph);
  WARPMETER_BIND(node_attribute, cuGraphKernelNodeGetAttribute);
  WARPMETER_BIND(add_copy_node, cuGraphAddMemcpyNode);

  // These differ between the headers that this may be built with, so they are spelled out.
  using ListNodes = CUresult(CUgraphNode, CUgraphNode*, std::size_t*);
  using AddEdges = CUresult(CUgraph, const CUgraphNode*, const CUgraphNode*, std::size_t);
  using UseKernelNode = CUresult(CUgraphNode, KernelNode*);
  ListNodes* node_dependencies = library.require<ListNodes>("cuGraphNodeGetDependencies");
  AddEdges* add_edges = library.require<AddEdges>("cuGraphAddDependencies");
  UseKernelNode* get_kernel_node = newest<UseKernelNode>("cuGraphKernelNodeGetParams");
  UseKernelNode* set_kernel_node = newest<UseKernelNode>("cuGraphKernelNodeSetParams");

 private:
  template <class Function>
  [[nodiscard]] Function* newest(const std::string& name) const {
    auto* second = library.find<Function>((name + "_v2").c_str());
    return second != nullptr ? second : library.require<Function>(name.c_str());
  }
};

}  // namespace warpmeter::nvidia
