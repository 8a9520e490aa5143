// One launch of a kernel, from its call's entry to its exit, and the passes that it makes.
//
// A chosen launch may need several: one with probes, and then one to be timed or some for the
// hardware counters. The program's own launch makes the first. The others come from undoing it and
// running it again, from later launches of the same kernel and shape, or from other runs of the
// program.
#pragma once

#include "collector/instrument/state.h"

namespace warpmeter::instrument {

// None unless the launch is chosen.
std::optional<LaunchResult> choose(ProcessState& shared, const std::shared_ptr<Kernel>& kernel,
                                   const Launch& launch, CUcontext context,
                                   std::uint32_t correlation);
// Passes on a launch that made no pass. If the GPU `was_busy`, a later one may take its place, and
// this returns true.
bool pass_on_refused(ProcessState& shared, CUcontext context, LaunchResult outcome, bool was_busy);
// So that the twin's record is shown as the program's kernel.
void note_twin(ProcessState& shared, const CounterReadback::Reading& reading);

class LaunchPasses {
 public:
  LaunchPasses(GpuState& gpu, const LaunchCall& call, const StreamKey& queue,
               std::uint32_t correlation)
      : gpu_(gpu), shared_(gpu.shared), call_(call), queue_(queue), correlation_(correlation) {}

  // Under the gate's lock: decides which passes this launch makes.
  void plan(const std::shared_ptr<Kernel>& kernel);
  [[nodiscard]] bool makes_pass() const { return outcome_ || job_; }
  // If so, the lock must be held until `finish` has returned.
  [[nodiscard]] bool needs_gpu_alone() const { return wants_rerun_ || is_measuring_; }
  // Queues what must come before the launch, and puts the twin in its place.
  void start();
  // After the driver has taken the launch, or refused it. Returns what the program is to be told.
  CUresult finish(CUresult result);

 private:
  void plan_chosen();
  void plan_with_earlier_runs(EarlierRuns& runs);
  bool plan_pass_or_timing(EarlierRuns& runs, EarlierRuns::Progress& progress);
  void plan_count();
  void resume_job(const Kernel& kernel);

  void open_job();
  void claim_twin();
  void require_rerunnable() const;
  void require_measurable(const Kernel& kernel);
  void save_memory();
  bool start_pass();
  bool measure_this_launch();
  void end_pass();
  CUresult rerun();
  void release_counters();
  void fail_job(std::string problem);
  void conclude_job();
  void save_job_for_next_run(EarlierRuns& runs);
  void release_snapshot();

  // Returns the problem, if `step` throws.
  std::optional<std::string> attempt(const std::function<void()>& step);

  GpuState& gpu_;
  ProcessState& shared_;
  const LaunchCall call_;
  const StreamKey queue_;
  const std::uint32_t correlation_;

  std::optional<LaunchResult> outcome_;  // if it is chosen
  std::shared_ptr<InstrumentedKernel> twin_;
  std::optional<CounterReadback::Reading> reading_;
  bool wants_rerun_ = false;
  std::optional<Snapshot> snapshot_;
  std::optional<MeasuringJob> job_;
  bool is_resumed_job_ = false;  // it measures an earlier launch, and this one only lends a pass
  bool is_measuring_ = false;
  bool holds_counters_ = false;
  bool was_busy_ = false;
  Path progress_file_;
};

}  // namespace warpmeter::instrument
