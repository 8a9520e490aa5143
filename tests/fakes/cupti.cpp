// The fake libcupti. Like the real library, it writes a record for GPU work at launch, marked as
// unfinished, completes such records in order, and delivers a buffer only when all of its records
// are complete.

#include <csignal>
#include <cstring>
#include <deque>
#include <functional>
#include <mutex>
#include <set>
#include <thread>

#include "fakes/driver.h"

namespace fakes {
namespace {

constexpr std::uint32_t unfinished_bit = 0x80000000;
constexpr int timestamp_pool = 300'000;

#ifdef FAKE_OLD_CUPTI
constexpr int own_version = 18;
#else
constexpr int own_version = 130001;
#endif

int version() { return setting("FAKE_CUPTI", own_version); }

// CUPTI 13 dropped the GPUs before Turing, and 12.8 added Blackwell.
bool supports(int sm) { return version() >= 130000 ? sm >= 75 : sm <= 90 || version() >= 26; }

// Later versions have longer records.
std::size_t stride(std::uint32_t kind) {
  const bool is_call = kind == CUPTI_ACTIVITY_KIND_RUNTIME || kind == CUPTI_ACTIVITY_KIND_DRIVER;
  static const std::size_t extra = version() > 22 ? 16 : 0;
  return is_call ? sizeof(nvidia::ApiRecord) : sizeof(Record) + extra;
}

struct Unfinished {
  std::uint64_t end;
  std::uint8_t* buffer;
  std::function<void(bool with_times)> complete;
};

struct Buffer {
  std::uint8_t* memory = nullptr;
  std::size_t size = 0;
  std::size_t used = 0;
};

struct State {
  std::mutex mutex;
  std::set<CUpti_ActivityKind> kinds;
  using Calls = std::set<std::pair<CUpti_ActivityKind, CUpti_CallbackId>>;
  Calls calls;  // the calls that are enabled individually
  // The calls that were enabled when CUDA started. A call that is enabled later is recorded only if
  // one of these has the same activity kind.
  Calls calls_at_start;
  Calls excepted_calls;  // the calls that are disabled although their whole kind is enabled
  CUpti_BuffersCallbackRequestFunc request_buffer = nullptr;
  CUpti_BuffersCallbackCompleteFunc complete_buffer = nullptr;
  CUpti_TimestampCallbackFunc clock = nullptr;
  std::uint64_t clock_offset = 0;
  CUpti_CallbackFunc subscriber = nullptr;
  void* subscriber_data = nullptr;
  std::set<std::pair<CUpti_CallbackDomain, CUpti_CallbackId>> callbacks;
  std::set<CUpti_CallbackDomain> domains;
  std::deque<Buffer> buffers;
  bool last_buffer_open = false;
  std::deque<Unfinished> unfinished;
  int kernels_to_lose = setting("FAKE_LOSE");
  int dropped = setting("FAKE_DROPPED");
  int gpu_records = 0;
  bool timestamps_on_host = version() <= 18;
  std::uint64_t loaded = now();
};

State& state = *new State;

// Returns the error that FAKE_CLOCK adds to a GPU timestamp.
std::uint64_t clock_error(std::string_view fault, std::uint64_t time) {
  constexpr std::uint64_t hour = 3'600'000'000'000;
  if (fault == "ahead") return hour;
  if (fault == "behind") return -hour;
  if (fault == "drifting") return -((time - state.loaded) / 20);
  return fault == "jumping" && state.gpu_records / 10 % 2 == 1 ? hour : 0;
}

// Delivers the buffers that are closed and complete.
void deliver(bool forced) {
  while (!state.unfinished.empty() && (forced || state.unfinished.front().end <= now())) {
    state.unfinished.front().complete(state.unfinished.front().end <= now());
    state.unfinished.pop_front();
  }
  while (!state.buffers.empty() && (state.unfinished.empty() || state.unfinished.front().buffer !=
                                                                    state.buffers.front().memory)) {
    const Buffer buffer = state.buffers.front();
    state.buffers.pop_front();
    state.complete_buffer(nullptr, 0, buffer.memory, buffer.size, buffer.used);
  }
}

std::uint8_t* reserve_record(std::size_t size) {
  if (!state.last_buffer_open || state.buffers.back().used + size > state.buffers.back().size) {
    deliver(false);
    Buffer& buffer = state.buffers.emplace_back();
    std::size_t limit = 0;
    state.request_buffer(&buffer.memory, &buffer.size, &limit);
    state.last_buffer_open = true;
  }
  Buffer& buffer = state.buffers.back();
  return buffer.memory + std::exchange(buffer.used, buffer.used + size);
}

template <class Work>
void add_gpu_work(Work work, std::uint8_t* place) {
  const bool reuses_pool = ++state.gpu_records > timestamp_pool && !state.timestamps_on_host;
  if (reuses_pool && work.graphNodeId != 0 && work.start > now()) std::raise(SIGSEGV);

  const char* variable = std::getenv("FAKE_CLOCK");
  const std::string_view fault = variable != nullptr ? variable : "";
  const std::uint64_t true_end = work.end;
  Work blank = work;
  blank.start = blank.end = 0;
  const std::uint64_t offset = state.clock_offset + clock_error(fault, work.start);
  work.start += offset;
  work.end += offset;
  if (fault == "zero" || true_end == 0) work = blank;

  const std::uint32_t marked = work.kind | unfinished_bit;
  std::memcpy(place, &blank, sizeof blank);
  std::memcpy(place, &marked, sizeof marked);
  if constexpr (requires { work.name; }) {
    static const bool wild = setting("FAKE_WILD_NAMES") != 0;
    if (wild) std::memset(place + offsetof(Work, name), 0xA5, sizeof work.name);
  }
  state.unfinished.push_back({true_end, state.buffers.back().memory, [=](bool with_times) {
                                std::memcpy(place, with_times ? &work : &blank, sizeof work);
                              }});
}

bool is_traced(CUpti_ActivityKind kind, CUpti_CallbackId id) {
  if (state.kinds.contains(kind)) return !state.excepted_calls.contains({kind, id});
  const auto first = state.calls_at_start.lower_bound({kind, 0});
  return state.calls.contains({kind, id}) && first != state.calls_at_start.end() &&
         first->first == kind;
}

template <class Activity>
void add(Activity activity) {
  if (activity.kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL &&
      state.kinds.contains(CUPTI_ACTIVITY_KIND_KERNEL)) {
    activity.kind = CUPTI_ACTIVITY_KIND_KERNEL;
  }
  const CUpti_ActivityKind kind = activity.kind;
  bool wanted = state.kinds.contains(kind);
  if constexpr (requires { activity.cbid; }) wanted = is_traced(kind, activity.cbid);
  if (!wanted || (kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL && state.kernels_to_lose-- > 0))
    return;
  std::uint8_t* place = reserve_record(stride(kind));
  if constexpr (requires { activity.graphNodeId; }) return add_gpu_work(activity, place);
  if constexpr (requires { activity.timestamp; }) activity.timestamp += state.clock_offset;
  if constexpr (requires { activity.end; }) {
    activity.start += state.clock_offset;
    activity.end += state.clock_offset;
  }
  std::memcpy(place, &activity, sizeof activity);
}

void record(const Record& record) {
  const std::scoped_lock lock(state.mutex);
  std::visit([](const auto& activity) { add(activity); }, record);
}

void call_back(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data) {
  std::unique_lock lock(state.mutex);
  const bool enabled = state.domains.contains(domain) || state.callbacks.contains({domain, id});
  lock.unlock();
  if (enabled) state.subscriber(state.subscriber_data, domain, id, data);
}

void connect() {
  if (tool().record == record) return;
  // On an H200, a launch is 0.4 us slower from here on.
  if (setting("FAKE_ANNOUNCE_START") != 0) std::fputs("CUPTI has started\n", stderr);
  tool().record = record;
  tool().call_back = call_back;
}

CUptiResult locked(auto&& change) {
  const std::scoped_lock lock(state.mutex);
  change();
  return CUPTI_SUCCESS;
}

// CUPTI reads the clock when it converts the GPU's times, not when the work ran.
void convert_slowly() {
  CUpti_TimestampCallbackFunc first = nullptr;
  locked([&] { first = state.clock; });
  std::this_thread::sleep_for(std::chrono::milliseconds(setting("FAKE_SLOW_FLUSH")));
  locked([&] {
    if (state.clock != first)
      report_harm("a change of clock during a flush, which corrupts its timestamps");
  });
}

[[maybe_unused]] CUptiResult switch_call(CUpti_ActivityKind kind, CUpti_CallbackId id, bool on) {
  return locked([&] {
    state.calls.erase({kind, id});
    if (on) state.calls.emplace(kind, id);
    if (!on) state.excepted_calls.emplace(kind, id);
    if (!initialised()) state.calls_at_start = state.calls;
  });
}

}  // namespace
}  // namespace fakes

