#include "collector/instrument/launch_passes.h"

namespace warpmeter::instrument {
namespace {

using capture::Replay;

constexpr const char* needs_another_run = "the program was not run often enough";

Launch by_function(const Kernel& kernel, Launch launch) {
  launch.function = kernel.function;
  return launch;
}

bool has_values(const std::optional<HardwareResult>& measured) {
  return measured && measured->problem.empty();
}

// Probes are asked for outright, or to stand in where the hardware counters gave nothing.
bool wants_probes(const capture::Settings& settings,
                  const std::optional<HardwareResult>& measured) {
  return settings.probes || (settings.fall_back && !has_values(measured));
}

}  // namespace

std::optional<LaunchResult> choose(ProcessState& shared, const std::shared_ptr<Kernel>& kernel,
                                   const Launch& launch, CUcontext context,
                                   std::uint32_t correlation) {
  if (!kernel->wanted || !shared.selection.takes(context, by_function(*kernel, launch)))
    return std::nullopt;
  LaunchResult outcome{kernel, launch, monotonic_now(), correlation};
  shared.backlog.drop_postponed(context, outcome);
  return outcome;
}

// Runs of the program are matched by their chosen launches, which must not depend on timing.
bool pass_on_refused(ProcessState& shared, CUcontext context, LaunchResult outcome, bool was_busy) {
  const bool postponed =
      was_busy && !shared.earlier_runs &&
      shared.selection.put_back(context, by_function(*outcome.kernel, outcome.launch));
  if (postponed) {
    shared.backlog.postpone(context, std::move(outcome));
  } else {
    shared.sink.write(outcome);
  }
  return postponed;
}

void note_twin(ProcessState& shared, const CounterReadback::Reading& reading) {
  const InstrumentedKernel& twin = *reading.twin;
  int registers = 0;
  shared.driver.function_attribute(&registers, CU_FUNC_ATTRIBUTE_NUM_REGS, twin.kernel->function);
  shared.own_activity.add_instrumented_launch(
      reading.outcome.correlation, {twin.kernel->name, reading.outcome.launch, twin.registers,
                                    static_cast<unsigned>(registers), twin.constants.bytes});
}

std::optional<std::string> LaunchPasses::attempt(const std::function<void()>& step) {
  try {
    step();
    return std::nullopt;
  } catch (const std::exception& error) {
    was_busy_ |= dynamic_cast<const GpuBusy*>(&error) != nullptr;
    return error.what();
  }
}

void LaunchPasses::plan(const std::shared_ptr<Kernel>& kernel) {
  outcome_ = choose(shared_, kernel, call_.launch, queue_.context, correlation_);
  const bool has_earlier_job = shared_.backlog.has_job(queue_.context, *kernel, call_.launch);
  if (!outcome_ && !has_earlier_job) return;
  const RelaxedCapture relaxed(shared_.driver);
  if (shared_.earlier_runs) return plan_with_earlier_runs(*shared_.earlier_runs);
  if (!has_earlier_job) return plan_chosen();
  if (outcome_) {
    outcome_->measured = {"an earlier launch of its kernel and shape still needed passes"};
    if (shared_.settings.probes) plan_count();
  }
  if (!twin_) resume_job(*kernel);
}

void LaunchPasses::plan_chosen() {
  const capture::Settings& settings = shared_.settings;
  if (gpu_.meter.is_wanted()) open_job();
  if (settings.probes) {
    plan_count();
  } else if (job_ && job_->pass_count > 1) {
    // The twin then runs only to tell which bytes are to be put back between the passes.
    const auto problem = attempt([&] {
      require_rerunnable();
      claim_twin();
    });
    outcome_->rerun_problem = problem.value_or("");
    wants_rerun_ = !problem;
  }
  if (twin_ || (job_ && measure_this_launch())) return;
  if (!settings.probes && settings.fall_back) plan_count();
}

void LaunchPasses::plan_count() {
  outcome_->counted = true;
  outcome_->problem = attempt([&] { claim_twin(); }).value_or("");
  if (!shared_.settings.timed || shared_.earlier_runs) return;
  outcome_->rerun_problem = outcome_->problem;
  if (!twin_) return;
  outcome_->rerun_problem = attempt([&] {
                              require_rerunnable();
                              gpu_.idle.await();
                            }).value_or("");
  wants_rerun_ = outcome_->rerun_problem.empty();
}

// Each run makes the next pass. The one with probes comes last, since that run's report is kept.
void LaunchPasses::plan_with_earlier_runs(EarlierRuns& runs) {
  progress_file_ = runs.file_of(gpu_.device, *outcome_);
  std::optional<EarlierRuns::Progress> progress = runs.load(progress_file_);
  if (!progress) {
    constexpr const char* unmatched = "the program's first run had no such launch";
    progress = {.measured = HardwareResult{unmatched}, .was_timed = true};
    outcome_->rerun_problem = unmatched;
  }
  bool is_planned = false;
  if (const auto problem = attempt([&] { is_planned = plan_pass_or_timing(runs, *progress); }))
    outcome_->rerun_problem = *problem;
  if (is_planned) return;
  if (gpu_.meter.is_wanted()) outcome_->measured = progress->measured;
  outcome_->earlier_duration = progress->duration;
  if (wants_probes(shared_.settings, progress->measured)) plan_count();
}

bool LaunchPasses::plan_pass_or_timing(EarlierRuns& runs, EarlierRuns::Progress& progress) {
  const capture::Settings& settings = shared_.settings;
  if (gpu_.meter.is_wanted() && !progress.measured) {
    open_job();
    if (job_) job_->passes = std::exchange(progress.passes, {});
    if (job_ && measure_this_launch()) return true;
    progress.measured = outcome_->measured;
    EarlierRuns::save(progress_file_, progress);
  }
  const bool may_be_counted = (settings.probes || settings.fall_back) &&
                              (!outcome_->kernel->from_vendor || settings.vendor_kernels);
  if (!settings.timed || !may_be_counted || has_values(progress.measured) || progress.was_timed)
    return false;
  progress.was_timed = true;
  EarlierRuns::save(progress_file_, progress);
  runs.ask_for_another_run();
  shared_.own_activity.await_duration(correlation_,
                                      [file = progress_file_, progress](Duration duration) mutable {
                                        progress.duration = duration;
                                        EarlierRuns::save(file, progress);
                                      });
  outcome_->counted = true;
  outcome_->problem = needs_another_run;
  return true;
}

// A twin may need more registers than the original, and so keep out a kernel that another waits
// for.
void LaunchPasses::claim_twin() {
  shared_.waiting.require_none_outside(queue_);
  twin_ = gpu_.twins.claim(outcome_->kernel, outcome_->launch, queue_);
}

void LaunchPasses::require_rerunnable() const {
  const Kernel& kernel = *outcome_->kernel;
  if (shared_.settings.replay == Replay::none) throw Error("--replay none forbids that");
  if (!kernel.why_it_may_wait.empty()) throw Error("{}", kernel.why_it_may_wait);
  if (!kernel.hazards) throw Error("it is in one of NVIDIA's libraries");
  if (kernel.hazards->system_scope)
    throw Error(
        "it has volatile or system-wide accesses, which the host or a peer may be watching");
  if (kernel.hazards->unseen_writes)
    throw Error("it may write through TMA or a surface, or discard data, which cannot be undone");
  if (kernel.hazards->synchronizes && shared_.shares_memory)
    throw Error("it has atomics, and the program shares GPU memory with other processes");
  if (shared_.uses_multicast) throw Error("the program uses multicast memory");
}

// The counters let no other kernel run beside this one, and reading them waits for it.
void LaunchPasses::require_measurable(const Kernel& kernel) {
  if (!kernel.why_it_may_wait.empty()) throw Error("{}", kernel.why_it_may_wait);
  gpu_.meter.require_no_recent_refusal();
  gpu_.idle.await();
  require_memory_reserve(shared_.driver);
}

void LaunchPasses::open_job() {
  const auto problem = attempt([&] {
    require_measurable(*outcome_->kernel);
    job_ = {.outcome = *outcome_, .pass_count = gpu_.meter.pass_count(queue_.context)};
  });
  if (problem) outcome_->measured = {*problem};
}

// The job stays in the backlog if this launch cannot serve it.
void LaunchPasses::resume_job(const Kernel& kernel) {
  if (attempt([&] { require_measurable(kernel); })) return;
  shared_.readings.collect();  // its counts must be written before its measurements
  job_ = shared_.backlog.resume(queue_.context, kernel, call_.launch);
  if (!job_) return;
  is_resumed_job_ = true;
  if (job_->passes.next > 0) ++job_->launches;
  measure_this_launch();
}

bool LaunchPasses::start_pass() {
  const auto problem = attempt([&] { gpu_.meter.start(queue_.context, job_->passes); });
  if (problem) fail_job(*problem);
  holds_counters_ = is_measuring_ = !problem;
  return is_measuring_;
}

bool LaunchPasses::measure_this_launch() {
  if (start_pass()) shared_.own_activity.add_measured(correlation_, job_->outcome.kernel->name);
  return is_measuring_;
}

void LaunchPasses::end_pass() {
  if (!std::exchange(is_measuring_, false)) return;
  if (const auto problem = attempt([&] { gpu_.meter.stop(queue_.context, job_->passes); }))
    fail_job(*problem);
}

void LaunchPasses::release_counters() {
  if (std::exchange(holds_counters_, false)) gpu_.meter.release();
}

void LaunchPasses::fail_job(std::string problem) {
  release_counters();
  LaunchResult& owner = is_resumed_job_ ? job_->outcome : *outcome_;
  owner.measured = {std::move(problem)};
  if (is_resumed_job_) shared_.sink.write(owner);
  job_.reset();
}

void LaunchPasses::start() {
  if (!twin_) return;
  const nvidia::LaunchDriver& driver = shared_.driver;
  const RelaxedCapture relaxed(driver);
  const auto problem = attempt([&] {
    const InstrumentedKernel::Constants& constants = twin_->constants;
    if (constants.bytes > 0) {
      driver.check(
          driver.copy_async(constants.own, constants.original, constants.bytes, queue_.stream),
          "copy its constants");
    }
    reading_ = shared_.readings.begin(*outcome_, twin_);
  });
  if (problem) {
    outcome_->problem = outcome_->rerun_problem = *problem;
    std::exchange(twin_, nullptr)->claimed = false;
    return;
  }
  if (wants_rerun_) outcome_->rerun_problem = attempt([&] { save_memory(); }).value_or("");
  note_twin(shared_, *reading_);
  *call_.function = twin_->function;
}

void LaunchPasses::save_memory() {
  gpu_.restore_kernel.load(queue_.context);
  snapshot_.emplace(shared_.driver, *twin_, call_);
  shared_.own_activity.expect_rerun(correlation_);
}

// Each turn begins with the results of a whole run in memory, and stopping anywhere before the
// undoing leaves them there.
CUresult LaunchPasses::rerun() {
  CUresult result = CUDA_SUCCESS;
  const auto problem = attempt([&] {
    gpu_.idle.await_own_work();
    snapshot_->require_complete(shared_.readings.read_now(*reading_));
    for (bool again = true; again;) {
      snapshot_->restore(gpu_.restore_kernel);
      if (job_) start_pass();
      result = launch_again(shared_.driver, call_, queue_.stream);
      end_pass();
      if (result != CUDA_SUCCESS) {
        if (job_) fail_job(failure_of(shared_.driver, result));
        result = launch_again(shared_.driver, call_, queue_.stream);
      }
      // The launch stays undone, as if the program's own call had failed. The program is told so.
      shared_.driver.check(result, "launch it again");
      again = job_ && !job_->passes.complete;
      // The original has no probes, so it is undone by the twin's marks.
      if (again && outcome_->kernel->hazards->nondeterministic)
        throw Error("which bytes it writes may depend on timing");
    }
  });
  outcome_->rerun_problem = problem.value_or("");
  return result;
}

void LaunchPasses::release_snapshot() {
  if (snapshot_ && attempt([&] { gpu_.idle.await_own_work(); }))
    gpu_.stranded.push_back(std::move(*snapshot_));
  snapshot_.reset();
}

void LaunchPasses::save_job_for_next_run(EarlierRuns& runs) {
  const bool is_over = outcome_->measured.has_value();
  const capture::Settings& settings = shared_.settings;
  const auto problem = attempt([&] {
    EarlierRuns::save(progress_file_,
                      {.passes = is_over ? nvidia::CounterPasses{} : std::move(job_->passes),
                       .measured = outcome_->measured});
    if (!is_over || wants_probes(settings, outcome_->measured)) runs.ask_for_another_run();
  });
  if (!is_over) outcome_->measured = {problem.value_or(needs_another_run)};
  outcome_->counted = settings.probes;
  outcome_->problem = problem.value_or(needs_another_run);
}

void LaunchPasses::conclude_job() {
  release_counters();
  LaunchResult& owner = is_resumed_job_ ? job_->outcome : *outcome_;
  if (job_->passes.complete) {
    HardwareResult measured{.launches = job_->launches};
    measured.problem =
        attempt([&] { measured.values = gpu_.meter.evaluate(job_->passes); }).value_or("");
    owner.measured = std::move(measured);
    if (is_resumed_job_) shared_.sink.write(owner);
  } else if (!shared_.earlier_runs) {
    job_->outcome.rerun_problem = owner.rerun_problem;
    shared_.backlog.suspend(queue_.context, std::move(*job_));
    was_busy_ = false;
  }
}

CUresult LaunchPasses::finish(CUresult result) {
  if (!makes_pass()) return result;
  const RelaxedCapture relaxed(shared_.driver);
  const std::string failure = failure_of(shared_.driver, result);
  const bool made_pass = is_measuring_;
  end_pass();
  if (job_ && !failure.empty()) fail_job(failure);
  if (snapshot_ && failure.empty()) result = rerun();
  // The driver may refuse a twin where it would take the original.
  if (reading_ && !failure.empty()) result = launch_again(shared_.driver, call_, queue_.stream);
  if (job_) conclude_job();
  release_snapshot();
  if (made_pass && shared_.earlier_runs) save_job_for_next_run(*shared_.earlier_runs);
  if (!outcome_) return result;

  if (reading_) {
    // The twin has counted in any case, which is what is wanted where the hardware gives nothing.
    const bool unmeasured = outcome_->measured && !outcome_->measured->problem.empty();
    outcome_->counted |= unmeasured && shared_.settings.fall_back;
    reading_->outcome = std::move(*outcome_);
    shared_.readings.end(std::move(*reading_), failure);
  } else {
    pass_on_refused(shared_, queue_.context, std::move(*outcome_), was_busy_ && !made_pass);
  }
  return result;
}

}  // namespace warpmeter::instrument
