// The passes of the hardware counters that are made during one launch call, for that launch's own
// job or for the job of an earlier launch.
#pragma once

#include "collector/instrument/state.h"

namespace warpmeter::instrument {

// A job that fails reports its problem and is dropped. `start_pass`, `end_pass`, `fail` and
// `conclude` do nothing without a job. Passes need exclusive access to the GPU.
class HardwarePasses {
 public:
  HardwarePasses(GpuState& gpu, CUcontext context) : gpu_(gpu), context_(context) {}
  HardwarePasses(const HardwarePasses&) = delete;
  HardwarePasses& operator=(const HardwarePasses&) = delete;

  // Opens a job for this launch. Its values or its problem go into `result`, which the caller
  // reports. Throws Error if the hardware counters are unavailable.
  void open(LaunchResult& result);
  // Continues an earlier launch's job. Its values or its problem go straight to the sink.
  void resume(HardwareJob job);

  [[nodiscard]] bool has_job() const { return job_.has_value(); }
  [[nodiscard]] bool needs_several_passes() const { return job_ && job_->pass_count > 1; }
  [[nodiscard]] bool needs_more_passes() const { return job_ && !job_->passes.complete; }
  // The counter data so far. There must be a job.
  [[nodiscard]] nvidia::CounterPasses& passes() { return job_->passes; }

  // Launch exactly one kernel between these two. `start_pass` returns whether a pass has started.
  bool start_pass();
  void end_pass();

  void fail(std::string problem);
  // Releases the counters and evaluates a complete job. An incomplete job goes to the backlog,
  // except under --replay application, where the caller saves `passes()` for the next run.
  void conclude();

 private:
  enum class Counters : std::uint8_t {
    released,
    measuring,
    held,  // between passes, because acquiring them again is slow
  };

  [[nodiscard]] LaunchResult& result() { return own_result_ ? *own_result_ : job_->result; }
  void deliver(HardwareResult measured);
  void release_counters();

  GpuState& gpu_;
  CUcontext context_;
  std::optional<HardwareJob> job_;
  LaunchResult* own_result_ = nullptr;  // null if the job is an earlier launch's
  Counters counters_ = Counters::released;
};

}  // namespace warpmeter::instrument
