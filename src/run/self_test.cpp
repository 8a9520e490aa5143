#include "run/self_test.h"

#include <unistd.h>

#include "analysis/metrics/launch_counts.h"
#include "base/error.h"
#include "base/subprocess.h"
#include "base/temporary_path.h"
#include "base/text.h"
#include "cmdline/options.h"
#include "readers/open.h"
#include "run/injection.h"
#include "run/self_test_kernel.h"
#include "sass/architecture.h"
#include "terminal/terminal.h"

namespace warpmeter::run {
namespace {

constexpr std::string_view passed = "passed";

// Empty if the user has no home.
Path cache_file(const capture::SelfTestRequest& question) {
  const auto home = get_nonempty_variable("HOME");
  const Path cache =
      get_nonempty_variable("XDG_CACHE_HOME").value_or(home ? *home + "/.cache" : "");
  if (cache.empty()) return {};
  return cache / "warpmeter" /
         sformat("self-test-{}-sm_{}-{}", WARPMETER_VERSION, question.sm, question.driver);
}

// What is wrong with the counts, if anything. Throws if there is nothing to judge.
std::string judge_counts(const Path& captures) {
  const report::Profile profile(readers::open_file(captures));
  const auto launches = analysis::read_launch_counts(profile);
  if (launches.empty()) {
    const auto notices = profile.all<Notice>();
    throw Error("its launch was not seen. {}", notices.empty() ? "" : notices.front().detail);
  }
  const analysis::LaunchCounts& launch = launches.front();
  if (!launch.problem.empty()) throw Error("its kernel was not counted: {}", launch.problem);
  for (const auto& [what, counted, known] :
       {std::tuple{"FFMA", launch.sum(&OpcodeCount::enabled_threads, "FFMA"),
                   self_test::multiply_adds},
        {"STG", launch.sum(&OpcodeCount::enabled_threads, "STG"), self_test::stores},
        {"sectors", launch.sum(&AccessCount::units, analysis::global_loads),
         self_test::loaded_sectors},
        {"wavefronts", launch.sum(&AccessCount::units, analysis::shared_accesses),
         self_test::wavefronts}}) {
    if (counted != known) return sformat("it counted {} {}, not {}", counted, what, known);
  }
  return "";
}

// One run of the kernel under the collector, whose captures last as long as this does.
class Attempt {
 public:
  Attempt(const TestTarget& target, const Path& scratch, capture::Settings settings)
      : captures_([&] { return create_private_directory(scratch / "warpmeter-self-test-"); }) {
    settings.directory = captures_.path();
    settings.origin = monotonic_now();
    settings.cupti = target.cupti;
    Words command{executable_path(), std::string(self_test::command), std::to_string(target.sm)};
    if (target.ordinal) command.push_back(std::to_string(*target.ordinal));
    try {
      output_ = output_of(command, injection(settings, find_collector()), doctor::trial_limit());
    } catch (const Error& error) {
      output_ = error.what();
    }
  }

  [[nodiscard]] const Path& captures() const { return captures_.path(); }
  [[nodiscard]] bool crashed() const { return output_.empty(); }

  // Throws if it did not get as far as results.
  [[nodiscard]] bool gave_right_results() const {
    if (contains(output_, self_test::wrong_results)) return false;
    if (contains(output_, self_test::right_results)) return true;
    throw Error("{}", crashed() ? "it crashed or hung" : split(output_, '\n').front());
  }

 private:
  TemporaryPath captures_;
  std::string output_;
};

// What went wrong, if anything. Throws if the test could not be run.
std::string find_fault(const TestTarget& target, const Path& scratch) {
  for (const bool borrow : {false, true}) {
    const Attempt attempt(
        target, scratch,
        {.count = true, .accesses = true, .self_testing = true, .always_borrow = borrow});
    if (!attempt.gave_right_results()) return "probes changed its kernel's results";
    if (std::string fault = judge_counts(attempt.captures()); !fault.empty()) return fault;
  }
  return "";
}

// Where the temporary folder is no good, that is a finding of its own.
Path scratch_for_trials() {
  for (const Path& folder :
       {Path(get_nonempty_variable("TMPDIR").value_or("/tmp")), Path("/dev/shm")}) {
    std::error_code unknown;
    if (::access(folder.c_str(), W_OK) == 0 &&
        std::filesystem::space(folder, unknown).available > 1'000'000)
      return folder;
  }
  return ".";
}

void remember(const Path& file, std::string_view verdict) {
  if (file.empty()) return;
  try {
    std::filesystem::create_directories(file.parent_path());
    write_line(file, verdict);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): it is then run each time
  }
}

}  // namespace

doctor::TrialResult try_tracing(const TestTarget& target) {
  try {
    const Attempt attempt(target, scratch_for_trials(), {});
    if (attempt.crashed())
      return {.cause = std::string(cause::driver_fault),
              .detail = "A traced launch crashed, or hung."};
    static_cast<void>(attempt.gave_right_results());
    const report::Profile profile(readers::open_file(attempt.captures()));
    doctor::TrialResult trial{.works = !profile.all<Kernel>().empty(),
                              .detail = "A launch left no record."};
    for (const Notice& notice : profile.all<Notice>()) {
      if (notice.cause == cause::unified_memory_unavailable || !trial.cause.empty()) continue;
      trial.cause = notice.cause;
      trial.detail = notice.detail;
    }
    if (trial.works && trial.cause.empty()) trial.detail.clear();
    return trial;
  } catch (const std::exception& error) {
    return {.detail = error.what()};
  }
}

doctor::TrialResult try_counting(const TestTarget& target) {
  try {
    sass::architecture_of(target.sm);
    std::string fault = find_fault(target, scratch_for_trials());
    return {.works = fault.empty(), .detail = std::move(fault)};
  } catch (const std::exception& error) {
    return {.detail = error.what()};
  }
}

std::optional<std::string> cached_self_test_result(const capture::SelfTestRequest& question) {
  const auto line = read_line(cache_file(question));
  if (!line || line->empty()) return std::nullopt;
  return *line == passed ? "" : *line;
}

std::string run_self_test(const capture::SelfTestRequest& question, const Path& scratch) {
  try {
    const std::string fault = find_fault({question.sm, question.cupti}, scratch);
    const std::string verdict =
        fault.empty() ? ""
                      : sformat("counting failed its self-test on sm_{}: {}", question.sm, fault);
    remember(cache_file(question), verdict.empty() ? passed : verdict);
    return verdict;
  } catch (const Error& error) {
    return sformat("the self-test could not be run on sm_{}: {}", question.sm, error.what());
  }
}

void answer_self_test_requests(const Path& captures) {
  try {
    for (const capture::SelfTestRequest& question : capture::pending_self_test_requests(captures)) {
      const auto cached = cached_self_test_result(question);
      const std::string refusal = cached ? *cached : run_self_test(question, captures);
      if (!refusal.empty())
        terminal::print_message("nothing will be counted: " + refusal, terminal::Style::warning);
      capture::answer_self_test_request(captures, question, refusal);
    }
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): who asked gives up in time
  }
}

}  // namespace warpmeter::run
