#include "cli/run_options.h"

#include "analysis/kernel_metrics.h"
#include "base/error.h"
#include "base/pattern.h"
#include "base/text.h"
#include "nvidia/cupti_search.h"

namespace warpmeter::cli {
namespace {

using capture::Trigger;

void check_window(capture::Settings& settings) {
  if (!settings.nvtx_range.empty()) {
    if (settings.trigger == Trigger::profiler_api) {
      throw UsageError("--nvtx-capture does not go with --capture-range cudaProfilerApi");
    }
    settings.trigger = Trigger::nvtx;
  } else if (settings.trigger == Trigger::nvtx) {
    throw UsageError("--capture-range nvtx needs the range's name, as in --nvtx-capture step");
  }
  if (settings.duration == Nanos{}) throw UsageError("a --duration of 0 would record nothing");
}

void check_counting(RunOptions& run, const Words& metrics, std::optional<std::uint64_t> skip) {
  capture::Settings& settings = run.settings;
  const bool chooses =
      !settings.kernel_pattern.empty() || skip || settings.launch_count || settings.vendor_kernels;
  settings.count = !metrics.empty();
  if (!settings.count) {
    if (chooses)
      throw UsageError(
          "-k, -s, -c and --vendor-kernels choose what --metrics counts; add --metrics basic, for "
          "instance");
    return;
  }
  Words spellings;
  for (const auto& request : analysis::parse_metrics(join(metrics, ",")))
    spellings.push_back(request.spelling);
  run.metrics = join(spellings, ",");
  settings.launch_skip = skip.value_or(0);
  if (settings.launch_count == 0) throw UsageError("a --launch-count of 0 would count nothing");
  if (constexpr std::string_view ncu_prefix = "regex:";
      settings.kernel_pattern.starts_with(ncu_prefix)) {
    settings.kernel_pattern.erase(0, ncu_prefix.size());
  }
  const Pattern checked(settings.kernel_pattern);
  settings.always_borrow = get_setting("WARPMETER_ALWAYS_BORROW").has_value();
}

}  // namespace

Path checked_cupti(const Path& choice) {
  std::error_code unreadable;
  if (!std::filesystem::exists(choice, unreadable) || nvidia::cupti_at(choice).empty()) {
    throw UsageError("there is no CUPTI at {} (from --cupti or WARPMETER_CUPTI)", choice.native());
  }
  return std::filesystem::absolute(choice);
}

RunOptions RunOptions::parse(const Words& arguments) {
  RunOptions run;
  capture::Settings& settings = run.settings;
  std::optional<Nanos> delay;
  Words metrics;
  std::optional<std::uint64_t> skip;
  std::string cupti = get_setting("WARPMETER_CUPTI").value_or("");

  Options options("run [OPTIONS] [--] PROGRAM [ARG...]",
                  "Runs PROGRAM and records its CUDA work, and that of the processes it starts. "
                  "Prints a summary on standard error, writes a report, and exits with the "
                  "program's status.");
  options.text(
      "-o,--output", "NAME", run.output,
      "Write NAME.wmrep. %p is warpmeter's process id, %h the host, %n the first free "
      "number, %r the rank, %q{VAR} a variable. The default is report%n. Under mpirun, srun or "
      "torchrun, a name that all ranks would share gets -HOST-rankN.");
  options.flag("-f,--force", run.force, "Replace a report of that name.");
  options.flag("-q,--quiet", run.quiet, "Print only warnings and errors.");
  options.value(
      "--metrics", "LIST|SET", [&](const std::string& list) { metrics.push_back(list); },
      "Count kernels' instructions, with no hardware counters. Takes nvprof's or ncu's names, or "
      "sets such as basic, flops and all; `warpmeter metrics` lists them.");
  options.text("-k,--kernel-name", "REGEX", settings.kernel_pattern,
               "Count only kernels whose name has a match.");
  options.number("-s,--launch-skip", skip, "Pass over this many of their launches first.");
  options.number(
      "-c,--launch-count", settings.launch_count,
      "Count this many launches in a row. The default is the first of each kernel and shape.");
  options.flag("--vendor-kernels", settings.vendor_kernels,
               "Also count the kernels of cuBLAS, cuDNN and NVIDIA's other closed libraries. See "
               "that their licence allows you to.");
  options.time("--delay", delay, "Begin recording after this long: 2, 1.5s, 300ms, 5m.");
  options.time("--duration", settings.duration, "Record for this long. The program runs on.");
  options.choice(
      "--capture-range", settings.trigger,
      {{"none", Trigger::none},
       {"cudaProfilerApi", Trigger::profiler_api},
       {"nvtx", Trigger::nvtx}},
      "Record only between cudaProfilerStart and cudaProfilerStop, or inside an NVTX range.");
  options.text("-p,--nvtx-capture", "RANGE[@DOMAIN]", settings.nvtx_range,
               "The NVTX range to record. Implies --capture-range nvtx.");
  options.choice("--capture-range-end", settings.first_window_only,
                 {{"repeat", false}, {"stop", true}},
                 "Record every such range (the default), or stop after the first.");
  options.flag("--all-calls", settings.all_calls,
               "Also record trivial calls such as cudaGetDevice, and which stream or event each "
               "wait was for. This slows PyTorch down.");
  options.text("--cupti", "PATH", cupti,
               "Use this CUPTI library, or the one in this folder, and do not search. "
               "WARPMETER_CUPTI does the same.");
  run.command = options.parse_before_command(arguments);

  settings.delay = delay.value_or(Nanos{});
  if (!cupti.empty()) settings.cupti = checked_cupti(cupti);
  check_window(settings);
  check_counting(run, metrics, skip);
  return run;
}

std::string RunOptions::describe_window() const {
  Words parts;
  if (settings.delay > Nanos{})
    parts.push_back(sformat("--delay {:g}", to_seconds(settings.delay)));
  if (settings.duration)
    parts.push_back(sformat("--duration {:g}", to_seconds(*settings.duration)));
  if (settings.trigger == Trigger::profiler_api)
    parts.emplace_back("--capture-range cudaProfilerApi");
  if (settings.trigger == Trigger::nvtx) {
    parts.push_back("--nvtx-capture " + shell_quote(settings.nvtx_range));
  }
  if (settings.trigger != Trigger::none && settings.first_window_only) {
    parts.emplace_back("--capture-range-end stop");
  }
  return join(parts, " ");
}

}  // namespace warpmeter::cli
