// Decides the mode of one kernel launch, and acquires what that mode needs.
#pragma once

#include "collector/instrument/cache_flush.h"
#include "collector/instrument/driver_calls.h"
#include "collector/instrument/hardware_passes.h"
#include "collector/instrument/launch_mode.h"
#include "collector/instrument/state.h"

namespace warpmeter::instrument {

// The program's launch, as its entry callback saw it.
struct LaunchRequest {
  LaunchCall call;
  StreamKey stream;
  std::uint32_t correlation = 0;
};

struct LaunchPlan {
  LaunchPlan(GpuState& gpu, CUcontext context) : hardware(gpu, context) {}

  // Like `problem_of`, and also notes whether the problem was a busy GPU.
  std::optional<std::string> attempt(const std::function<void()>& action);

  LaunchMode mode = LaunchMode::ignored;
  std::optional<LaunchResult> result;                // set if the launch is selected
  std::shared_ptr<InstrumentedKernel> instrumented;  // claimed if the mode substitutes it
  HardwarePasses hardware;
  std::optional<CacheFlush> cache_flush;  // set only in a mode with exclusive access
  Path progress_file;                     // under --replay application; see EarlierRuns
  bool met_busy_gpu = false;
};

// Fills in `plan`. Call it under the lock of the GPU's gate. If the mode is one that measures, the
// pass of the hardware counters has been started when this returns.
void plan_launch(GpuState& gpu, const LaunchRequest& request, const std::shared_ptr<Kernel>& kernel,
                 LaunchPlan& plan);

// Returns whether a launch is to be counted: either probes were requested, or they are the fallback
// and the hardware counters have produced no values.
bool wants_probes(const capture::Settings& settings, const std::optional<HardwareResult>& measured);

// The problem of a launch whose remaining passes are left to another run of the program. A user
// sees it only if that run does not happen.
inline constexpr const char* needs_another_run = "the program was not run enough times";

}  // namespace warpmeter::instrument
