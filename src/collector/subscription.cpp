#include "collector/subscription.h"

#include <cupti_driver_cbid.h>

#include <algorithm>

#include "base/text.h"
#include "collector/guard.h"
#include "nvidia/version.h"

namespace warpmeter::collector {
namespace {

std::atomic<bool> forked{false};

// The runtime's pair call the driver's, so watching the driver is enough.
bool is_profiler_call(CUpti_CallbackId id) {
  return id == CUPTI_DRIVER_TRACE_CBID_cuProfilerStart ||
         id == CUPTI_DRIVER_TRACE_CBID_cuProfilerStop;
}

}  // namespace

// From CUDA 12 on, the runtime launches by a kind of handle that CUPTI 11 crashes on.
void require_launch_callbacks(const nvidia::Cupti& cupti) {
  const auto is_old_runtime = [](const Path& library) {
    const std::string name = library.filename();
    return name.starts_with("libcudart") && contains(name, ".so.11");
  };
  if (nvidia::major_of(cupti.version()) < 12 &&
      nvidia::major_of(nvidia::Driver().version()) >= 12 &&
      std::ranges::none_of(nvidia::loaded_libraries(), is_old_runtime)) {
    throw Error("CUPTI {} can count only in a program that has loaded CUDA 11's runtime.",
                nvidia::version_text(cupti.version()));
  }
}

Subscription::Subscription(const nvidia::Cupti& cupti, const CallTable& calls, Window* window,
                           counting::Counter* counter)
    : window_(window), counter_(counter) {
  const auto entries = calls.of(Api::driver);
  for (const CallTable::Entry& call : entries) roles_.push_back(counting::role_of(call.name));
  forked = false;
  CUpti_SubscriberHandle subscriber = nullptr;
  cupti.check(cupti.subscribe(&subscriber, on_callback, this), "subscribing to its callbacks");
  const auto enable = [&](CUpti_CallbackDomain domain, CUpti_CallbackId id) {
    cupti.check(cupti.enable_callback(1, subscriber, domain, id), "enabling a callback");
  };
  for (CUpti_CallbackId id = 0; id < entries.size(); ++id) {
    // Any call that is recorded may turn out to be the counter's own.
    const bool counted = entries[id].wanted || roles_[id] != counting::Role::none;
    if ((window != nullptr && is_profiler_call(id)) || (counter != nullptr && counted)) {
      enable(CUPTI_CB_DOMAIN_DRIVER_API, id);
    }
  }
  if (counter == nullptr) return;
  for (const CUpti_CallbackId id :
       {CUPTI_CBID_RESOURCE_MODULE_LOADED, CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING,
        CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING}) {
    enable(CUPTI_CB_DOMAIN_RESOURCE, id);
  }
}

void Subscription::detach_after_fork() { forked = true; }

void Subscription::on_callback(void* self, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                               const void* data) {
  if (forked) return;
  const auto& subscription = *static_cast<const Subscription*>(self);
  guarded([&] {
    if (domain == CUPTI_CB_DOMAIN_RESOURCE) {
      subscription.counter_->on_resource(id, *static_cast<const CUpti_ResourceData*>(data));
    } else {
      subscription.on_call(id, *static_cast<const CUpti_CallbackData*>(data));
    }
  });
}

void Subscription::on_call(CUpti_CallbackId id, const CUpti_CallbackData& call) const {
  if (window_ != nullptr && is_profiler_call(id) && call.callbackSite == CUPTI_API_EXIT) {
    window_->set_profiler(id == CUPTI_DRIVER_TRACE_CBID_cuProfilerStart);
  }
  if (counter_ != nullptr) counter_->on_call(roles_.at(id), id, call);
}

}  // namespace warpmeter::collector
