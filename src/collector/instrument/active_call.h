// One of the program's driver calls, from its entry callback to its exit callback, and everything
// that is held for it in between.
#pragma once

#include <variant>

#include "collector/instrument/graph_launch.h"
#include "collector/instrument/launch_passes.h"
#include "collector/instrument/pending_allocation.h"

namespace warpmeter::instrument {

class ActiveCall {
 public:
  // The work that the exit callback completes. Most calls have none.
  using Work = std::variant<std::monostate, PendingAllocation, LaunchPasses, GraphLaunch>;

  ActiveCall(CallRole call_role, ProcessState& process, std::uint32_t correlation_id)
      : role(call_role), correlation(correlation_id), process_(process) {}
  ActiveCall(const ActiveCall&) = delete;
  ActiveCall& operator=(const ActiveCall&) = delete;
  // NOLINTNEXTLINE(bugprone-exception-escape): emplacing a monostate cannot throw
  ~ActiveCall() {
    // The work's destructor may call the driver, so it must run while all else is still held.
    work.emplace<std::monostate>();
    for (const void* handle : handles_) process_.handles_in_use.remove(handle);
    if (holds_correlation_) process_.own_activity.release(correlation);
  }

  // Each of these lasts until the call returns.
  void hold_admission(CallGate::Admission admission) {
    std::get<SharedAccess>(access_).push_back(std::move(admission));
  }
  void hold_lock(std::unique_lock<CallGate> lock) { access_ = std::move(lock); }
  void hold_handle(const void* handle) {
    process_.handles_in_use.add(handles_.emplace_back(handle));
  }
  void hold_correlation() {
    if (!std::exchange(holds_correlation_, true)) process_.own_activity.hold(correlation);
  }

  const CallRole role;
  const std::uint32_t correlation;
  int nested_calls = 0;  // calls that the driver has entered from inside this one
  Work work;
  std::optional<StreamKey> waiting_stream;  // set if the call queues work that may wait

 private:
  // See GpuAccess. An allocation may be admitted to several GPUs.
  using SharedAccess = std::vector<CallGate::Admission>;
  using ExclusiveAccess = std::unique_lock<CallGate>;

  ProcessState& process_;
  std::variant<SharedAccess, ExclusiveAccess> access_;
  std::vector<const void*> handles_;
  bool holds_correlation_ = false;
};

}  // namespace warpmeter::instrument
