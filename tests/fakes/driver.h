// How the stand-in runtime tells the stand-in CUPTI what happens, by way of the stand-in driver.
//
// The stand-ins copy what CUPTI 11.8 and 13.0 were seen to do on an H100. These variables make them
// misbehave:
//   FAKE_INIT=N          cuInit gives this error, or raises the signal -N
//   FAKE_DRIVER=N        the driver's CUDA version (13000)
//   FAKE_CUPTI=N         what cuptiGetVersion gives
//   FAKE_REFUSE=N        enabling any activity gives this error
//   FAKE_NO_UNIFIED=1    unified memory cannot be traced
//   FAKE_CONFIDENTIAL=1  timestamps cannot be kept in the host's memory
//   FAKE_CLOCK=KIND      GPU times are ahead, behind, drifting, jumping or zero
//   FAKE_LOSE=N          the first N kernels leave no record
//   FAKE_DROPPED=N       CUPTI says that it dropped N records
//   FAKE_WILD_NAMES=1    a kernel's name points nowhere until its record is complete
//   FAKE_LAG=N           a launch returns N ms after the driver call that it made
//   FAKE_SM=N            the GPUs' architecture, to counting (90)
//   FAKE_STUBBORN=1      the driver launches what it was asked to, whatever a callback puts in
//   FAKE_FAILING=KIND    the launch of each twin, undo or rerun fails
//   FAKE_KERNEL_MS=N     each of the launcher's kernels takes this much longer
//   FAKE_SLOW_FLUSH=N    a flush that is not forced takes N ms to convert its times
//   FAKE_PASSES=N        the hardware's metrics need this many passes (1)
//   FAKE_COUNTERS=N      taking the hardware counters gives this error
//   FAKE_HELD=N          the first N tries find them held
#pragma once

#include <cupti.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <string_view>
#include <variant>

#include "nvidia/cupti.h"

namespace fakes {

namespace nvidia = warpmeter::nvidia;

// Their `start` and `end` are on now().
using Record = std::variant<nvidia::ApiRecord, nvidia::KernelRecord, nvidia::CopyRecord,
                            nvidia::MemsetRecord, nvidia::MemoryRecord, nvidia::SyncRecord,
                            nvidia::MigrationRecord, nvidia::DeviceRecord>;

struct Tool {
  void (*record)(const Record& record) = nullptr;
  void (*call_back)(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data) = nullptr;
  bool measuring = false;
  std::size_t measured = 0;               // kernels, in this pass
  std::atomic<bool> instruments = false;  // kernels, to trace them while they run side by side
};

// A kernel's one argument: it adds 1 to `count` bytes, which are `stride` apart.
struct Stores {
  CUdeviceptr first = 0;
  unsigned count = 0;
  unsigned stride = 0;
  void (*meanwhile)() = nullptr;  // what the rest of the program does while the kernel runs
};

// For what would freeze or hang a program on a real GPU. Any test that sees this fails.
inline void report_harm(const char* what) { std::fprintf(stderr, "stand-in saw harm: %s\n", what); }

// Its members are null until a CUPTI has been loaded.
Tool& tool();
bool initialised();

// A call's id is its place here.
inline constexpr auto call_names =
    std::to_array<std::string_view>({"",
                                     "cudaLaunchKernel_v7000",
                                     "cuLaunchKernel",
                                     "cudaMemcpy_v3020",
                                     "cudaMemset_v3020",
                                     "cudaMalloc_v3020",
                                     "cudaFree_v3020",
                                     "cudaDeviceSynchronize_v3020",
                                     "cudaGetDevice_v3020",
                                     "cudaSetDevice_v3020",
                                     "cudaStreamCreateWithFlags_v5000",
                                     "cudaStreamBeginCapture_v10000",
                                     "cudaStreamEndCapture_v10000",
                                     "cudaGraphLaunch_v10000",
                                     "cudaProfilerStart_v4000",
                                     "cudaProfilerStop_v4000",
                                     "cuModuleLoadData",
                                     "cuMemsetD8Async",
                                     "cuMemcpyDtoHAsync_v2",
                                     "cuMemcpyHtoDAsync_v2",
                                     "cuMemcpyDtoDAsync_v2",
                                     "cuMemAlloc_v2",
                                     "cuLaunchHostFunc",
                                     "cuStreamDestroy_v2",
                                     "cudaDriverGetVersion_v3020",
                                     "cuDriverGetVersion"});

inline CUpti_CallbackId id_of(std::string_view call) {
  return static_cast<CUpti_CallbackId>(std::ranges::find(call_names, call) - call_names.begin());
}

inline void set_profiler(bool on) {
  const CUpti_CallbackData data{.callbackSite = CUPTI_API_EXIT};
  if (tool().call_back == nullptr) return;
  tool().call_back(
      CUPTI_CB_DOMAIN_DRIVER_API,
      on ? CUPTI_DRIVER_TRACE_CBID_cuProfilerStart : CUPTI_DRIVER_TRACE_CBID_cuProfilerStop, &data);
}

inline std::uint64_t now() { return std::chrono::steady_clock::now().time_since_epoch().count(); }

inline int setting(const char* name, int otherwise = 0) {
  const char* text = std::getenv(name);
  return text != nullptr ? std::stoi(text) : otherwise;
}

}  // namespace fakes
