#include "collector/instrument/driver_calls.h"

#include <algorithm>
#include <array>
#include <span>

#include "base/text.h"

namespace warpmeter::instrument {
namespace {

// The first whose name begins the call's holds.
constexpr auto roles = std::to_array<std::pair<std::string_view, CallRole>>({
    {"cuLaunchKernelEx", CallRole::configured_launch},
    {"cuLaunchKernel", CallRole::launch},
    {"cuLaunchCooperativeKernelMultiDevice", CallRole::untracked_launch},
    {"cuLaunchCooperativeKernel", CallRole::cooperative_launch},
    {"cuLaunchHostFunc", CallRole::wait_for_host},
    {"cuLaunch", CallRole::untracked_launch},
    {"cuGraphLaunch", CallRole::graph_launch},
    {"cuStreamBeginCapture", CallRole::begin_capture},
    {"cuStreamEndCapture", CallRole::end_capture},
    {"cuGraphInstantiate", CallRole::instantiate},
    {"cuGraphExecUpdate", CallRole::update_graph},
    {"cuGraphExecDestroy", CallRole::destroy_graph},
    {"cuStreamDestroy", CallRole::destroy_stream},
    {"cuGraphNodeSetEnabled", CallRole::change_node},
    {"cuModuleLoad", CallRole::load_module},
    {"cuCtxSynchronize", CallRole::synchronize},
    {"cuStreamSynchronize", CallRole::synchronize},
    {"cuEventSynchronize", CallRole::synchronize},
    {"cuInit", CallRole::synchronize},
    {"cuProfiler", CallRole::synchronize},
    {"cuStreamAddCallback", CallRole::wait_for_host},
    {"cuStreamWaitValue", CallRole::wait_for_host},
    {"cuStreamBatchMemOp", CallRole::wait_for_host},
    {"cuWaitExternalSemaphoresAsync", CallRole::wait_for_semaphores},
    {"cuStreamWaitEvent", CallRole::wait_for_event},
    {"cuIpcOpenEventHandle", CallRole::open_shared_event},
    {"cuIpcGetEventHandle", CallRole::open_shared_event},
    {"cuIpcGetMemHandle", CallRole::share_memory},
    {"cuIpcOpenMemHandle", CallRole::share_memory},
    {"cuMemExportToShareableHandle", CallRole::share_memory},
    {"cuMemImportFromShareableHandle", CallRole::share_memory},
    {"cuMemPoolExportPointer", CallRole::share_memory},
    {"cuMemPoolImportPointer", CallRole::share_memory},
    {"cuImportExternalMemory", CallRole::share_memory},
    {"cuMulticast", CallRole::share_multicast},
    {"cuMemAlloc_v2", CallRole::allocate},
    {"cuMemAllocAsync", CallRole::allocate_anywhere},
    {"cuMemAllocFromPoolAsync", CallRole::allocate_anywhere},
    {"cuMemCreate", CallRole::allocate_anywhere},
    {"cuMemAllocPitch", CallRole::allocate_unknown},
    {"cuArrayCreate", CallRole::allocate_unknown},
    {"cuArray3DCreate", CallRole::allocate_unknown},
    {"cuMipmappedArrayCreate", CallRole::allocate_unknown},
    {"cuCtxCreate", CallRole::allocate_unknown},
    {"cuGreenCtxCreate", CallRole::allocate_unknown},
    {"cuCtxSetLimit", CallRole::allocate_unknown},
    {"cuGraphUpload", CallRole::allocate_unknown},
});

// cuLaunchCooperativeKernel's lack the last.
struct PlainParameters {
  CUfunction function;
  Dim3 grid;
  Dim3 block;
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

CallRole role_of(std::string_view call) {
  for (const auto& [prefix, role] : roles) {
    if (call.starts_with(prefix)) return role;
  }
  return call.starts_with("cuGraphExec") && contains(call, "Set") ? CallRole::change_node
                                                                  : CallRole::none;
}

LaunchCall read_launch(CallRole role, void* parameters) {
  if (role != CallRole::configured_launch) {
    auto& call = *static_cast<PlainParameters*>(parameters);
    return {{call.function, call.grid, call.block, call.shared_bytes,
             role == CallRole::cooperative_launch},
            call.stream,
            &call.function,
            call.arguments,
            role == CallRole::launch ? call.extra : nullptr};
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

}  // namespace warpmeter::instrument
