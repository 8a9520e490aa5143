// The driver calls that counting watches, and their parameters as CUPTI passes them. They are known
// by name, since the headers that this is built with may be older than the driver.
#pragma once

#include "collector/instrument/launch.h"

namespace warpmeter::instrument {

enum class CallRole : std::uint8_t {
  none,
  launch,
  cooperative_launch,
  configured_launch,
  graph_launch,
  begin_capture,
  end_capture,
  instantiate,
  update_graph,
  change_node,
  destroy_graph,
  destroy_stream,
  load_module,
  synchronize,    // queues no work and takes no memory, so it need not be held back
  wait_for_host,  // queues work that waits for the host, or for something outside the process
  wait_for_semaphores,
  wait_for_event,
  untracked_launch,  // of a kind that is too old to be watched
  open_shared_event,
  share_memory,       // with another process
  share_multicast,    // one address then stands for memory on several GPUs
  allocate,           // GPU memory; the size is the second parameter
  allocate_anywhere,  // the same, on a GPU that need not be the current one
  allocate_unknown,   // an amount that the parameters do not simply give, on any GPU
};

// A call with none may still queue work or take memory.
CallRole role_of(std::string_view call);

inline bool launches_one_kernel(CallRole role) {
  return role == CallRole::launch || role == CallRole::cooperative_launch ||
         role == CallRole::configured_launch;
}

// Whether a null stream in this call is the thread's own.
inline bool is_per_thread(std::string_view call) { return call.ends_with("_ptsz"); }

struct LaunchCall {
  Launch launch;
  CUstream stream = nullptr;
  CUfunction* function = nullptr;  // where the driver will take it from
  void** arguments = nullptr;
  void** extra = nullptr;                  // the other way of passing them
  const CUlaunchConfig* config = nullptr;  // of a configured launch
};

// For the roles that launch one kernel.
LaunchCall read_launch(CallRole role, void* parameters);

// Makes the same call, with the program's own function.
CUresult launch_again(const nvidia::LaunchDriver& driver, const LaunchCall& call, CUstream stream);

// The first parameters of calls with other roles.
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
