#include "run/whole_run.h"

#include "base/error.h"
#include "doctor/trials.h"
#include "readers/open.h"
#include "run/run_records.h"
#include "run/run_summary.h"
#include "run/self_test.h"
#include "terminal/progress.h"
#include "terminal/terminal.h"

namespace warpmeter::run {
namespace {

using namespace std::chrono_literals;

constexpr Duration import_slice = 50ms;
// A program that ends within this time of its window needs no early report.
constexpr Duration early_report_delay = 2s;
constexpr Duration settling_timeout = 6s;
// Each early report reads all the captures again, so they are spaced by this many times their cost.
constexpr int rest_per_report = 10;

Notice explain_lack_of_cuda(bool has_orphans) {
  const doctor::TrialResult cuda = doctor::try_cuda();
  if (cuda.works && has_orphans)
    return make_notice(cause::still_running, "It had not begun to use CUDA.");
  return make_notice(cuda.works ? cause::no_cuda_use : cuda.cause, cuda.detail);
}

}  // namespace

WholeRun::WholeRun(const RunOptions& options, const OutputName& output, ControlServer* control,
                   const Presenter& present)
    : options_(options),
      output_(output),
      control_(control),
      present_(present),
      recording_(output, options.settings.origin, describe_run(options)),
      reports_early_(options.reports_early && !options.settings.count) {
  if (!options.quiet) recording_.cache_events();
}

std::uint64_t WholeRun::windows_closed() const {
  const report::RunState state = recording_.state();
  return state.open_windows == 0 ? state.most_windows_closed : 0;
}

SessionStatus::State WholeRun::state() const {
  using enum SessionStatus::State;
  if (job_ || stopping_client_) return writing;
  return recording_.state().open_windows > 0 ? recording : waiting;
}

void WholeRun::handle(Client client) {
  using Command = ControlRequest::Command;
  const Command command = client.request.command;
  if (command == Command::capture || command == Command::start)
    return client.refuse("that recording was not started with --on-demand");
  if (command == Command::stop && recording_.state().windows_opened == 0)
    return client.refuse("nothing has been recorded yet");
  if (command == Command::stop && (was_stopped_ || windows_presented_))
    return client.refuse("the collection has already ended");
  was_stopped_ = true;
  control_->end_recording();
  if (command != Command::stop) return client.confirm();
  client.ask_to_wait();
  stopping_client_ = std::move(client);
}

bool WholeRun::is_last_window_over() const {
  const capture::Settings& settings = options_.settings;
  return was_stopped_ || (settings.window_limit > 0 && windows_closed() >= settings.window_limit) ||
         (settings.duration &&
          monotonic_now() >= settings.origin + settings.delay + *settings.duration);
}

OutputName WholeRun::next_output() const {
  if (!early_report_) return output_;
  const std::int64_t modified_ns = modification_time_ns(early_report_->path);
  const bool is_taken = modified_ns != 0 && modified_ns != early_report_->modified_ns;
  return is_taken ? output_ : output_.replacing(early_report_->path);
}

void WholeRun::begin_early_report_if_due() {
  const report::RunState state = recording_.state();
  const MonotonicTime now = monotonic_now();
  const bool is_last = is_last_window_over();
  if (state.open_windows > 0 && !was_stopped_) return all_closed_since_.reset();
  if (state.windows_opened == windows_in_job_ && (job_is_last_ || !is_last)) return;
  if (!all_closed_since_) all_closed_since_ = now;
  const Duration waited = now - *all_closed_since_;
  if (!recording_.has_settled() && waited < settling_timeout) return;
  if (!stopping_client_ && (waited < early_report_delay || (now < next_early_report_ && !is_last)))
    return;
  // --kill is about to end the program.
  if (state.windows_opened == 0 || (is_last && options_.kill_signal && !stopping_client_)) return;

  windows_in_job_ = state.windows_opened;
  job_is_last_ = is_last;
  job_started_ = now;
  const CaptureFolder::RemainingCaptures remains = recording_.remains();
  if (!remains.complete)
    throw Error("the report must wait for the program's end, since it has removed captures");
  std::vector<CapturePart> parts;
  for (const Path& folder : remains.folders) {
    for (const Path& path : report::captures_in(folder)) {
      CapturePart& part = parts.emplace_back(CapturePart{File::open_to_read(path), {}});
      if (part.capture.locked_by_another())
        part.excerpt.read_until = instant_now(options_.settings.origin);
    }
  }
  job_.emplace(std::move(parts), next_output());
}

void WholeRun::conclude_early_report() {
  const Path report = std::exchange(job_, {})->result();
  const MonotonicTime now = monotonic_now();
  next_early_report_ = now + rest_per_report * (now - job_started_);
  early_report_ = {report, modification_time_ns(report)};
  if (!job_is_last_) {
    if (!options_.quiet)
      terminal::print_message(sformat("{} has the windows so far", report.native()));
    return;
  }
  if (stopping_client_)
    std::exchange(stopping_client_, {})->confirm(std::filesystem::absolute(report));
  if (std::exchange(windows_presented_, windows_in_job_)) return windows_presented_.reset();
  report::Profile profile(readers::open_file(report));
  present_(profile, report);
}

bool WholeRun::poll() {
  self_test::answer_requests(directory());
  if (const auto spare = capture::existing_fallback_folder(directory()))
    self_test::answer_requests(*spare);
  const bool caught_up = recording_.import_new_records(import_slice);
  try {
    if (job_ && job_->is_done()) conclude_early_report();
    if (!job_ && caught_up && reports_early_) begin_early_report_if_due();
  } catch (const std::exception& error) {
    if (stopping_client_) std::exchange(stopping_client_, {})->refuse(error.what());
    terminal::print_message(error.what(), terminal::Style::warning);
  }
  return caught_up;
}

void WholeRun::note_program_ended() {
  reports_early_ = false;
  while (job_) poll();
}

// Returns the report's path, or nullopt if no report could be written.
std::optional<Path> WholeRun::write_report(const RunEnd& end, bool has_orphans) {
  try {
    std::optional<terminal::Progress> progress(std::in_place, "writing the report",
                                               !options_.quiet);
    while (!recording_.import_new_records(import_slice)) {
    }
    if (!recording_.cuda_used()) recording_.add(explain_lack_of_cuda(has_orphans));
    if (windows_presented_ != recording_.state().windows_opened) windows_presented_.reset();
    recording_.add(end);
    if (early_report_) recording_.set_output(next_output());
    const PlacedReport report = recording_.finish();
    progress.reset();
    if (!report.warning.empty() && !options_.output.temporary)
      terminal::print_message(report.warning, terminal::Style::warning);
    if (stopping_client_) stopping_client_->confirm(std::filesystem::absolute(report.path));
    return report.path;
  } catch (const Error& error) {
    if (stopping_client_) stopping_client_->refuse(error.what());
    print_what_remains(recording_.remains(), error.what());
    return std::nullopt;
  }
}

bool WholeRun::finish(const RunEnd& end, bool has_orphans) {
  const std::optional<Path> report = write_report(end, has_orphans);
  if (windows_presented_) {
    print_fatal_signal(end);
    return true;
  }
  const std::vector<Path> sources = report ? std::vector{*report} : recording_.remains().folders;
  // A summary of only some of the captures would be mistaken for a summary of the whole run.
  if (sources.size() != 1 || (!report && !recording_.remains().complete)) return true;
  report::ReportSource source = readers::open_file(sources.front());
  if (report) source.cache = recording_.take_cached_events();
  report::Profile profile(std::move(source));
  present_(profile, report.value_or(Path{}));
  return !options_.metrics.requires_hardware() || profile.all<MeasuredLaunch>().empty() ||
         !profile.all<Measurement>().empty();
}

}  // namespace warpmeter::run
