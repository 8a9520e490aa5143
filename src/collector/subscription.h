// CUPTI's callbacks. A process has one subscription, so it is taken only by a run that needs it,
// and is then shared with a profiler inside the program.
#pragma once

#include <vector>

#include "collector/call_table.h"
#include "collector/instrument/interceptor.h"
#include "collector/window.h"

namespace warpmeter::collector {

// Throws Error if asking this CUPTI for callbacks on launches could crash the program.
void require_launch_callbacks(const nvidia::Cupti& cupti);

// Never destroy one: CUPTI calls it until the process is gone.
class Subscription {
 public:
  // cudaProfilerStart and cudaProfilerStop move `window`, and `counter` is told what it needs.
  // Either may be null. Throws CuptiError if the subscription is taken.
  Subscription(const nvidia::Cupti& cupti, const CallTable& calls, Window* window,
               instrument::Interceptor* counter);

  // For the child of a fork.
  static void detach_after_fork();

  // The guest is the program's own subscriber. It gets the callbacks that it enables, for all of a
  // domain if there is no `id`.
  CUptiResult add_guest(CUpti_SubscriberHandle& handle, CUpti_CallbackFunc callback, void* data);
  void remove_guest();
  CUptiResult enable_for_guest(bool on, CUpti_CallbackDomain domain,
                               std::optional<CUpti_CallbackId> id);

 private:
  static constexpr std::size_t domain_limit = 8;
  using Switches = std::array<std::array<std::atomic<bool>, CallTable::id_limit>, domain_limit>;

  static void CUPTIAPI on_callback(void* self, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                                   const void* data);
  void enable(CUpti_CallbackDomain domain, CUpti_CallbackId id);
  void on_call(CUpti_CallbackId id, const CUpti_CallbackData& call) const;

  const nvidia::Cupti& cupti_;
  Window* window_;
  instrument::Interceptor* counter_;
  std::vector<instrument::CallRole> roles_;  // by callback id
  CUpti_SubscriberHandle handle_ = nullptr;
  Switches ours_{};
  Switches guests_{};
  std::atomic<CUpti_CallbackFunc> guest_ = nullptr;
  std::atomic<void*> guest_data_ = nullptr;
};

}  // namespace warpmeter::collector
