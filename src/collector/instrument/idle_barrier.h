// Waits until a GPU has no work left, provided that none of that work can be waiting for the
// program.
//
// Loading a module, freeing memory, running a launch again and taking the hardware counters all
// need an idle GPU, and the calls that do them wait for it without limit. So none is made until
// this has returned, and then only for as long as the gate stays locked.
#pragma once

#include <future>
#include <set>

#include "collector/instrument/call_gate.h"
#include "collector/instrument/waiting_work.h"

namespace warpmeter::instrument {

// Use it under the gate's lock, while none of this thread's calls is admitted.
class IdleBarrier {
 public:
  // `captures` counts the streams of the process that are being captured into graphs.
  IdleBarrier(const nvidia::LaunchDriver& driver, const CallGate& gate, WaitingWork& waiting,
              const std::atomic<int>& captures)
      : driver_(driver), gate_(gate), waiting_(waiting), captures_(captures) {}

  void add_context(CUcontext context) { contexts_.insert(context); }
  void context_ended(CUcontext context) { contexts_.erase(context); }
  [[nodiscard]] CUcontext any_context() const {
    return contexts_.empty() ? nullptr : *contexts_.begin();
  }

  // Throws Busy, without having waited, if waiting is not known to be safe.
  void await();
  // The same, for work that was queued since `await` returned and that cannot wait for anything.
  void await_own_work();

 private:
  const nvidia::LaunchDriver& driver_;
  const CallGate& gate_;
  WaitingWork& waiting_;
  const std::atomic<int>& captures_;
  std::set<CUcontext> contexts_;
  std::future<void> given_up_;  // a wait that outlasted the limit
};

}  // namespace warpmeter::instrument
