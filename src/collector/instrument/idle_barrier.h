// Waits until a GPU is idle, provided that none of its work can be waiting for the program.
//
// Loading a module, freeing memory, replaying a launch and acquiring the hardware counters all need
// an idle GPU, and their driver calls wait for it with no timeout. So warpmeter makes those calls
// only after `await` has returned, and only while the gate stays locked.
#pragma once

#include <future>
#include <set>

#include "collector/instrument/call_gate.h"
#include "collector/instrument/waiter_thread.h"
#include "collector/instrument/waiting_work.h"

namespace warpmeter::instrument {

// The caller must hold the gate's lock, and must not hold an admission.
class IdleBarrier {
 public:
  // `stream_captures` is the number of stream captures in progress in the process.
  IdleBarrier(const nvidia::LaunchDriver& driver, const CallGate& gate, WaitingWork& waiting_work,
              const std::atomic<int>& stream_captures)
      : driver_(driver),
        gate_(gate),
        waiting_work_(waiting_work),
        stream_captures_(stream_captures) {}

  void add_context(CUcontext context) { contexts_.insert(context); }
  void context_ended(CUcontext context) { contexts_.erase(context); }
  [[nodiscard]] CUcontext any_context() const {
    return contexts_.empty() ? nullptr : *contexts_.begin();
  }

  // Throws GpuBusy if waiting might deadlock, and after a minute if the GPU is still busy.
  void await();
  // Use it for work that was queued in one stream after `await`, and cannot wait for anything.
  void await_own_work(CUstream stream) const;

 private:
  void synchronize_contexts();

  const nvidia::LaunchDriver& driver_;
  const CallGate& gate_;
  WaitingWork& waiting_work_;
  const std::atomic<int>& stream_captures_;
  std::set<CUcontext> contexts_;
  WaiterThread waiter_;
  std::future<void> abandoned_wait_;  // a wait that timed out and may still be running
};

}  // namespace warpmeter::instrument
