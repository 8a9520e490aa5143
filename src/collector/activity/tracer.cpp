#include "collector/activity/tracer.h"

#include <thread>

#include "base/text.h"
#include "base/units.h"
#include "collector/guard.h"

namespace warpmeter::collector {
namespace {

using namespace std::chrono_literals;

// Ordinary work is back well within this, so ordinary buffers are never read in place.
constexpr Duration overdue = 400ms;
// How long an exit waits for work that the program left running.
constexpr Duration exit_patience = 2s;

// Those that any profiler enables, and those that would puzzle one that did not ask for them.
constexpr std::array common_kinds{CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_MEMCPY,
                                  CUPTI_ACTIVITY_KIND_MEMSET};
constexpr std::array extra_kinds{CUPTI_ACTIVITY_KIND_MEMCPY2, CUPTI_ACTIVITY_KIND_MEMORY2};
// Enabling this has CUPTI intercept every call for good, which takes cudaGetDevice from 40 ns to
// 300. Unless every call is wanted anyway, waits are taken from the calls that make them.
constexpr CUpti_ActivityKind sync_kind = CUPTI_ACTIVITY_KIND_SYNCHRONIZATION;

std::atomic<Tracer*> attached{nullptr};

// CUPTI's clock is our monotonic one, but set to the time of day when first read: a profiler in the
// program that brings no clock of its own expects CUPTI's default, which is the time of day.
Duration clock_offset() {
  static const Duration offset = since_unix_epoch() - monotonic_now().time_since_epoch();
  return offset;
}

std::uint64_t CUPTIAPI read_clock() {
  return static_cast<std::uint64_t>((monotonic_now().time_since_epoch() + clock_offset()).count());
}

// The GPU writes its timestamps to a pool of 300,000, which CUPTI has kept in the GPU's memory
// since 12.0.1. Reusing that pool while graph launches are queued crashes or hangs the program,
// under any profiler. In the host's memory it is safe. Confidential computing refuses, and is
// traced anyway.
void keep_timestamps_on_host(const nvidia::Cupti& cupti) {
  std::uint8_t pinned = 1;
  std::size_t size = sizeof pinned;
  cupti.set_attribute(CUPTI_ACTIVITY_ATTR_MEM_ALLOCATION_TYPE_HOST_PINNED, &size, &pinned);
}

}  // namespace

Tracer::Tracer(const nvidia::Cupti& cupti, Recorder& recorder, const capture::Settings& settings)
    : cupti_(cupti),
      recorder_(recorder),
      origin_(settings.origin),
      all_calls_(settings.all_calls),
      calls_(cupti_, settings.all_calls),
      own_activity_(settings.origin),
      translator_(recorder, calls_, settings.count ? &own_activity_ : nullptr,
                  settings.origin.time_since_epoch() + clock_offset()),
      buffers_(cupti_, [this](auto activities) { translator_.translate(activities); }) {}

void Tracer::attach() {
  attached = this;
  cupti_.check(cupti_.register_clock(read_clock), "setting its clock");
  cupti_.check(cupti_.set_thread_id_type(CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM),
               "choosing thread ids");
  keep_timestamps_on_host(cupti_);
  cupti_.check(cupti_.register_buffers(lend, take_back), "registering buffers");
  cupti_.check(cupti_.enable(CUPTI_ACTIVITY_KIND_DEVICE), "enabling tracing");
  keep_calls_hooked();
}

void Tracer::detach_after_fork() { attached = nullptr; }

void Tracer::lend(std::uint8_t** buffer, std::size_t* size, std::size_t* max_records) {
  std::span<std::uint8_t> lent;
  if (Tracer* tracer = attached) guarded([&] { lent = tracer->buffers_.lend(); });
  *buffer = lent.data();
  *size = lent.size();
  *max_records = 0;
}

void Tracer::take_back(CUcontext context, std::uint32_t stream, std::uint8_t* buffer,
                       std::size_t /*size*/, std::size_t used) {
  Tracer* tracer = attached;
  if (tracer == nullptr) return;
  guarded([&] {
    tracer->buffers_.take_back(buffer, used);
    std::size_t dropped = 0;
    if (tracer->cupti_.get_dropped(context, stream, &dropped) == CUPTI_SUCCESS && dropped > 0) {
      tracer->recorder_.report(make_notice(cause::records_dropped, "", dropped));
    }
  });
}

void Tracer::switch_kind(CUpti_ActivityKind kind, bool on) {
  try {
    cupti_.check(
        on ? cupti_.enable(kind) : cupti_.disable(kind),
        sformat("switching activity kind {} {}", static_cast<int>(kind), on ? "on" : "off"));
  } catch (const nvidia::CuptiError& error) {
    recorder_.report(make_notice(cause::collector_failed, error.what()));
  }
}

// Calls that are enabled one by one give records only if some call of their API was enabled while
// CUDA started. So one stays enabled for good, which is seldom made and which the translator leaves
// out.
void Tracer::keep_calls_hooked() {
  if (cupti_.enable_runtime_call == nullptr || all_calls_) return;
  for (const Api api : {Api::runtime, Api::driver}) {
    auto* switch_one = api == Api::runtime ? cupti_.enable_runtime_call : cupti_.enable_driver_call;
    for (CUpti_CallbackId id = 0; const CallTable::Entry& call : calls_.of(api)) {
      if (contains(call.name, "DriverGetVersion")) switch_one(id, 1);
      ++id;
    }
  }
}

// Enabling a whole kind slows even the calls that are then disabled, from 35 ns to 290. But once
// the program's profiler has disabled one, nothing else gives records.
void Tracer::switch_calls(bool on) {
  for (const Api api : {Api::runtime, Api::driver}) {
    const bool runtime = api == Api::runtime;
    auto* switch_one = runtime ? cupti_.enable_runtime_call : cupti_.enable_driver_call;
    const bool whole_kind = switch_one == nullptr || all_calls_ || was_handed_over_;
    if (whole_kind)
      switch_kind(runtime ? CUPTI_ACTIVITY_KIND_RUNTIME : CUPTI_ACTIVITY_KIND_DRIVER, on);
    if (switch_one == nullptr) continue;
    for (CUpti_CallbackId id = 0; const CallTable::Entry& call : calls_.of(api)) {
      if (!whole_kind && call.wanted) switch_one(id, on ? 1 : 0);
      if (whole_kind && on && !call.wanted && !call.name.empty()) switch_one(id, 0);
      ++id;
    }
  }
}

// Disabling unified-memory tracing blocks for two seconds, so it stays on, and the translator
// leaves out the migrations that were not wanted.
void Tracer::switch_tracing(bool on) {
  // Calls go last and come off first, so that none is recorded without the work that it started.
  if (!on) switch_calls(false);
  for (const CUpti_ActivityKind kind : common_kinds) switch_kind(kind, on);
  for (const CUpti_ActivityKind kind : extra_kinds) switch_kind(kind, on);
  if (all_calls_) switch_kind(sync_kind, on);
  translator_.keep_migrations(on, instant_now(origin_));
  if (on) switch_calls(true);
}

void Tracer::set_recording(bool on) {
  still_in_charge();
  const std::scoped_lock lock(switching_);
  recording_ = on;
  if (!is_paused()) switch_tracing(on);
}

void Tracer::serialize_kernels(CUcontext context, bool on) {
  const std::scoped_lock lock(switching_);
  if (on) {
    cupti_.disable_in_context(context, CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
    cupti_.enable_in_context(context, CUPTI_ACTIVITY_KIND_KERNEL);
    return;
  }
  cupti_.disable_in_context(context, CUPTI_ACTIVITY_KIND_KERNEL);
  if (recording_ || is_paused())
    cupti_.enable_in_context(context, CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
}

// CUPTI would go on filling our last buffer with the program's records, so it must give all of them
// back, even at the cost of the times of work that is still running.
void Tracer::hand_over() {
  const std::scoped_lock flushing(flushing_);
  const std::scoped_lock lock(switching_);
  if (gave_way_) return;
  if (recording_) switch_tracing(false);
  handed_over_ = true;
  translator_.expect_unfinished(true);
  cupti_.flush(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
  translator_.expect_unfinished(false);
  translator_.release_calls();
  pause_observer_();
  if (std::exchange(was_handed_over_, true)) return;
  recorder_.report(make_notice(
      cause::multiple_cupti_subscribers,
      sformat("The program's own profiler first ran {} into the run. CUDA calls and GPU work are "
              "missing for as long as it ran; NVTX is complete.",
              format_time(monotonic_now() - origin_))));
}

void Tracer::resume() {
  const std::scoped_lock lock(switching_);
  if (gave_way_) return;
  cupti_.check(cupti_.register_clock(read_clock), "setting its clock");
  cupti_.check(cupti_.register_buffers(lend, take_back), "registering buffers");
  handed_over_ = false;
  if (recording_) switch_tracing(true);
  pause_observer_();
}

bool Tracer::try_unified_memory() {
  const std::scoped_lock lock(switching_);
  if (has_unified_memory_.has_value() || gave_way_) return true;
  const auto transfers = [](CUpti_ActivityUnifiedMemoryCounterKind kind) {
    return CUpti_ActivityUnifiedMemoryCounterConfig{
        CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_SCOPE_PROCESS_ALL_DEVICES, kind, 0, 1};
  };
  std::array counters{transfers(CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_HTOD),
                      transfers(CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_DTOH),
                      transfers(CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_DTOD)};
  CUptiResult result = cupti_.configure_unified_memory(counters.data(), counters.size());
  if (result == CUPTI_SUCCESS) result = cupti_.enable(CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER);
  if (result == CUPTI_ERROR_NOT_READY || result == CUPTI_ERROR_NOT_INITIALIZED) return false;
  has_unified_memory_ = result == CUPTI_SUCCESS;
  try {
    cupti_.check(result, "enabling unified-memory tracing");
  } catch (const nvidia::CuptiError& error) {
    recorder_.report(make_notice(cause::unified_memory_unavailable, error.what()));
  }
  return true;
}

// A profiler whose calls were not redirected takes CUPTI without a word. One that brings its own
// clock gives itself away at once; any other is found out at exit, by the buffers that it kept.
bool Tracer::still_in_charge() {
  const std::scoped_lock lock(switching_);
  if (is_paused()) return false;
  const std::uint64_t before = read_clock();
  std::uint64_t stamp = before;
  cupti_.get_timestamp(&stamp);
  if (stamp < before || stamp > read_clock()) give_way();
  return !gave_way_;
}

void Tracer::give_way() {
  gave_way_ = true;
  for (const CUpti_ActivityKind kind : extra_kinds) cupti_.disable(kind);
  if (all_calls_) cupti_.disable(sync_kind);
  buffers_.read_lent(Duration{});
  translator_.release_calls();
  recorder_.report(make_notice(
      cause::multiple_cupti_subscribers,
      sformat("Another profiler inside the program took CUPTI over, as seen {} into the run. CUDA "
              "calls and GPU work from then on are missing; NVTX is complete.",
              format_time(monotonic_now() - origin_))));
}

void Tracer::poll() {
  const std::scoped_lock flushing(flushing_);
  const MonotonicTime polled = monotonic_now();
  if (!still_in_charge()) return own_activity_.forget_before(polled);
  cupti_.flush(0);
  buffers_.read_lent(overdue);
  translator_.release_calls(instant_now(origin_) - overdue);
  own_activity_.forget_before(buffers_.oldest_loan().value_or(polled));
}

void Tracer::finish() {
  const std::scoped_lock flushing(flushing_);
  if (!still_in_charge()) return;
  const MonotonicTime deadline = monotonic_now() + exit_patience;
  do {
    std::this_thread::sleep_for(1ms);
    cupti_.flush(0);
    buffers_.read_lent(Duration{});
  } while (buffers_.any_unfinished() && monotonic_now() < deadline);
  translator_.expect_unfinished(true);
  const MonotonicTime forced = monotonic_now();
  cupti_.flush(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
  translator_.release_calls();
  const std::scoped_lock lock(switching_);
  if (!is_paused() && buffers_.oldest_loan().value_or(forced) < forced) give_way();
}

}  // namespace warpmeter::collector
