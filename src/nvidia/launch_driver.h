// The part of libcuda that loads modules and launches work.
#pragma once

#include "base/error.h"
#include "nvidia/driver.h"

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

// Constructing it throws if the driver lacks any that CUDA 11.8 has.
struct LaunchDriver : Driver {
  WARPMETER_BIND(device_count, cuDeviceGetCount);
  WARPMETER_BIND(device_attribute, cuDeviceGetAttribute);
  WARPMETER_BIND(retain_context, cuDevicePrimaryCtxRetain);
  WARPMETER_BIND(set_context, cuCtxSetCurrent);
  WARPMETER_BIND(context_device, cuCtxGetDevice);
  WARPMETER_BIND(synchronise, cuCtxSynchronize);
  WARPMETER_BIND(exchange_capture_mode, cuThreadExchangeStreamCaptureMode);
  WARPMETER_BIND(is_capturing, cuStreamIsCapturing);

  WARPMETER_BIND(load_module, cuModuleLoadData);
  WARPMETER_BIND(unload_module, cuModuleUnload);
  WARPMETER_BIND(module_function, cuModuleGetFunction);
  WARPMETER_BIND(module_variable, cuModuleGetGlobal);
  WARPMETER_BIND(function_module, cuFuncGetModule);
  WARPMETER_BIND(function_attribute, cuFuncGetAttribute);
  WARPMETER_BIND(set_function_attribute, cuFuncSetAttribute);
  WARPMETER_BIND(blocks_per_sm, cuOccupancyMaxActiveBlocksPerMultiprocessor);
  WARPMETER_BIND(launch, cuLaunchKernel);

  WARPMETER_BIND(allocate, cuMemAlloc);
  WARPMETER_BIND(free, cuMemFree);
  WARPMETER_BIND(pin, cuMemHostRegister);
  WARPMETER_BIND(set_async, cuMemsetD8Async);
  WARPMETER_BIND(copy_async, cuMemcpyDtoDAsync);
  WARPMETER_BIND(download_async, cuMemcpyDtoHAsync);
  WARPMETER_BIND(download, cuMemcpyDtoH);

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

  // Null before CUDA 12.0, 12.3 and 12.4.
  using KernelFunction = CUresult(CUfunction*, CUfunction);
  using FunctionName = CUresult(const char**, CUfunction);
  using FunctionCount = CUresult(unsigned*, CUmodule);
  KernelFunction* kernel_function = library.find<KernelFunction>("cuKernelGetFunction");
  FunctionName* function_name = library.find<FunctionName>("cuFuncGetName");
  FunctionCount* function_count = library.find<FunctionCount>("cuModuleGetFunctionCount");

  // Throws Error unless `result` is success. `action` completes "the driver would not ...".
  void check(CUresult result, std::string_view action) const {
    if (result != CUDA_SUCCESS)
      throw Error("the driver would not {}: {}", action, describe(result));
  }

  [[nodiscard]] int attribute(CUdevice device, CUdevice_attribute which) const {
    int value = 0;
    check(device_attribute(&value, which, device), "describe the GPU");
    return value;
  }

  // 86 for sm_86.
  [[nodiscard]] int sm_of(CUdevice device) const {
    return 10 * attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
           attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
  }

 private:
  template <class Function>
  [[nodiscard]] Function* newest(const std::string& name) const {
    auto* second = library.find<Function>((name + "_v2").c_str());
    return second != nullptr ? second : library.require<Function>(name.c_str());
  }
};

}  // namespace warpmeter::nvidia
