#include "collector/activity/program_profiler.h"

#include "collector/guard.h"

namespace warpmeter::collector {
namespace {

ProgramProfiler* the_profiler = nullptr;
Subscription* our_subscription = nullptr;

CUptiResult subscribe_guest(CUpti_SubscriberHandle* handle, CUpti_CallbackFunc callback,
                            void* data) {
  if (handle == nullptr) return CUPTI_ERROR_INVALID_PARAMETER;
  return our_subscription->add_guest(*handle, callback, data);
}

CUptiResult unsubscribe_guest(CUpti_SubscriberHandle /*handle*/) {
  our_subscription->remove_guest();
  return CUPTI_SUCCESS;
}

CUptiResult enable_guest_callback(std::uint32_t on, CUpti_SubscriberHandle /*handle*/,
                                  CUpti_CallbackDomain domain, CUpti_CallbackId id) {
  return our_subscription->enable_for_guest(on != 0, domain, id);
}

CUptiResult enable_guest_domain(std::uint32_t on, CUpti_SubscriberHandle /*handle*/,
                                CUpti_CallbackDomain domain) {
  return our_subscription->enable_for_guest(on != 0, domain, std::nullopt);
}

CUptiResult enable_guest_domains(std::uint32_t on, CUpti_SubscriberHandle handle) {
  for (const auto domain : {CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_CB_DOMAIN_RUNTIME_API,
                            CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CB_DOMAIN_SYNCHRONIZE}) {
    const CUptiResult result = enable_guest_domain(on, handle, domain);
    if (result != CUPTI_SUCCESS) return result;
  }
  return CUPTI_SUCCESS;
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
  replace("cuptiSubscribe", subscribe_guest);
  replace("cuptiSubscribe_v2", subscribe_guest);  // its last parameter only names the subscriber
  replace("cuptiUnsubscribe", unsubscribe_guest);
  replace("cuptiEnableCallback", enable_guest_callback);
  replace("cuptiEnableDomain", enable_guest_domain);
  replace("cuptiEnableAllDomains", enable_guest_domains);
  return functions;
}

ProgramProfiler::ProgramProfiler(Tracer& tracer, Subscription* subscription)
    : tracer_(tracer),
      cupti_(tracer.cupti()),
      imports_(cupti_.library.path(), replacements(cupti_, subscription != nullptr)) {
  the_profiler = this;
  our_subscription = subscription;
  guarded([&] { imports_.redirect_new_libraries(); });
}

void ProgramProfiler::poll() {
  imports_.redirect_new_libraries();
  const std::scoped_lock lock(mutex_);
  end_turn_if_over();
}

// A buffer that is still out may hold work whose times the program has yet to get.
void ProgramProfiler::end_turn_if_over() {
  if (!has_turn_ || !kinds_.empty() || buffers_out_ > 0) return;
  has_turn_ = false;
  guarded([&] { tracer_.resume(); });
}

CUptiResult ProgramProfiler::switch_on(CUpti_ActivityKind kind,
                                       const std::function<CUptiResult()>& call) {
  const std::scoped_lock lock(mutex_);
  if (!std::exchange(has_turn_, true)) {
    guarded([&] { tracer_.hand_over(); });
    cupti_.register_buffers(lend, take_back);
    if (clock_ != nullptr) cupti_.register_clock(clock_);
  }
  const CUptiResult result = call();
  if (result == CUPTI_SUCCESS) kinds_.insert(kind);
  return result;
}

// Outside the program's turn, whatever is on is ours.
CUptiResult ProgramProfiler::switch_off(std::optional<CUpti_ActivityKind> kind,
                                        const std::function<CUptiResult()>& call) {
  const std::scoped_lock lock(mutex_);
  if (!has_turn_) return CUPTI_SUCCESS;
  const CUptiResult result = call();
  if (kind) kinds_.erase(*kind);
  end_turn_if_over();
  return result;
}

CUptiResult ProgramProfiler::register_buffers(CUpti_BuffersCallbackRequestFunc lend,
                                              CUpti_BuffersCallbackCompleteFunc take_back) {
  if (lend == nullptr || take_back == nullptr) return CUPTI_ERROR_INVALID_PARAMETER;
  the_profiler->take_back_ = take_back;
  the_profiler->lend_ = lend;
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
  return the_profiler->switch_on(kind, [=] { return the_profiler->cupti_.enable(kind); });
}

CUptiResult ProgramProfiler::disable(CUpti_ActivityKind kind) {
  return the_profiler->switch_off(kind, [=] { return the_profiler->cupti_.disable(kind); });
}

CUptiResult ProgramProfiler::enable_in_context(CUcontext context, CUpti_ActivityKind kind) {
  return the_profiler->switch_on(
      kind, [=] { return the_profiler->cupti_.enable_in_context(context, kind); });
}

// The kind may still be on in other contexts, so this does not end the turn.
CUptiResult ProgramProfiler::disable_in_context(CUcontext context, CUpti_ActivityKind kind) {
  return the_profiler->switch_off(
      std::nullopt, [=] { return the_profiler->cupti_.disable_in_context(context, kind); });
}

CUptiResult ProgramProfiler::enable_runtime_call(CUpti_CallbackId id, std::uint8_t on) {
  const auto call = [=] { return the_profiler->cupti_.enable_runtime_call(id, on); };
  return on != 0 ? the_profiler->switch_on(CUPTI_ACTIVITY_KIND_RUNTIME, call)
                 : the_profiler->switch_off(std::nullopt, call);
}

CUptiResult ProgramProfiler::enable_driver_call(CUpti_CallbackId id, std::uint8_t on) {
  const auto call = [=] { return the_profiler->cupti_.enable_driver_call(id, on); };
  return on != 0 ? the_profiler->switch_on(CUPTI_ACTIVITY_KIND_DRIVER, call)
                 : the_profiler->switch_off(std::nullopt, call);
}

CUptiResult ProgramProfiler::flush(std::uint32_t flags) {
  return the_profiler->switch_off(std::nullopt, [=] { return the_profiler->cupti_.flush(flags); });
}

// CUPTI stays, since we need it. To the program it is as if it had gone: nothing is left enabled.
CUptiResult ProgramProfiler::finalize() {
  if (our_subscription != nullptr) our_subscription->remove_guest();
  ProgramProfiler& self = *the_profiler;
  return self.switch_off(std::nullopt, [&] {
    for (const CUpti_ActivityKind kind : std::exchange(self.kinds_, {})) self.cupti_.disable(kind);
    return self.cupti_.flush(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
  });
}

// A profiler may enable activity before it registers its callbacks. Until then, ours take the
// records.
void ProgramProfiler::lend(std::uint8_t** buffer, std::size_t* size, std::size_t* max_records) {
  const auto its_own = the_profiler->lend_.load();
  if (its_own == nullptr) return Tracer::lend(buffer, size, max_records);
  its_own(buffer, size, max_records);
  if (*buffer != nullptr) ++the_profiler->buffers_out_;
}

void ProgramProfiler::take_back(CUcontext context, std::uint32_t stream, std::uint8_t* buffer,
                                std::size_t size, std::size_t used) {
  ProgramProfiler& self = *the_profiler;
  const auto its_own = self.take_back_.load();
  if (its_own == nullptr || self.tracer_.has_lent(buffer))
    return Tracer::take_back(context, stream, buffer, size, used);
  its_own(context, stream, buffer, size, used);
  if (buffer != nullptr) --self.buffers_out_;
}

}  // namespace warpmeter::collector
