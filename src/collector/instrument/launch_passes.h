// Carries out one kernel launch, from its call's entry callback to its exit callback, in one of the
// modes of launch_mode.h.
#pragma once

#include "collector/instrument/launch_plan.h"

namespace warpmeter::instrument {

class LaunchPasses {
 public:
  LaunchPasses(GpuState& gpu, const LaunchRequest& request)
      : gpu_(gpu), process_(gpu.process), request_(request), plan_(gpu, request.stream.context) {}

  // Decides the mode. Call it under the gate's lock. If the mode needs exclusive access, hold the
  // lock until `finish` has returned.
  LaunchMode plan(const std::shared_ptr<Kernel>& kernel);
  // Queues the work that must precede the launch, and substitutes the instrumented kernel.
  void start();
  // Call it with the status that the driver returned. Returns the status for the program.
  CUresult finish(CUresult status);

 private:
  [[nodiscard]] LaunchMode mode_as_started() const;
  void begin_counting();
  void save_memory();
  CUresult launch_original();
  CUresult replay();
  void prepare_replay(CUresult& status);
  bool replay_original(CUresult& status);
  void time_warps(CUresult& status);
  [[nodiscard]] bool reports_counts() const;
  void save_passes_for_next_run();
  void report_without_pass();
  void report_counts(const std::string& failure);

  GpuState& gpu_;
  ProcessState& process_;
  const LaunchRequest request_;
  LaunchPlan plan_;
  std::optional<PendingCounts> counts_;  // set once the instrumented kernel is ready to run
  std::optional<Snapshot> snapshot_;     // set once memory has been saved for a replay
};

}  // namespace warpmeter::instrument
