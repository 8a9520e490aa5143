// A profiler inside the program, which calls CUPTI as torch.profiler does. At the end of each
// session it prints how many kernels it got, and how many buffers that it had not allocated.

#include <cupti.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <set>
#include <utility>

namespace {

constexpr std::array kinds{CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_RUNTIME,
                           CUPTI_ACTIVITY_KIND_DRIVER};
constexpr std::size_t buffer_size = 1 << 20;

std::set<std::uint8_t*>& buffers = *new std::set<std::uint8_t*>;
int kernels = 0;
int foreign_buffers = 0;
std::atomic<int> callbacks = 0;
std::uint64_t session_start = 0;

// This clock differs from the time of day, so timestamps from the wrong clock are detected.
std::uint64_t own_clock() { return std::chrono::steady_clock::now().time_since_epoch().count(); }

void request_buffer(std::uint8_t** buffer, std::size_t* size, std::size_t* limit) {
  *buffer = *buffers.insert(static_cast<std::uint8_t*>(std::calloc(buffer_size, 1))).first;
  *size = buffer_size;
  *limit = 0;
}

void complete_buffer(CUcontext /*context*/, std::uint32_t /*stream*/, std::uint8_t* buffer,
                     std::size_t /*size*/, std::size_t used) {
  if (buffers.erase(buffer) == 0) {
    ++foreign_buffers;
    return;
  }
  for (CUpti_Activity* record = nullptr;
       cuptiActivityGetNextRecord(buffer, used, &record) == CUPTI_SUCCESS;) {
    if (record->kind != CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) continue;
    const std::uint64_t start = reinterpret_cast<CUpti_ActivityKernel8*>(record)->start;
    constexpr std::uint64_t slack = 1'000'000;
    if (start + slack > session_start && start < own_clock() + slack) ++kernels;
  }
  std::free(buffer);
}

void subscribe() {
  const auto count = [](void*, CUpti_CallbackDomain, CUpti_CallbackId, const void*) {
    ++callbacks;
  };
  CUpti_SubscriberHandle subscriber = nullptr;
  if (cuptiSubscribe(&subscriber, count, nullptr) != CUPTI_SUCCESS) std::exit(98);
  cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API,
                      CUPTI_DRIVER_TRACE_CBID_cuProfilerStop);
}

}  // namespace

extern "C" void start_profiler() {
  if (session_start == 0) subscribe();
  session_start = own_clock();
  cuptiActivityRegisterTimestampCallback(own_clock);
  cuptiActivityRegisterCallbacks(request_buffer, complete_buffer);
  for (const CUpti_ActivityKind kind : kinds) cuptiActivityEnable(kind);
}

extern "C" void stop_profiler() {
  for (const CUpti_ActivityKind kind : kinds) cuptiActivityDisable(kind);
  if (!buffers.empty()) cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
  dprintf(STDOUT_FILENO, "%d kernels, %d strange buffers, %d callbacks\n",
          std::exchange(kernels, 0), std::exchange(foreign_buffers, 0), callbacks.exchange(0));
}
