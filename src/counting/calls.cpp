#include "counting/calls.h"

#include <algorithm>
#include <array>
#include <span>

#include "base/text.h"

namespace warpmeter::counting {
namespace {

// The first whose name begins the call's holds.
constexpr auto roles = std::to_array<std::pair<std::string_view, Role>>({
    {"cuLaunchKernelEx", Role::configured_launch},
    {"cuLaunchKernel", Role::launch},
    {"cuLaunchCooperativeKernelMultiDevice", Role::untracked_launch},
    {"cuLaunchCooperativeKernel", Role::cooperative_launch},
    {"cuLaunchHostFunc", Role::wait_for_host},
    {"cuLaunch", Role::untracked_launch},
    {"cuGraphLaunch", Role::graph_launch},
    {"cuStreamBeginCapture", Role::begin_capture},
    {"cuStreamEndCapture", Role::end_capture},
    {"cuGraphInstantiate", Role::instantiate},
    {"cuGraphExecUpdate", Role::update_graph},
    {"cuGraphExecDestroy", Role::destroy_graph},
    {"cuStreamDestroy", Role::destroy_stream},
    {"cuGraphNodeSetEnabled", Role::change_node},
    {"cuModuleLoad", Role::load_module},
    {"cuCtxSynchronize", Role::synchronize},
    {"cuStreamSynchronize", Role::synchronize},
    {"cuEventSynchronize", Role::synchronize},
    {"cuInit", Role::synchronize},
    {"cuProfiler", Role::synchronize},
    {"cuStreamAddCallback", Role::wait_for_host},
    {"cuStreamWaitValue", Role::wait_for_host},
    {"cuStreamBatchMemOp", Role::wait_for_host},
    {"cuWaitExternalSemaphoresAsync", Role::wait_for_semaphores},
    {"cuStreamWaitEvent", Role::wait_for_event},
    {"cuIpcOpenEventHandle", Role::open_shared_event},
    {"cuIpcGetEventHandle", Role::open_shared_event},
    {"cuIpcGetMemHandle", Role::share_memory},
    {"cuIpcOpenMemHandle", Role::share_memory},
    {"cuMemExportToShareableHandle", Role::share_memory},
    {"cuMemImportFromShareableHandle", Role::share_memory},
    {"cuMemPoolExportPointer", Role::share_memory},
    {"cuMemPoolImportPointer", Role::share_memory},
    {"cuImportExternalMemory", Role::share_memory},
    {"cuMulticast", Role::share_multicast},
    {"cuMemAlloc_v2", Role::allocate},
    {"cuMemAllocAsync", Role::allocate_anywhere},
    {"cuMemAllocFromPoolAsync", Role::allocate_anywhere},
    {"cuMemCreate", Role::allocate_anywhere},
    {"cuMemAllocPitch", Role::allocate_unknown},
    {"cuArrayCreate", Role::allocate_unknown},
    {"cuArray3DCreate", Role::allocate_unknown},
    {"cuMipmappedArrayCreate", Role::allocate_unknown},
    {"cuCtxCreate", Role::allocate_unknown},
    {"cuGreenCtxCreate", Role::allocate_unknown},
    {"cuCtxSetLimit", Role::allocate_unknown},
    {"cuGraphUpload", Role::allocate_unknown},
});

// cuLaunchCooperativeKernel's lack the last.
struct PlainParameters {
  CUfunction function;
  Extent grid;
  Extent block;
  unsigned shared_bytes;
  CUstream stream;
  void** arguments;
  void** extra;
};

struct ConfiguredParameters {
  const CUlaunchConfig* config;
  CUfunction function;
  void** arguments;
  void** extra;
};

bool makes_gang(const CUlaunchAttribute& attribute) {
  return (attribute.id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE && attribute.value.cooperative != 0) ||
         attribute.id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION;
}

}  // namespace

Role role_of(std::string_view call) {
  for (const auto& [prefix, role] : roles) {
    if (call.starts_with(prefix)) return role;
  }
  return call.starts_with("cuGraphExec") && contains(call, "Set") ? Role::change_node : Role::none;
}

LaunchCall read_launch(Role role, void* parameters) {
  if (role != Role::configured_launch) {
    auto& call = *static_cast<PlainParameters*>(parameters);
    return {
        {call.function, call.grid, call.block, call.shared_bytes, role == Role::cooperative_launch},
        call.stream,
        &call.function,
        call.arguments,
        role == Role::launch ? call.extra : nullptr};
  }
  auto& call = *static_cast<ConfiguredParameters*>(parameters);
  if (call.config == nullptr) return {};
  const CUlaunchConfig& config = *call.config;
  const std::span attributes(config.attrs, config.attrs != nullptr ? config.numAttrs : 0);
  return {{call.function,
           {config.gridDimX, config.gridDimY, config.gridDimZ},
           {config.blockDimX, config.blockDimY, config.blockDimZ},
           config.sharedMemBytes,
           std::ranges::any_of(attributes, makes_gang)},
          config.hStream,
          &call.function,
          call.arguments,
          call.extra,
          &config};
}

CUresult launch_again(const nvidia::LaunchDriver& driver, const LaunchCall& call, CUstream stream) {
  auto [function, grid, block, shared_bytes, cooperative] = call.launch;
  if (call.config != nullptr) {
    CUlaunchConfig config = *call.config;
    config.hStream = stream;
    return driver.launch_configured(&config, function, call.arguments, call.extra);
  }
  if (cooperative) {
    return driver.launch_cooperative(function, grid.x, grid.y, grid.z, block.x, block.y, block.z,
                                     shared_bytes, stream, call.arguments);
  }
  return driver.launch(function, grid.x, grid.y, grid.z, block.x, block.y, block.z, shared_bytes,
                       stream, call.arguments, call.extra);
}

}  // namespace warpmeter::counting
