// What the files of the fake CUDA runtime share: its state, and its API calls.
#pragma once

#include <functional>
#include <mutex>

#include "fakes/driver.h"
#include "programs/actor/gpu.h"

namespace gpu {

using fakes::now;
namespace nvidia = warpmeter::nvidia;

inline constexpr std::uint64_t tiny_time = 2'000;
inline constexpr std::uint32_t default_stream = 7;

inline std::mutex mutex;
inline std::uint32_t last_correlation = 0;
inline std::atomic<bool> has_faulted = false;
inline std::uint32_t last_stream = default_stream;
inline std::array<std::uint64_t, 2> busy_until{};
inline thread_local std::uint32_t device = 0;
inline thread_local std::uint32_t stream = default_stream;

inline void emit(const fakes::Record& record) {
  if (fakes::tool().record != nullptr) fakes::tool().record(record);
}

// The driver call whose callbacks a call causes. They have no context.
inline constexpr std::array<std::pair<std::string_view, std::string_view>, 4> driver_calls{
    {{"cuLaunchKernel", "cuLaunchKernel"},
     {"cudaLaunchKernel_v7000", "cuLaunchKernel"},
     {"cudaMemcpy_v3020", "cuMemcpyHtoDAsync_v2"},
     {"cudaGraphLaunch_v10000", "cuGraphLaunch"}}};

// An API call. Its record is written when it returns, and so after the records of its GPU work.
class Call {
 public:
  explicit Call(std::string_view name, std::optional<std::uint32_t> outer_correlation = {}) {
    if (cuInit(0) != CUDA_SUCCESS) std::exit(99);
    std::unique_lock lock(mutex);
    record_.kind =
        name.starts_with("cuda") ? CUPTI_ACTIVITY_KIND_RUNTIME : CUPTI_ACTIVITY_KIND_DRIVER;
    record_.cbid = fakes::id_of(name);
    record_.threadId = fakes::thread_id();
    record_.correlationId = outer_correlation ? *outer_correlation : ++last_correlation;
    record_.start = now();
    lock.unlock();
    for (const auto& [runtime_call, driver_call] : driver_calls) {
      if (name == runtime_call) call_back(driver_call);
    }
  }
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  ~Call() {
    record_.end = now();
    emit(record_);
  }

  // Runs `body` between the callbacks of this call and of the driver call that it makes.
  CUresult through_driver(std::string_view driver_call, const void* parameters,
                          const std::function<CUresult()>& body, CUcontext context = nullptr) {
    CUresult result = CUDA_SUCCESS;
    const auto call_back = [&](CUpti_ApiCallbackSite site, bool is_runtime) {
      if (fakes::tool().call_back == nullptr) return;
      if (is_runtime && record_.kind != CUPTI_ACTIVITY_KIND_RUNTIME) return;
      const CUpti_CallbackId id = is_runtime ? record_.cbid : fakes::id_of(driver_call);
      const std::string name(fakes::call_names.at(id));
      CUpti_CallbackData data{site, name.c_str(), parameters, &result};
      data.context = context;
      data.correlationId = correlation();
      fakes::tool().call_back(is_runtime ? CUPTI_CB_DOMAIN_RUNTIME_API : CUPTI_CB_DOMAIN_DRIVER_API,
                              id, &data);
    };
    for (const bool is_runtime : {true, false}) call_back(CUPTI_API_ENTER, is_runtime);
    record_.returnValue = result = body();
    for (const bool is_runtime : {false, true}) call_back(CUPTI_API_EXIT, is_runtime);
    return result;
  }

  [[nodiscard]] std::uint32_t correlation() const { return record_.correlationId; }

  void enqueue(auto work, std::uint64_t duration) const {
    const std::scoped_lock lock(mutex);
    work.deviceId = device;
    work.contextId = device + 1;
    work.streamId = stream;
    work.correlationId = correlation();
    work.start = std::max(now() + 1'000, busy_until.at(device));
    work.end = busy_until.at(device) = work.start + duration;
    emit(work);
  }

 private:
  void call_back(std::string_view driver_call) const {
    if (fakes::tool().call_back == nullptr) return;
    CUresult result = CUDA_SUCCESS;
    std::array<std::uint64_t, 16> parameters{};
    const std::string name(driver_call);
    CUpti_CallbackData data{CUPTI_API_ENTER, name.c_str(), parameters.data(), &result};
    data.correlationId = correlation();
    for (const auto site : {CUPTI_API_ENTER, CUPTI_API_EXIT}) {
      data.callbackSite = site;
      fakes::tool().call_back(CUPTI_CB_DOMAIN_DRIVER_API, fakes::id_of(driver_call), &data);
    }
  }

  nvidia::ApiRecord record_{};
};

}  // namespace gpu
