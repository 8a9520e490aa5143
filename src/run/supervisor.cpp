#include "run/supervisor.h"

#include "base/error.h"
#include "run/application_replay.h"
#include "run/clock_drift.h"
#include "run/injection.h"
#include "run/long_run.h"
#include "run/profiled_process.h"
#include "run/visible_gpus.h"
#include "run/whole_run.h"
#include "terminal/progress.h"

namespace warpmeter::run {
namespace {

using namespace std::chrono_literals;

constexpr Duration poll_period = 50ms;
// How long to wait for a process that outlives the program to start using CUDA, or to exit after an
// interrupt.
constexpr Duration orphan_timeout = 2s;
// How long the collector gets to flush the end of the capture window before --kill takes effect.
constexpr Duration kill_grace = 1s;

// One run of the program, from its start to the end of the processes that it left behind.
class Supervision {
 public:
  explicit Supervision(RunOptions& options) : options_(options) {
    options.settings.origin = monotonic_now();
    if (options.session_name.empty() && !options.settings.writes_segments()) return;
    try {
      options.settings.control = control_.emplace(options).orders().id();
    } catch (const SystemError& error) {
      if (options.settings.writes_segments()) throw;
      terminal::print_message(sformat("{}, so `nsys stop` cannot find this run", error.what()),
                              terminal::Style::warning);
    }
  }

  ControlServer* control() { return control_ ? &*control_ : nullptr; }
  ProfiledProcess& child() { return *child_; }

  // Returns the shell's status if the program cannot be started.
  std::optional<int> start(LiveRun& recording) {
    options_.settings.directory = recording.directory();
    warn_of_other_injections(collector_);
    if (!options_.settings.on_demand) sampler_.emplace(options_);
    try {
      child_.emplace(options_.command, injection_environment(options_.settings, collector_),
                     witness_);
    } catch (const SystemError& error) {
      terminal::print_message(error.what(), terminal::Style::error);
      return error.code() == ENOENT ? 127 : 126;
    }
    if (control_) control_->set_program(child_->pid());
    recording.keep_captures();
    return std::nullopt;
  }

  RunEnd wait_for_program(LiveRun& recording) {
    const capture::Settings& settings = options_.settings;
    std::optional<int> signal = options_.kill_signal;
    if (settings.duration) window_end_ = settings.origin + settings.delay + *settings.duration;
    while (!child_->status()) {
      child_->wait(poll(recording) ? poll_period : Duration{});
      if (options_.ends_with_range() && recording.windows_closed() >= settings.window_limit)
        window_end_ = std::min(window_end_, monotonic_now());
      if (signal && monotonic_now() - kill_grace >= window_end_)
        child_->send(*std::exchange(signal, {}));
    }
    return {instant_now(settings.origin), child_->status()->code, child_->status()->signal};
  }

  // A launcher may exit and leave the real work running.
  void wait_for_orphans(LiveRun& recording) {
    if (const auto notice = find_clock_drift(clocks_at_start_, ClockReading::now()))
      recording.add(*notice);
    if (const auto notice = sampler_ ? sampler_->finish() : std::nullopt) recording.add(*notice);
    const terminal::Progress progress(
        "waiting for processes that the program left running (Ctrl-C stops)", !options_.quiet);
    for (MonotonicTime deadline = monotonic_now() + orphan_timeout;;) {
      const bool caught_up = poll(recording);
      const bool still_recording = recording.others_recording();
      if (!child_->has_orphans() && !still_recording) break;
      if (still_recording && !child_->interrupted()) deadline = monotonic_now() + orphan_timeout;
      if (monotonic_now() >= deadline) break;
      child_->wait(caught_up ? poll_period : Duration{});
    }
    if (control_) control_->stop_listening();
  }

 private:
  bool poll(LiveRun& recording) {
    while (auto client = control_ ? control_->next_request(recording.state()) : std::nullopt) {
      const ControlRequest request = client->request;
      recording.handle(std::move(*client));
      if (control_->orders().window().end != latest_instant && !options_.settings.on_demand)
        window_end_ = std::min(window_end_, monotonic_now());
      if (request.command != ControlRequest::Command::shutdown) continue;
      control_->stop_listening();
      if (request.signal) child_->send(*request.signal);
    }
    return recording.poll();
  }

  RunOptions& options_;
  const Path collector_ = find_collector();
  const Path witness_ = find_signal_witness();
  const ClockReading clocks_at_start_ = ClockReading::now();
  std::optional<ControlServer> control_;
  std::optional<SamplerProcess> sampler_;
  std::optional<ProfiledProcess> child_;
  MonotonicTime window_end_ = MonotonicTime::max();  // of the last window
};

// Once the program has run, a failure in warpmeter must not change the exit status.
void print_failure_of(const std::function<void()>& step) {
  try {
    step();
  } catch (const std::exception& error) {
    terminal::print_message(error.what(), terminal::Style::error);
  }
}

int run_long(RunOptions& options, const OutputName& output, const Presenter& present) {
  Supervision run(options);
  LongRun recording(options, output, *run.control(), present);
  if (const std::optional<int> failure = run.start(recording)) return *failure;
  const RunEnd end = run.wait_for_program(recording);
  print_failure_of([&] {
    recording.end_sampling();
    run.wait_for_orphans(recording);
    recording.finish(end);
  });
  return run.child().status()->shell_status();
}

// Returns the exit status, or nullopt if application replay needs another run of the program.
std::optional<int> run_whole(RunOptions& options, const OutputName& output,
                             const Presenter& present, std::optional<ApplicationReplay>& replay) {
  Supervision run(options);
  WholeRun recording(options, output, run.control(), present);
  if (const std::optional<int> failure = run.start(recording)) return failure;
  const RunEnd end = run.wait_for_program(recording);
  std::optional<int> status = run.child().status()->shell_status();
  print_failure_of([&] {
    recording.note_program_ended();
    run.wait_for_orphans(recording);
    if (replay && replay->prepare_another_run(run.child())) {
      recording.discard();
      status.reset();
    } else if (!recording.finish(end, run.child().has_orphans()) && status == 0) {
      status = 1;
    }
  });
  return status;
}

}  // namespace

int supervise(RunOptions options, const Presenter& present) {
  const OutputName output(options.output);
  options.settings.architectures = visible_architectures();
  options.metrics.drop_absent_from_sets(options.settings);
  options.metrics.check_against_gpu(options.settings);
  if (options.settings.writes_segments()) return run_long(options, output, present);
  std::optional<ApplicationReplay> replay;
  if (options.settings.replay == capture::Replay::application) replay.emplace(options);
  for (;;) {
    if (const std::optional<int> status = run_whole(options, output, present, replay))
      return *status;
  }
}

}  // namespace warpmeter::run
