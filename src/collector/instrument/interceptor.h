// Follows the program's driver calls: lets each through its GPU's gate, notes work that may wait,
// makes room for allocations, and hands launches to those who count and measure them.
#pragma once

#include <cupti_callbacks.h>

#include "collector/instrument/graph_launch.h"
#include "collector/instrument/launch_passes.h"

namespace warpmeter::instrument {

// Never destroy one: CUPTI calls it until the process is gone.
class Interceptor {
 public:
  explicit Interceptor(CollectorServices host) : shared_(std::move(host)) {}

  // CUPTI's callbacks: for each call with a role, and each that may queue work or be ours.
  void on_call(CallRole role, CUpti_CallbackId id, const CUpti_CallbackData& call);
  void on_resource(CUpti_CallbackId id, const CUpti_ResourceData& resource);

  // Passes on the counts that have arrived.
  void collect() { shared_.readings.collect(); }
  // Passes on all that is left, as the process exits.
  void finish();

 private:
  struct ActiveCall;
  // The program's call that this thread is in. It is a plain pointer because calls are still made
  // after a thread's destructors have run.
  static thread_local ActiveCall* active_call;

  void on_own_call(CallRole role, CUpti_CallbackId id, const CUpti_CallbackData& call);
  void enter(const CUpti_CallbackData& call, ActiveCall& active);
  void enter_allocation(const CUpti_CallbackData& call, ActiveCall& active);
  void enter_launch(GpuState& gpu, const CUpti_CallbackData& call, ActiveCall& active);
  void enter_graph_launch(GpuState& gpu, const CUpti_CallbackData& call, ActiveCall& active);
  void note_waiting_work(const CUpti_CallbackData& call, CUstream stream, ActiveCall& active);
  void leave(const CUpti_CallbackData& call, ActiveCall& active);
  void follow_graphs_and_modules(CallRole role, const CUpti_CallbackData& call);

  // Of the current context. Null if there is none.
  GpuState* gpu_of(CUcontext context);
  std::vector<GpuState*> all_gpus();
  Graphs& graphs();
  [[nodiscard]] bool is_captured(const StreamKey& queue) const;

  ProcessState shared_;
  std::mutex mutex_;  // guards the three below; nothing that waits is called under it
  std::map<CUdevice, GpuState> gpus_;
  std::map<CUcontext, GpuState*> contexts_;
  std::optional<Graphs> graphs_;  // until the program uses one
};

}  // namespace warpmeter::instrument
