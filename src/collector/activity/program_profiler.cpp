#include "collector/activity/program_profiler.h"

#include "collector/guard.h"

namespace warpmeter::collector {
namespace {

ProgramProfiler* the_profiler = nullptr;
Subscription* the_subscription = nullptr;

CUptiResult redirected_subscribe(CUpti_SubscriberHandle* handle, CUpti_CallbackFunc callback,
                                 void* data) {
  if (handle == nullptr) return CUPTI_ERROR_INVALID_PARAMETER;
  return the_subscription->subscribe_program(*handle, callback, data);
}

CUptiResult redirected_unsubscribe(CUpti_SubscriberHandle handle) {
  the_subscription->unsubscribe_program(handle);
  return CUPTI_SUCCESS;
}

CUptiResult redirected_enable_callback(std::uint32_t on, CUpti_SubscriberHandle handle,
                                       CUpti_CallbackDomain domain, CUpti_CallbackId id) {
  return the_subscription->enable_for_program(handle, on != 0, domain, id);
}

CUptiResult redirected_enable_domain(std::uint32_t on, CUpti_SubscriberHandle handle,
                                     CUpti_CallbackDomain domain) {
  return the_subscription->enable_for_program(handle, on != 0, domain, std::nullopt);
}

CUptiResult redirected_enable_all_domains(std::uint32_t on, CUpti_SubscriberHandle handle) {
  for (const auto domain : {CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_CB_DOMAIN_RUNTIME_API,
                            CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CB_DOMAIN_SYNCHRONIZE}) {
    const CUptiResult result = redirected_enable_domain(on, handle, domain);
    if (result != CUPTI_SUCCESS) return result;
  }
  return CUPTI_SUCCESS;
}

std::vector<std::pair<const char*, void*>> subscription_functions() {
  const auto address = [](auto* function) { return reinterpret_cast<void*>(function); };
  return {{"cuptiSubscribe", address(redirected_subscribe)},
          {"cuptiSubscribe_v2", address(redirected_subscribe)},  // Its extra parameter is a name.
          {"cuptiUnsubscribe", address(redirected_unsubscribe)},
          {"cuptiEnableCallback", address(redirected_enable_callback)},
          {"cuptiEnableDomain", address(redirected_enable_domain)},
          {"cuptiEnableAllDomains", address(redirected_enable_all_domains)}};
}

}  // namespace

std::map<std::string, void*, std::less<>> ProgramProfiler::replacements(const nvidia::Cupti& cupti,
                                                                        bool holds_subscription) {
  std::map<std::string, void*, std::less<>> functions;
  const auto replace = [&](const char* name, auto* function) {
    if (cupti.library.find<void()>(name) != nullptr)
      functions[name] = reinterpret_cast<void*>(function);
  };
  replace("cuptiActivityRegisterCallbacks", register_buffers);
  replace("cuptiActivityRegisterTimestampCallback", register_clock);
  replace("cuptiActivityEnable", enable);
  replace("cuptiActivityDisable", disable);
  replace("cuptiActivityEnableContext", enable_in_context);
  replace("cuptiActivityDisableContext", disable_in_context);
  replace("cuptiActivityEnableRuntimeApi", enable_runtime_call);
  replace("cuptiActivityEnableDriverApi", enable_driver_call);
  replace("cuptiActivityFlushAll", flush);
  replace("cuptiFinalize", finalize);
  if (!holds_subscription) return functions;
  for (const auto& [name, function] : subscription_functions()) replace(name, function);
  return functions;
}

ProgramProfiler::ProgramProfiler(Tracer& tracer, Subscription* subscription)
    : tracer_(tracer),
      cupti_(tracer.cupti()),
      imports_(cupti_.library.path(), replacements(cupti_, subscription != nullptr)) {
  the_profiler = this;
  the_subscription = subscription;
  guarded([&] { imports_.redirect_new_libraries(); });
  if (subscription == nullptr) return;
  // XLA's and Triton's profilers find CUPTI's functions with dlsym, and fail if they cannot
  // subscribe.
  for (const auto& redirection : subscription_functions()) {
    if (void* function = cupti_.library.find<void>(redirection.first))
      guarded([&] { redirect_export(function, redirection.second); });
  }
}

void ProgramProfiler::poll() {
  imports_.redirect_new_libraries();
  const std::scoped_lock lock(mutex_);
  end_turn_if_over();
}

// The turn lasts while a buffer is outstanding, because it may hold work whose timestamps the
// program has not yet received.
void ProgramProfiler::end_turn_if_over() {
  if (!has_turn_ || !enabled_kinds_.empty() || outstanding_buffers_ > 0) return;
  has_turn_ = false;
  guarded([&] { tracer_.resume(); });
}

CUptiResult ProgramProfiler::forward_enabling(CUpti_ActivityKind kind,
                                              const std::function<CUptiResult()>& call) {
  const std::scoped_lock lock(mutex_);
  if (!std::exchange(has_turn_, true)) {
    guarded([&] { tracer_.hand_over(); });
    cupti_.register_buffers(buffer_requested, buffer_completed);
    if (clock_ != nullptr) cupti_.register_clock(clock_);
  }
  const CUptiResult result = call();
  if (result == CUPTI_SUCCESS) enabled_kinds_.insert(kind);
  return result;
}

CUptiResult ProgramProfiler::forward_in_turn(std::optional<CUpti_ActivityKind> disabled,
                                             const std::function<CUptiResult()>& call) {
  const std::scoped_lock lock(mutex_);
  if (!has_turn_) return CUPTI_SUCCESS;
  const CUptiResult result = call();
  if (disabled) enabled_kinds_.erase(*disabled);
  end_turn_if_over();
  return result;
}

CUptiResult ProgramProfiler::register_buffers(CUpti_BuffersCallbackRequestFunc requested,
                                              CUpti_BuffersCallbackCompleteFunc completed) {
  if (requested == nullptr || completed == nullptr) return CUPTI_ERROR_INVALID_PARAMETER;
  the_profiler->program_completed_ = completed;
  the_profiler->program_requested_ = requested;
  return CUPTI_SUCCESS;
}

CUptiResult ProgramProfiler::register_clock(CUpti_TimestampCallbackFunc clock) {
  if (clock == nullptr) return CUPTI_ERROR_INVALID_PARAMETER;
  ProgramProfiler& self = *the_profiler;
  const std::scoped_lock lock(self.mutex_);
  self.clock_ = clock;
  return self.has_turn_ ? self.cupti_.register_clock(clock) : CUPTI_SUCCESS;
}

CUptiResult ProgramProfiler::enable(CUpti_ActivityKind kind) {
  return the_profiler->forward_enabling(kind, [=] { return the_profiler->cupti_.enable(kind); });
}

CUptiResult ProgramProfiler::disable(CUpti_ActivityKind kind) {
  return the_profiler->forward_in_turn(kind, [=] { return the_profiler->cupti_.disable(kind); });
}

CUptiResult ProgramProfiler::enable_in_context(CUcontext context, CUpti_ActivityKind kind) {
  return the_profiler->forward_enabling(
      kind, [=] { return the_profiler->cupti_.enable_in_context(context, kind); });
}

// The kind may still be enabled in other contexts, so this does not end the turn.
CUptiResult ProgramProfiler::disable_in_context(CUcontext context, CUpti_ActivityKind kind) {
  return the_profiler->forward_in_turn(
      std::nullopt, [=] { return the_profiler->cupti_.disable_in_context(context, kind); });
}

CUptiResult ProgramProfiler::enable_runtime_call(CUpti_CallbackId id, std::uint8_t on) {
  const auto call = [=] { return the_profiler->cupti_.enable_runtime_call(id, on); };
  return on != 0 ? the_profiler->forward_enabling(CUPTI_ACTIVITY_KIND_RUNTIME, call)
                 : the_profiler->forward_in_turn(std::nullopt, call);
}

CUptiResult ProgramProfiler::enable_driver_call(CUpti_CallbackId id, std::uint8_t on) {
  const auto call = [=] { return the_profiler->cupti_.enable_driver_call(id, on); };
  return on != 0 ? the_profiler->forward_enabling(CUPTI_ACTIVITY_KIND_DRIVER, call)
                 : the_profiler->forward_in_turn(std::nullopt, call);
}

CUptiResult ProgramProfiler::flush(std::uint32_t flags) {
  return the_profiler->forward_in_turn(std::nullopt,
                                       [=] { return the_profiler->cupti_.flush(flags); });
}

// The collector still needs CUPTI, so this only imitates cuptiFinalize: it disables everything that
// the program enabled.
CUptiResult ProgramProfiler::finalize() {
  if (the_subscription != nullptr) the_subscription->unsubscribe_program();
  ProgramProfiler& self = *the_profiler;
  return self.forward_in_turn(std::nullopt, [&] {
    for (const CUpti_ActivityKind kind : std::exchange(self.enabled_kinds_, {}))
      self.cupti_.disable(kind);
    return self.cupti_.flush(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
  });
}

// A profiler may enable activity before it registers its buffer callbacks. Until it does, the
// records go into the tracer's buffers.
void ProgramProfiler::buffer_requested(std::uint8_t** buffer, std::size_t* size,
                                       std::size_t* max_records) {
  const auto callback = the_profiler->program_requested_.load();
  if (callback == nullptr) return Tracer::buffer_requested(buffer, size, max_records);
  callback(buffer, size, max_records);
  if (*buffer != nullptr) ++the_profiler->outstanding_buffers_;
}

void ProgramProfiler::buffer_completed(CUcontext context, std::uint32_t stream,
                                       std::uint8_t* buffer, std::size_t size,
                                       std::size_t valid_size) {
  ProgramProfiler& self = *the_profiler;
  const auto callback = self.program_completed_.load();
  if (callback == nullptr || self.tracer_.owns_buffer(buffer))
    return Tracer::buffer_completed(context, stream, buffer, size, valid_size);
  callback(context, stream, buffer, size, valid_size);
  if (buffer != nullptr) --self.outstanding_buffers_;
}

}  // namespace warpmeter::collector
