// The types that all of the instrumentation shares: a kernel launch, whether it came from a call or
// from a graph, and its result.
#pragma once

#include <cuda.h>

#include <functional>
#include <optional>
#include <string>
#include <thread>

#include "model/modelling.h"
#include "model/notice.h"
#include "nvidia/launch_driver.h"
#include "nvidia/range_profiler.h"
#include "sass/instruction_counts.h"

namespace warpmeter::instrument {

using nvidia::CurrentContext;
using nvidia::RelaxedCapture;

// A launch was refused for a temporary reason, so a later launch may succeed.
class GpuBusy : public Error {
 public:
  using Error::Error;
};

// Identifies a stream. The handle alone does not: each context has a legacy default stream, and
// each thread a per-thread default stream.
struct StreamKey {
  CUcontext context = nullptr;
  CUstream handle = nullptr;
  std::thread::id thread;

  // `per_thread` says which default stream a null handle means in this call.
  static StreamKey of(CUcontext context, CUstream handle, bool per_thread) {
    if (handle == nullptr) handle = per_thread ? CU_STREAM_PER_THREAD : CU_STREAM_LEGACY;
    return {context, handle,
            handle == CU_STREAM_PER_THREAD ? std::this_thread::get_id() : std::thread::id{}};
  }

  bool operator==(const StreamKey&) const = default;
};

struct Launch {
  CUfunction function = nullptr;  // may also be a CUkernel
  Dim3 grid;
  Dim3 block;
  std::uint32_t shared_bytes = 0;
  // True for a cooperative or cluster launch, whose blocks must be resident together.
  bool co_scheduled = false;

  [[nodiscard]] std::uint64_t blocks() const { return volume(grid); }
  [[nodiscard]] std::uint64_t threads_per_block() const { return volume(block); }
  [[nodiscard]] std::uint32_t warps_per_block() const {
    return static_cast<std::uint32_t>((volume(block) + sass::warp_size - 1) / sass::warp_size);
  }

  auto operator<=>(const Launch&) const = default;

 private:
  static std::uint64_t volume(Dim3 extent) { return std::uint64_t{extent.x} * extent.y * extent.z; }
};

// Throws Error if the driver cannot tell.
inline int max_blocks_per_sm(const nvidia::LaunchDriver& driver, CUfunction function,
                             const Launch& launch) {
  int blocks = 0;
  driver.check(driver.blocks_per_sm(&blocks, function, static_cast<int>(launch.threads_per_block()),
                                    launch.shared_bytes),
               "compute its occupancy");
  return blocks;
}

// A "problem" is the reason why a launch was not counted, replayed or measured. It is stored in the
// report and printed after the kernel's name, so "it" in a problem is always the kernel.

// Returns the problem of a launch for which the driver returned `status`, or "" on success.
inline std::string failure_of(const nvidia::LaunchDriver& driver, CUresult status) {
  return status == CUDA_SUCCESS ? "" : "it failed with " + driver.describe(status);
}

// Runs `action`. Returns the message of the exception that it throws, if any.
inline std::optional<std::string> problem_of(const std::function<void()>& action) {
  try {
    action();
    return std::nullopt;
  } catch (const std::exception& error) {
    return error.what();
  }
}

struct Kernel;

// What the hardware counters measured for one launch.
struct HardwareResult {
  std::string problem;  // empty if `values` are valid
  std::vector<nvidia::CounterValue> values;
  std::uint64_t launches = 1;  // how many launches the passes were spread over
};

// Everything that is reported about one selected launch.
struct LaunchResult {
  std::shared_ptr<Kernel> kernel;
  Launch launch;
  MonotonicTime time;
  std::uint32_t correlation = 0;
  bool counted = false;  // counting was attempted
  std::string problem;   // why counting failed; empty if the counts are valid
  sass::InstructionCounts counts;
  // Set if the launch is to be modelled. Its id and its number of inputs are left to the sink.
  std::optional<ModelledLaunch> modelled;
  std::optional<Residency> residency;
  std::string rerun_problem;                 // why the launch was not replayed
  std::optional<Duration> earlier_duration;  // measured in an earlier run of the program
  // Set once the hardware counters have delivered or failed. Stays unset if they are not requested.
  std::optional<HardwareResult> measured;
  // The sink stores the id of the counts here. Copies of this result share it, which links hardware
  // results that arrive later to those counts.
  std::shared_ptr<Id<CountedLaunch>> counts_id = std::make_shared<Id<CountedLaunch>>();
};

// Receives the results. Both functions may be called on any thread.
struct ResultSink {
  std::function<void(const LaunchResult&)> write;
  std::function<void(Notice)> report;
};

}  // namespace warpmeter::instrument
