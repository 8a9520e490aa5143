// The parameters of the driver calls that the collector intercepts, laid out as CUPTI passes them
// to a callback. model/cuda_call_table.h gives each call its role.
#pragma once

#include "collector/instrument/launch.h"
#include "model/cuda_calls.h"

namespace warpmeter::instrument {

inline bool launches_one_kernel(CallRole role) {
  return role == CallRole::launch || role == CallRole::cooperative_launch ||
         role == CallRole::configured_launch;
}

// Whether a null stream in this call means the per-thread default stream.
inline bool is_per_thread(std::string_view call) { return call.ends_with("_ptsz"); }

struct LaunchCall {
  Launch launch;
  CUstream stream = nullptr;
  CUfunction* function = nullptr;  // writing through this changes which kernel the driver launches
  void** arguments = nullptr;
  void** extra = nullptr;                  // the alternative to `arguments`: one packed buffer
  const CUlaunchConfig* config = nullptr;  // set only for cuLaunchKernelEx
};

// Requires launches_one_kernel(role).
LaunchCall read_launch(CallRole role, void* parameters);

// Repeats the launch on `stream`, with the program's original kernel.
CUresult relaunch(const nvidia::LaunchDriver& driver, const LaunchCall& call, CUstream stream);

// The leading parameters of the calls that have other roles.
struct GraphLaunchCall {
  CUgraphExec instance;
  CUstream stream;
};
struct InstantiateCall {
  CUgraphExec* instance;
  CUgraph source;
};
struct UpdateCall {
  CUgraphExec instance;
  CUgraph source;
};
struct ChangeCall {
  CUgraphExec instance;
  CUgraphNode node;
  void* parameters;
};
struct SemaphoreCall {
  const void* semaphores;
  const void* parameters;
  unsigned count;
  CUstream stream;
};
struct AllocateCall {
  void* result;
  std::size_t bytes;
};
struct LoadCall {
  CUmodule* module;
};

}  // namespace warpmeter::instrument
