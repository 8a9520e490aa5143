#include "collector/instrument/launch_passes.h"

#include "collector/instrument/selected_launch.h"

namespace warpmeter::instrument {

LaunchMode LaunchPasses::plan(const std::shared_ptr<Kernel>& kernel) {
  plan_launch(gpu_, request_, kernel, plan_);
  return plan_.mode;
}

void LaunchPasses::start() {
  if (!traits_of(plan_.mode).substitutes_kernel) return;
  LaunchResult& result = *plan_.result;
  const RelaxedCapture relaxed(process_.driver);
  if (const auto problem = plan_.attempt([&] { begin_counting(); })) {
    result.problem = result.rerun_problem = *problem;
    std::exchange(plan_.instrumented, nullptr)->claimed = false;
    return;
  }
  if (plan_.mode == LaunchMode::replayed)
    result.rerun_problem = problem_of([&] { save_memory(); }).value_or("");
  note_instrumented_launch(process_, *counts_);
  *request_.call.function = plan_.instrumented->function;
}

CUresult LaunchPasses::finish(CUresult status) {
  using enum LaunchMode;
  if (plan_.mode == ignored) return status;
  const RelaxedCapture relaxed(process_.driver);
  const std::string failure = failure_of(process_.driver, status);
  HardwarePasses& hardware = plan_.hardware;
  hardware.end_pass();
  if (!failure.empty()) hardware.fail(failure);

  // The driver may refuse an instrumented kernel and yet accept the original, so a failure of the
  // former is followed by a launch of the latter.
  switch (mode_as_started()) {
    case ignored:
      break;
    case no_pass:
      report_without_pass();
      break;
    case instrumented:
      if (!failure.empty()) status = launch_original();
      hardware.conclude();
      report_counts(failure);
      break;
    case instrumented_and_awaited:
      if (!failure.empty()) status = launch_original();
      hardware.conclude();
      report_counts(failure.empty() ? await_launch(gpu_) : failure);
      break;
    case replayed: {
      status = failure.empty() ? replay() : launch_original();
      hardware.conclude();
      const std::string unfinished = await_launch(gpu_);
      release_snapshot(unfinished.empty());
      report_counts(failure.empty() && !counts_->buffer.is_pinned ? unfinished : failure);
      break;
    }
    case measured:
    case measured_for_earlier_launch:
      hardware.conclude();
      if (plan_.result) process_.sink.write(*plan_.result);
      break;
    case measured_across_runs:
      hardware.conclude();
      save_passes_for_next_run();
      process_.sink.write(*plan_.result);
      break;
    case timed_across_runs:
      process_.sink.write(*plan_.result);
      break;
  }
  return status;
}

// A launch falls back to a simpler mode than the planned one if `start` could not prepare it.
LaunchMode LaunchPasses::mode_as_started() const {
  if (traits_of(plan_.mode).substitutes_kernel && !counts_) return LaunchMode::no_pass;
  if (plan_.mode == LaunchMode::replayed && !snapshot_) {
    return counts_->buffer.is_pinned ? LaunchMode::instrumented
                                     : LaunchMode::instrumented_and_awaited;
  }
  return plan_.mode;
}

void LaunchPasses::begin_counting() {
  const nvidia::LaunchDriver& driver = process_.driver;
  const auto& [copy, original, bytes] = plan_.instrumented->constants;
  if (bytes > 0) {
    driver.check(driver.copy_async(copy, original, bytes, request_.stream.handle),
                 "copy its constant memory");
  }
  counts_ = process_.readback.begin(*plan_.result, plan_.instrumented,
                                    traits_of(plan_.mode).access == GpuAccess::exclusive);
}

void LaunchPasses::save_memory() {
  gpu_.restore_kernel.load(request_.stream.context);
  snapshot_.emplace(process_.driver, *plan_.instrumented, request_.call);
  process_.own_activity.expect_replay(request_.correlation);
}

CUresult LaunchPasses::launch_original() {
  return relaunch(process_.driver, request_.call, request_.stream.handle);
}

// Each iteration starts with the output of one complete execution in memory, so an exception before
// `restore` leaves the program with correct results.
CUresult LaunchPasses::replay() {
  HardwarePasses& hardware = plan_.hardware;
  CUresult status = CUDA_SUCCESS;
  const auto problem = problem_of([&] {
    gpu_.idle_barrier.await_own_work();
    snapshot_->require_complete(process_.readback.read_now(*counts_));
    for (;;) {
      snapshot_->restore(gpu_.restore_kernel);
      hardware.start_pass();
      status = launch_original();
      hardware.end_pass();
      if (status != CUDA_SUCCESS) {
        if (hardware.has_job()) hardware.fail(failure_of(process_.driver, status));
        status = launch_original();
      }
      // After a second failure memory stays restored and the program gets the error, exactly as if
      // its own launch had failed.
      process_.driver.check(status, "replay it");
      if (!hardware.needs_more_passes()) return;
      // The original has no probes, so `restore` relies on the instrumented kernel's write map.
      if (plan_.result->kernel->hazards->nondeterministic)
        throw Error("the addresses that it writes may depend on timing");
    }
  });
  plan_.result->rerun_problem = problem.value_or("");
  return status;
}

// Freeing memory waits for the GPU with no timeout, so it is put off if the GPU is still busy.
void LaunchPasses::release_snapshot(bool gpu_is_idle) {
  if (!gpu_is_idle) gpu_.unfreed_snapshots.push_back(std::move(*snapshot_));
  snapshot_.reset();
}

void LaunchPasses::save_passes_for_next_run() {
  LaunchResult& result = *plan_.result;
  const bool job_has_ended = result.measured.has_value();
  const auto problem = problem_of([&] {
    EarlierRuns::Progress progress{.measured = result.measured};
    if (!job_has_ended) progress.passes = std::move(plan_.hardware.passes());
    EarlierRuns::save(plan_.progress_file, progress);
    if (!job_has_ended || wants_probes(process_.settings, result.measured))
      process_.earlier_runs->request_another_run();
  });
  result.counted = process_.settings.probes;
  result.problem = problem.value_or(needs_another_run);
  if (!job_has_ended) result.measured = {result.problem};
}

// A launch that leaves a job in the backlog must stay selected, since later launches complete it.
void LaunchPasses::report_without_pass() {
  const bool may_postpone = plan_.met_busy_gpu && !plan_.hardware.has_job();
  plan_.hardware.conclude();
  if (may_postpone) {
    postpone_or_report(process_, request_.stream.context, std::move(*plan_.result));
  } else {
    process_.sink.write(*plan_.result);
  }
}

// The instrumented kernel has counted even if it ran only for a replay, so its counts serve as the
// fallback where the hardware counters failed.
void LaunchPasses::report_counts(const std::string& failure) {
  LaunchResult& result = *plan_.result;
  const bool hardware_failed = result.measured && !result.measured->problem.empty();
  result.counted |= hardware_failed && process_.settings.fall_back_to_probes;
  counts_->result = std::move(result);
  process_.readback.end(std::move(*counts_), failure);
}

}  // namespace warpmeter::instrument
