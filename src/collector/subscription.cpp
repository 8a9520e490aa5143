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
                           instrument::Interceptor* counter)
    : cupti_(cupti), window_(window), counter_(counter) {
  const auto entries = calls.of(Api::driver);
  for (const CallTable::Entry& call : entries) roles_.push_back(instrument::role_of(call.name));
  forked = false;
  cupti.check(cupti.subscribe(&handle_, on_callback, this), "subscribing to its callbacks");
  for (CUpti_CallbackId id = 0; id < entries.size(); ++id) {
    // Any call that is recorded may queue work, or turn out to be the counter's own.
    const bool counted = entries[id].wanted || roles_[id] != instrument::CallRole::none;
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

void Subscription::enable(CUpti_CallbackDomain domain, CUpti_CallbackId id) {
  ours_.at(domain).at(id) = true;
  cupti_.check(cupti_.enable_callback(1, handle_, domain, id), "enabling a callback");
}

void Subscription::detach_after_fork() { forked = true; }

CUptiResult Subscription::add_guest(CUpti_SubscriberHandle& handle, CUpti_CallbackFunc callback,
                                    void* data) {
  if (guest_ != nullptr) return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
  handle = handle_;
  guest_data_ = data;
  guest_ = callback;
  return CUPTI_SUCCESS;
}

void Subscription::remove_guest() {
  guest_ = nullptr;
  for (auto& domain : guests_) std::ranges::fill(domain, false);
}

// CUPTI is never told to disable one, since we might miss the exit of a call that is under way.
CUptiResult Subscription::enable_for_guest(bool on, CUpti_CallbackDomain domain,
                                           std::optional<CUpti_CallbackId> id) {
  if (domain >= domain_limit || id >= CallTable::id_limit) return CUPTI_ERROR_INVALID_PARAMETER;
  auto& switches = guests_.at(domain);
  if (id) switches.at(*id) = on;
  if (!id) std::ranges::fill(switches, on);
  if (!on) return CUPTI_SUCCESS;
  return id ? cupti_.enable_callback(1, handle_, domain, *id)
            : cupti_.enable_domain(1, handle_, domain);
}

// The guest comes first on entry, so that it sees the program's kernel and not a twin.
void Subscription::on_callback(void* self, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                               const void* data) {
  if (forked || domain >= domain_limit || id >= CallTable::id_limit) return;
  const auto& subscription = *static_cast<const Subscription*>(self);
  const CUpti_CallbackFunc guest = subscription.guest_;
  if (guest != nullptr && subscription.guests_.at(domain).at(id) && !instrument::OwnCalls::active())
    guest(subscription.guest_data_, domain, id, data);
  if (!subscription.ours_.at(domain).at(id)) return;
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
