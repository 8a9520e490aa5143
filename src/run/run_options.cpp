#include "run/run_options.h"

#include "base/error.h"
#include "base/signals.h"
#include "base/text.h"
#include "base/units.h"
#include "nvidia/cupti_search.h"
#include "telemetry/scrape.h"

namespace warpmeter::run {
namespace {

using capture::Stacks;
using capture::Trigger;

void check_window(capture::Settings& settings) {
  if (!settings.nvtx_ranges.empty()) {
    if (settings.trigger == Trigger::profiler_api) {
      throw UsageError("--nvtx-capture cannot be combined with --capture-range cudaProfilerApi");
    }
    settings.trigger = Trigger::nvtx;
  } else if (settings.trigger == Trigger::nvtx) {
    throw UsageError("--capture-range nvtx needs the range's name, as in --nvtx-capture step");
  }
  if (settings.duration == Duration{}) throw UsageError("a --duration of 0 would record nothing");
}

std::uint32_t parse_window_limit(std::string_view word) {
  if (word == "repeat") return 0;
  if (word == "stop") return 1;
  constexpr std::string_view prefix = "repeat:";
  const auto limit = word.starts_with(prefix) ? parse_integer(word.substr(prefix.size())) : 0;
  if (!limit || *limit < 1 || *limit > INT32_MAX)
    throw UsageError("--capture-range-end must be repeat, stop or repeat:N, not '{}'", word);
  return static_cast<std::uint32_t>(*limit);
}

void check_long_run(RunOptions& run) {
  using namespace std::chrono_literals;
  capture::Settings& settings = run.settings;
  if (run.on_stall && *run.on_stall < 1s) throw UsageError("--on-stall must be at least 1s");
  if (run.on_stall && !settings.keep_last) settings.keep_last = 30s;
  if (settings.keep_last == Duration{}) throw UsageError("a --keep-last of 0 would keep nothing");
  if (settings.keep_last && run.gpu_metrics)
    throw UsageError(
        "--gpu-metrics cannot be combined with --keep-last: `warpmeter serve` keeps those");
  settings.on_demand = settings.on_demand || settings.keep_last;
  if (settings.on_demand && (settings.trigger != Trigger::none || settings.duration ||
                             settings.delay > Duration{} || settings.report_per_window)) {
    throw UsageError(
        "--on-demand cannot be combined with a delay, a duration or a capture range: "
        "`warpmeter capture` sets its windows");
  }
  if (settings.report_per_window && settings.trigger == Trigger::none)
    throw UsageError("--report-per-window needs --capture-range or --nvtx-capture");
  if (settings.writes_segments() && settings.count)
    throw UsageError("--metrics cannot be combined with --on-demand or --report-per-window");
  if (settings.report_per_window) run.output.first_suffix = ".1";
}

}  // namespace

Path checked_cupti(const Path& path) {
  std::error_code unreadable;
  if (!std::filesystem::exists(path, unreadable) || nvidia::cupti_at(path).empty()) {
    throw UsageError("there is no CUPTI at {} (from --cupti or WARPMETER_CUPTI)", path.native());
  }
  return std::filesystem::absolute(path);
}

RunOptions RunOptions::parse(const Words& arguments, UnavailableMetrics unavailable) {
  RunOptions run;
  run.metrics = MetricOptions(unavailable);
  capture::Settings& settings = run.settings;
  std::optional<Duration> delay;
  std::string cupti = get_nonempty_variable("WARPMETER_CUPTI").value_or("");

  cmdline::Options options(
      "run [OPTIONS] [--] PROGRAM [ARG...]",
      "Runs PROGRAM and records its CUDA work, and that of the processes it starts. "
      "Prints a summary on standard error, writes a report, and exits with the "
      "program's status.");
  options.string("-o,--output", "NAME", run.output.pattern,
                 "Write NAME.wmrep. %p is warpmeter's process id, %h the host, %n the first free "
                 "number, %r the rank, %q{VAR} an environment variable. The default is report%n. "
                 "Under mpirun, srun or torchrun, -HOST-rankN is appended to a name that all ranks "
                 "would share.");
  options.flag("-f,--force", run.output.replace, "Overwrite an existing report.");
  options.flag("-q,--quiet", run.quiet, "Print only warnings and errors.");
  run.metrics.add_to(options, settings);
  options.choice("--stacks", settings.stacks,
                 {{"auto", Stacks::automatic},
                  {"none", Stacks::none},
                  {"python", Stacks::python},
                  {"all", Stacks::all}},
                 "Which frames to record for each launch, copy, wait and allocation. auto, the "
                 "default, has Python, PyTorch's operators and C++. all adds the native frames of "
                 "libraries under Python.");
  options.choice("--sample-host", settings.sample_host, {{"on", true}, {"off", false}},
                 "Sample what the host's threads are doing, to explain the GPU's idle time. The "
                 "default is on.");
  options.flag("--shapes", settings.shapes,
               "Also record PyTorch's tensor sizes, and the path of each nn.Module. This can "
               "double the time of a launch-bound step.");
  options.flag("--gpu-metrics", run.gpu_metrics,
               "Sample GPU metrics onto the timeline: SM, tensor, DRAM and link activity, clocks, "
               "power and more. Each comes from the best available source.");
  options.integer("--gpu-metrics-frequency", run.gpu_metrics_frequency,
                  "The sampling rate of the hardware counters in Hz, up to 200000. The default is "
                  "10000, and 0 leaves the counters free for other tools.");
  options.string("--dcgm", "ADDRESS", run.dcgm,
                 "The address of a running dcgm-exporter, for the GPU metrics that hardware "
                 "counters and GPM cannot provide.");
  options.duration("--delay", delay, "Begin recording after this long: 2, 1.5s, 300ms, 5m.");
  options.duration("--duration", settings.duration, "Record for this long.");
  options.choice(
      "--capture-range", settings.trigger,
      {{"none", Trigger::none},
       {"cudaProfilerApi", Trigger::profiler_api},
       {"nvtx", Trigger::nvtx}},
      "Record only between cudaProfilerStart and cudaProfilerStop, or inside an NVTX range.");
  const auto add_range = [&](const std::string& range) {
    if (range.empty()) throw UsageError("--nvtx-capture cannot be empty");
    settings.nvtx_ranges += (settings.nvtx_ranges.empty() ? "" : "\n") + range;
  };
  options.value("-p,--nvtx-capture", "RANGE[@DOMAIN]", add_range,
                "Record inside this NVTX range. Repeat the option for more ranges. Implies "
                "--capture-range nvtx.");
  options.value(
      "--capture-range-end", "repeat|stop|repeat:N",
      [&](const std::string& word) { settings.window_limit = parse_window_limit(word); },
      "Record every capture range (the default), only the first, or the first N.");
  options.suggest({"repeat", "stop"});
  options.flag("--report-per-window", settings.report_per_window,
               "Write NAME.1.wmrep, NAME.2.wmrep and so on, as each capture range ends.");
  options.flag("--on-demand", settings.on_demand,
               "Record nothing until `warpmeter capture` asks, as often as it does.");
  options.duration("--keep-last", settings.keep_last,
                   "Record all the time, and keep only this much. It is written on `warpmeter "
                   "capture`, on a crash, and at the end. Implies --on-demand.");
  options.duration("--on-stall", run.on_stall,
                   "Also write what is kept when GPU work has made no progress for this long. "
                   "Implies --keep-last, of 30s by default.");
  const auto parse_signal = [&](const std::string& word) {
    run.kill_signal = signal_named(word);
    if (!run.kill_signal) throw UsageError("--kill takes a signal such as TERM, not '{}'", word);
  };
  options.value("--kill", "SIGNAL", parse_signal,
                "Send this signal to the program and its descendants once --duration has passed, "
                "or the capture range has ended with --capture-range-end stop.");
  options.suggest({"TERM", "INT", "KILL"});
  options.flag("--all-calls", settings.all_calls,
               "Also record trivial calls such as cudaGetDevice, and which stream or event each "
               "wait was for. This slows PyTorch down.");
  options.string("--cupti", "PATH", cupti,
                 "Use this CUPTI library, or the one in this folder, and do not search. "
                 "WARPMETER_CUPTI does the same.");
  run.command = options.parse_before_command(arguments);

  settings.delay = delay.value_or(Duration{});
  if (!cupti.empty()) settings.cupti = checked_cupti(cupti);
  check_window(settings);
  if (settings.shapes && settings.stacks == Stacks::none)
    throw UsageError("--shapes cannot be combined with --stacks none");
  if (run.kill_signal && !settings.duration && !run.ends_with_range())
    throw UsageError("--kill needs --duration, or a capture range with --capture-range-end stop");
  if (run.gpu_metrics_frequency > 200'000U)
    throw UsageError("--gpu-metrics-frequency must be at most 200000");
  if (!run.dcgm.empty()) const telemetry::Scraper validated(run.dcgm);
  run.gpu_metrics |= run.gpu_metrics_frequency || !run.dcgm.empty();
  run.metrics.apply(settings);
  check_long_run(run);
  return run;
}

std::string RunOptions::describe_window() const {
  Words parts;
  if (settings.delay > Duration{})
    parts.push_back(sformat("--delay {:g}", to_seconds(settings.delay)));
  if (settings.duration)
    parts.push_back(sformat("--duration {:g}", to_seconds(*settings.duration)));
  if (settings.trigger == Trigger::profiler_api)
    parts.emplace_back("--capture-range cudaProfilerApi");
  if (settings.trigger == Trigger::nvtx) {
    for (const std::string_view range : split(settings.nvtx_ranges, '\n'))
      parts.push_back("--nvtx-capture " + shell_quote(range));
  }
  if (ends_with_range()) {
    parts.push_back(settings.window_limit == 1
                        ? "--capture-range-end stop"
                        : sformat("--capture-range-end repeat:{}", settings.window_limit));
  }
  if (settings.keep_last) {
    parts.push_back(sformat("--keep-last {:g}", to_seconds(*settings.keep_last)));
  } else if (settings.on_demand) {
    parts.emplace_back("--on-demand");
  }
  return join(parts, " ");
}

}  // namespace warpmeter::run
