// A kernel launch as counting sees it, whichever call or graph it came from, and its outcome.
#pragma once

#include <cuda.h>

#include <functional>
#include <string>
#include <thread>

#include "model/counts.h"
#include "model/notice.h"
#include "nvidia/launch_driver.h"
#include "nvidia/range_profiler.h"
#include "sass/instruction_counts.h"

namespace warpmeter::instrument {

using nvidia::CurrentContext;
using nvidia::RelaxedCapture;

// A refusal that a later launch may not meet.
class GpuBusy : public Error {
 public:
  using Error::Error;
};

// Work on one of these runs in order. Each thread has a per-thread stream of its own.
struct StreamKey {
  CUcontext context = nullptr;
  CUstream stream = nullptr;
  std::thread::id thread;

  // `per_thread` tells which stream the call means by null.
  static StreamKey of(CUcontext context, CUstream stream, bool per_thread) {
    if (stream == nullptr) stream = per_thread ? CU_STREAM_PER_THREAD : CU_STREAM_LEGACY;
    return {context, stream,
            stream == CU_STREAM_PER_THREAD ? std::this_thread::get_id() : std::thread::id{}};
  }

  bool operator==(const StreamKey&) const = default;
};

struct Launch {
  CUfunction function = nullptr;  // or a CUkernel
  Dim3 grid;
  Dim3 block;
  std::uint32_t shared_bytes = 0;
  bool gang = false;  // cooperative or clustered: the driver places its blocks together

  [[nodiscard]] std::uint64_t blocks() const { return volume(grid); }
  [[nodiscard]] std::uint64_t threads_per_block() const { return volume(block); }

  auto operator<=>(const Launch&) const = default;

 private:
  static std::uint64_t volume(Dim3 extent) { return std::uint64_t{extent.x} * extent.y * extent.z; }
};

// The problem of a launch for which the driver gave `result`. Empty if it succeeded.
inline std::string failure_of(const nvidia::LaunchDriver& driver, CUresult result) {
  return result == CUDA_SUCCESS ? "" : "it failed, with " + driver.describe(result);
}

struct Kernel;

struct HardwareResult {
  std::string problem;  // empty if `values` hold
  std::vector<nvidia::CounterValue> values;
  std::uint64_t launches = 1;  // that the passes were spread over
};

struct LaunchResult {
  std::shared_ptr<Kernel> kernel;
  Launch launch;
  MonotonicTime time{};
  std::uint32_t correlation = 0;
  bool counted = false;  // or that was tried
  std::string problem;   // empty if `tally` holds
  sass::InstructionCounts tally;
  std::string rerun_problem;
  std::optional<Duration> earlier_duration;  // in another run of the program
  std::optional<HardwareResult> measured;    // if that was wanted, and is known by now
  // The sink fills this in, which ties measurements that come later to the counts.
  std::shared_ptr<Id<CountedLaunch>> counts_id = std::make_shared<Id<CountedLaunch>>();
};

// Where the results go. Either may be called on any thread.
struct ResultSink {
  std::function<void(const LaunchResult&)> write;
  std::function<void(Notice)> report;
};

}  // namespace warpmeter::instrument