using fakes::locked;
using fakes::state;

// NOLINTBEGIN(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
extern "C" {

CUptiResult cuptiGetVersion(uint32_t* version) {
  *version = fakes::version();
  return CUPTI_SUCCESS;
}

CUptiResult cuptiComputeCapabilitySupported(int major, int minor, int* supported) {
  *supported = fakes::supports(10 * major + minor) ? 1 : 0;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiGetResultString(CUptiResult result, const char** text) {
  *text = "CUPTI_ERROR_OF_THE_FAKE";
  if (result == CUPTI_ERROR_HARDWARE_BUSY) *text = "CUPTI_ERROR_HARDWARE_BUSY";
  if (result == CUPTI_ERROR_INSUFFICIENT_PRIVILEGES) *text = "CUPTI_ERROR_INSUFFICIENT_PRIVILEGES";
  return CUPTI_SUCCESS;
}

CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain domain, uint32_t id, const char** name) {
  if (id >= fakes::call_names.size() ||
      fakes::call_names.at(id).starts_with("cuda") != (domain == CUPTI_CB_DOMAIN_RUNTIME_API)) {
    return CUPTI_ERROR_INVALID_PARAMETER;
  }
  *name = fakes::call_names.at(id).data();
  return CUPTI_SUCCESS;
}

CUptiResult cuptiGetTimestamp(uint64_t* stamp) {
  return locked([&] { *stamp = state.clock != nullptr ? state.clock() : fakes::now(); });
}

CUptiResult cuptiSetThreadIdType(CUpti_ActivityThreadIdType) { return CUPTI_SUCCESS; }

// The handle of a fake node is its id.
CUptiResult cuptiGetGraphNodeId(CUgraphNode node, uint64_t* id) {
  *id = reinterpret_cast<std::uintptr_t>(node);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle*, CUpti_CallbackFunc callback, void* data) {
  fakes::connect();
  if (state.subscriber != nullptr) return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
  state.subscriber = callback;
  state.subscriber_data = data;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle) {
  return locked([] {
    state.subscriber = nullptr;
    state.callbacks.clear();
    state.domains.clear();
  });
}

// A fake context begins with its device's ordinal.
CUptiResult cuptiGetContextId(CUcontext context, uint32_t* id) {
  *id = *reinterpret_cast<const std::uint32_t*>(context) + 1;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiEnableCallback(uint32_t on, CUpti_SubscriberHandle, CUpti_CallbackDomain domain,
                                CUpti_CallbackId id) {
  // Driver 580 lacks this call, and CUPTI 13.2 then refuses it.
  const char* refused = std::getenv("FAKE_NO_CALLBACK");
  if (domain == CUPTI_CB_DOMAIN_DRIVER_API &&
      id == fakes::id_of(refused != nullptr ? refused : "cuLaunchHostFunc_v2")) {
    return CUPTI_ERROR_INVALID_PARAMETER;
  }
  return locked([&] {
    state.callbacks.erase({domain, id});
    if (on != 0) state.callbacks.emplace(domain, id);
  });
}

CUptiResult cuptiEnableDomain(uint32_t on, CUpti_SubscriberHandle, CUpti_CallbackDomain domain) {
  return locked([&] {
    state.domains.erase(domain);
    if (on != 0) state.domains.insert(domain);
  });
}

// NOLINTNEXTLINE(readability-non-const-parameter): as CUPTI declares it
CUptiResult cuptiActivitySetAttribute(CUpti_ActivityAttribute which, size_t* size, void* value) {
  if (which != CUPTI_ACTIVITY_ATTR_MEM_ALLOCATION_TYPE_HOST_PINNED || *size != 1) {
    return CUPTI_ERROR_INVALID_PARAMETER;
  }
  if (fakes::setting("FAKE_CONFIDENTIAL") != 0) return CUPTI_ERROR_NOT_SUPPORTED;
  return locked([&] { state.timestamps_on_host = *static_cast<uint8_t*>(value) != 0; });
}

CUptiResult cuptiActivityRegisterTimestampCallback(CUpti_TimestampCallbackFunc clock) {
  return locked([&] {
    state.clock = clock;
    const std::uint64_t first = clock();
    state.clock_offset = first - fakes::now();
    // The smallest gap between the two clock reads gives the most accurate offset.
    for (int again = 0; again < 20; ++again) {
      const std::uint64_t timestamp = clock();
      state.clock_offset = std::max(state.clock_offset, timestamp - fakes::now());
    }
  });
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc request_buffer,
                                           CUpti_BuffersCallbackCompleteFunc complete_buffer) {
  return locked([&] {
    fakes::connect();
    state.request_buffer = request_buffer;
    state.complete_buffer = complete_buffer;
  });
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind) {
  if (const int error = fakes::setting("FAKE_REFUSE")) return static_cast<CUptiResult>(error);
  if (!fakes::supports(fakes::setting("FAKE_SM", 90))) return CUPTI_ERROR_INVALID_DEVICE;
  if (kind == CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER && !fakes::initialised()) {
    return CUPTI_ERROR_NOT_READY;
  }
  if (kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) fakes::tool().instruments = true;
  return locked([&] {
    state.kinds.insert(kind);
    std::erase_if(state.excepted_calls, [&](const auto& call) { return call.first == kind; });
  });
}

CUptiResult cuptiActivityEnableAndDump(CUpti_ActivityKind kind) {
  const CUptiResult result = cuptiActivityEnable(kind);
  if (kind == CUPTI_ACTIVITY_KIND_DEVICE) fakes::tool().announce_devices();
  return result;
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind) {
  if (kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) fakes::tool().instruments = false;
  return locked([&] {
    if (state.kinds.erase(kind) > 0 && kind == CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER)
      fakes::report_harm("ending unified-memory tracing, which blocks for two seconds");
    std::erase_if(state.calls_at_start, [&](const auto& call) { return call.first == kind; });
  });
}

CUptiResult cuptiActivityEnableContext(CUcontext, CUpti_ActivityKind kind) {
  return cuptiActivityEnable(kind);
}

CUptiResult cuptiActivityDisableContext(CUcontext, CUpti_ActivityKind kind) {
  return cuptiActivityDisable(kind);
}

#ifndef FAKE_OLD_CUPTI
CUptiResult cuptiActivityEnableRuntimeApi(CUpti_CallbackId id, uint8_t on) {
  return fakes::switch_call(CUPTI_ACTIVITY_KIND_RUNTIME, id, on != 0);
}

CUptiResult cuptiActivityEnableDriverApi(CUpti_CallbackId id, uint8_t on) {
  return fakes::switch_call(CUPTI_ACTIVITY_KIND_DRIVER, id, on != 0);
}
#endif

CUptiResult cuptiActivityConfigureUnifiedMemoryCounter(CUpti_ActivityUnifiedMemoryCounterConfig*,
                                                       uint32_t) {
  return fakes::setting("FAKE_NO_UNIFIED") != 0 ? CUPTI_ERROR_UM_PROFILING_NOT_SUPPORTED
                                                : CUPTI_SUCCESS;
}

CUptiResult cuptiActivityFlushAll(uint32_t flag) {
  if (flag != CUPTI_ACTIVITY_FLAG_FLUSH_FORCED) fakes::convert_slowly();
  return locked([&] {
    state.last_buffer_open = false;
    fakes::deliver(flag == CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
  });
}

CUptiResult cuptiActivityGetNextRecord(uint8_t* buffer, size_t used, CUpti_Activity** record) {
  uint8_t* next = *record == nullptr
                      ? buffer
                      : reinterpret_cast<uint8_t*>(*record) + fakes::stride((*record)->kind);
  std::uint32_t kind = 0;
  if (next < buffer + used) std::memcpy(&kind, next, sizeof kind);
  if (kind == 0) return CUPTI_ERROR_MAX_LIMIT_REACHED;
  if ((kind & fakes::unfinished_bit) != 0) return CUPTI_ERROR_INVALID_KIND;
  *record = reinterpret_cast<CUpti_Activity*>(next);
  return CUPTI_SUCCESS;
}

// This is called from inside the buffer callback, so the lock is already held.
CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext, uint32_t, size_t* dropped) {
  *dropped = std::exchange(state.dropped, 0);
  return CUPTI_SUCCESS;
}

}  // extern "C"
// NOLINTEND(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
