// CUPTI's callbacks. A process has one subscription, so it is taken only by a run that needs it.
#pragma once

#include <vector>

#include "collector/call_table.h"
#include "collector/window.h"
#include "counting/counter.h"

namespace warpmeter::collector {

// Throws Error if asking this CUPTI for callbacks on launches could crash the program.
void require_launch_callbacks(const nvidia::Cupti& cupti);

// Never destroy one: CUPTI calls it until the process is gone.
class Subscription {
 public:
  // cudaProfilerStart and cudaProfilerStop move `window`, and `counter` is told what it needs.
  // Either may be null. Throws CuptiError if the subscription is taken.
  Subscription(const nvidia::Cupti& cupti, const CallTable& calls, Window* window,
               counting::Counter* counter);

  // For the child of a fork.
  static void detach_after_fork();

 private:
  static void CUPTIAPI on_callback(void* self, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                                   const void* data);
  void on_call(CUpti_CallbackId id, const CUpti_CallbackData& call) const;

  Window* window_;
  counting::Counter* counter_;
  std::vector<counting::Role> roles_;  // by callback id
};

}  // namespace warpmeter::collector
