#include "collector/instrument/driver_calls.h"

#include <algorithm>
#include <span>

namespace warpmeter::instrument {
namespace {

// cuLaunchCooperativeKernel has the same parameters, without `extra`.
struct LaunchKernelParameters {
  CUfunction function;
  Dim3 grid;
  Dim3 block;
  unsigned shared_bytes;
  CUstream stream;
  void** arguments;
  void** extra;
};

struct LaunchKernelExParameters {
  const CUlaunchConfig* config;
  CUfunction function;
  void** arguments;
  void** extra;
};

bool is_co_scheduling_attribute(const CUlaunchAttribute& attribute) {
  return (attribute.id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE && attribute.value.cooperative != 0) ||
         attribute.id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION;
}

}  // namespace

LaunchCall read_launch(CallRole role, void* parameters) {
  if (role != CallRole::configured_launch) {
    auto& call = *static_cast<LaunchKernelParameters*>(parameters);
    return {{call.function, call.grid, call.block, call.shared_bytes,
             role == CallRole::cooperative_launch},
            call.stream,
            &call.function,
            call.arguments,
            role == CallRole::launch ? call.extra : nullptr};
  }
  auto& call = *static_cast<LaunchKernelExParameters*>(parameters);
  if (call.config == nullptr) return {};
  const CUlaunchConfig& config = *call.config;
  const std::span attributes(config.attrs, config.attrs != nullptr ? config.numAttrs : 0);
  return {{call.function,
           {config.gridDimX, config.gridDimY, config.gridDimZ},
           {config.blockDimX, config.blockDimY, config.blockDimZ},
           config.sharedMemBytes,
           std::ranges::any_of(attributes, is_co_scheduling_attribute)},
          config.hStream,
          &call.function,
          call.arguments,
          call.extra,
          &config};
}

CUresult relaunch(const nvidia::LaunchDriver& driver, const LaunchCall& call, CUstream stream) {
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
