#include "compat/nsys/flags.h"

#include <array>

#include "base/error.h"
#include "base/text.h"
#include "base/units.h"

namespace warpmeter::compat::nsys {
namespace {

using enum Handling;

constexpr std::string_view other_tracing = "trace anything but CUDA, NVTX and system calls";
constexpr std::string_view python_tracing = "put ranges around Python functions";
constexpr std::string_view plugins = "run plugins or command files";

// clang-format off
constexpr auto profile_flags = std::to_array<Flag>({
    {"-o,--output", "NAME", handled, "Write NAME.nsys-rep, in warpmeter's format."},
    {"-f,--force-overwrite", optional_bool, handled, "Overwrite existing output files."},
    {"-t,--trace", "LIST", handled, "cuda and nvtx are always traced. osrt samples the system calls that threads wait in."},
    {"-s,--sample", "process-tree|none", handled,
     "Sample the host's threads. none stops that, unless osrt or --python-sampling needs it."},
    {"--python-sampling", optional_bool, handled, "Sample the host's threads, with Python's stacks."},
    {"--cudabacktrace", "LIST|none", handled,
     "The same as warpmeter's --stacks all, for every kind of call. none records no native frames."},
    {"--python-backtrace", "cuda|none", handled, "Record Python's stack at CUDA calls."},
    {"--pytorch", "LIST|none", handled, "The same as warpmeter's --shapes."},
    {"--stats", optional_bool, handled, "Print nsys's tables, and write NAME.sqlite."},
    {"--export", "sqlite|none", handled, "Also write NAME.sqlite."},
    {"-y,--delay", "SECONDS", handled, "Begin recording after this long."},
    {"-d,--duration", "SECONDS", handled,
     "Record for this long, and then send the signal of --kill."},
    {"--kill", "none|sigterm|sigkill", handled,
     "The signal that ends the program, by name or number. The default is sigterm."},
    {"-c,--capture-range", "none|cudaProfilerApi|nvtx", handled,
     "Record only inside this kind of range."},
    {"-p,--nvtx-capture", "RANGE[@DOMAIN]", handled, "The range for --capture-range nvtx."},
    {"--capture-range-end", "stop-shutdown|stop|repeat[:N]", handled,
     "The default, stop-shutdown, also sends the signal of --kill, as does repeat-shutdown:N. With N, "
     "each range gets its own report. Otherwise they go into one."},
    {"--session-new,--session", "NAME", handled, "The name for `nsys stop --session`."},
    {"-Y,--start-later", optional_bool, handled, "Record nothing until `nsys start`."},
    {"--stop-on-range-end", optional_bool, handled,
     "The older form of --capture-range-end stop-shutdown."},
    {"--gpu-metrics-device,--gpu-metrics-devices", "all|none|help", handled,
     "The same as warpmeter's --gpu-metrics, which samples every GPU. help lists the GPUs."},
    {"--gpu-metrics-frequency", "HZ", handled, "The sampling rate of the hardware counters."},
    {"--cuda-trace-all-apis", optional_bool, handled, "The same as warpmeter's --all-calls."},
    {"-e,--env-var", "A=B[,C=D]", handled, "Set environment variables for the program."},

    {"--cuda-memory-usage --trace-fork-before-exec --flush-on-cudaprofilerstop -x,--stop-on-exit "
     "--resolve-symbols", optional_bool, ignored},
    {"--cuda-flush-interval --wait --gpu-metrics-set --mpi-impl --osrt-threshold "
     "--osrt-backtrace-threshold --osrt-backtrace-depth --osrt-backtrace-stack-size "
     "--sampling-period --sampling-frequency --samples-per-backtrace --python-sampling-frequency "
     "--event-sampling-interval --event-sampling-frequency --debug-symbols --hotkey-capture "
     "--ftrace-keep-user-config --ib-net-info-output --start-frame-index "
     "-b,--backtrace",
     "VALUE", ignored},

    {"--cpuctxsw --event-sample --cpu-core-events "
     "--cpu-core-metrics --cpu-socket-events --cpu-socket-metrics --os-events --ftrace",
     "VALUE", unsupported, "record the CPU's events"},
    {"--python-functions-trace --dask",
     "VALUE", unsupported, python_tracing},
    {"--opengl-gpu-workload --vulkan-gpu-workload --gpuctxsw --gpu-video-device --nic-metrics "
     "--storage-metrics --syscall --ib-net-info-devices --ib-net-info-files --duration-frames "
     "--ib-switch-metrics-device --ib-switch-congestion-device",
     "VALUE", unsupported, other_tracing},
    {"--cuda-um-cpu-page-faults --cuda-um-gpu-page-faults", optional_bool, unsupported,
     "record page faults, only migrations"},
    {"--cuda-event-trace", "VALUE", unsupported, "time CUDA events on the GPU", "false auto"},
    {"--cuda-graph-trace", "VALUE", unsupported, "record a graph as a whole, only its kernels",
     "node node:host-only"},
    {"--nvtx-domain-include --nvtx-domain-exclude", "LIST", unsupported,
     "leave out NVTX domains", ""},
    {"-w,--show-output", optional_bool, unsupported, "hide the program's output", "true"},
    {"-n,--inherit-environment", optional_bool, unsupported, "clear the environment", "true"},
    {"--enable --command-file --auto-report-name", "VALUE", unsupported, plugins},
    {"--run-as", "USER", unsupported, "change users", ""},
});

// `stats` accepts every row but the last, and `analyze` every row but the first.
constexpr auto table_flags = std::to_array<Flag>({
    {"-r,--report", "NAME[:nvtx-name][:base|:mangled],...", handled,
     "The reports to print. --help-reports lists them."},
    {"--help-reports,--help-rules", "", handled, "List the reports or rules."},
    {"-f,--format", "column|table|csv|tsv|json", handled,
     "A format for each report. The last one also applies to the remaining reports."},
    {"-o,--output", "BASE", handled,
     "Write BASE_REPORT.csv. '.' means the input's name, and '-' standard output."},
    {"--force-overwrite", optional_bool, handled, "Overwrite existing output files."},
    {"--timeunit", "ns|us|ms|s", handled, "The unit of times."},
    {"--filter-time", "[START]/[END]", forwarded, "--filter-time"},
    {"--filter-nvtx", "NAME[@DOMAIN][/INDEX]", forwarded, "--filter-nvtx"},
    {"--sqlite", "FILE", handled,
     "The name of the SQLite export that is written when a .nsys-rep is read."},
    {"--force-export", optional_bool, handled, "Overwrite an existing SQLite export."},
    {"-q,--quiet", "", handled, "Print only the tables."},
    {"--report-dir", "DIR", unsupported, "run custom report scripts", ""},
    {"-r,--rule", "NAME[:OPTION=N],...", handled, "The rules to run. --help-rules lists them."},
});

constexpr auto export_flags = std::to_array<Flag>({
    {"-t,--type", "sqlite", handled, "The export format. Only sqlite is supported."},
    {"-o,--output", "FILE", handled,
     "The file to write. The default is the input's name, with .sqlite."},
    {"-f,--force-overwrite", optional_bool, handled, "Overwrite an existing file."},
    {"-q,--quiet -l,--lazy --include-blobs --include-json --separate-strings", optional_bool,
     ignored},
    {"--tables --times", "LIST", unsupported, "export part of a report", ""},
    {"--ts-normalize --ts-shift", "VALUE", unsupported, "shift an export's times"},
});

constexpr auto status_flags = std::to_array<Flag>({
    {"-e,--environment", "", handled, "Print what can be profiled on this machine."},
    {"--all", "", ignored},
    {"-n,--network", "", unsupported, other_tracing},
    {"--session", "NAME", unsupported, "give a session's status here; `nsys sessions list` does", ""},
});
// clang-format on

// Returns true if the program is to be killed at the end of the last capture range.
bool forward_capture_range(CommandLine& line) {
  const std::string range = line.choice("--capture-range", "none cudaProfilerApi nvtx hotkey");
  if (range == "hotkey") line.note_unsupported("--capture-range hotkey", "watch the keyboard");
  if (range == "hotkey" || range == "none") return false;
  line.forward("--capture-range", range);
  if (range == "nvtx" && line.has("--nvtx-capture"))
    line.forward("--nvtx-capture", line.value("--nvtx-capture"));

  const std::string end = line.value(
      "--capture-range-end", line.is_on("--stop-on-range-end", true) ? "stop-shutdown" : "repeat");
  if (end == "stop" || end == "stop-shutdown") {
    line.forward("--capture-range-end", "stop");
  } else if (end.starts_with("repeat:") || end.starts_with("repeat-shutdown:")) {
    // The count may be followed by when nsys is to write the reports: sync, async or defer.
    const std::string_view count = first_part(std::string_view(end).substr(end.find(':') + 1), ':');
    if (!is_listed(count, "sync async defer"))
      line.forward("--capture-range-end", sformat("repeat:{}", count));
    line.forwarded_options.emplace_back("--report-per-window");
  } else if (end == "none") {
    line.note_unsupported("--capture-range-end none",
                          "ignore the end of a range; use stop or repeat");
  } else if (end != "repeat") {
    throw UsageError(
        "--capture-range-end must be stop-shutdown, stop, repeat[:N] or repeat-shutdown:N, not "
        "'{}'",
        end);
  }
  return end == "stop-shutdown" || end.starts_with("repeat-shutdown:");
}

void forward_capture_window(CommandLine& line) {
  const std::string duration = line.value("--duration", "0");
  const bool timed = parse_time(duration) != Duration{};
  if (timed) line.forward("--duration", duration);
  const std::string signal = line.value("--kill", "sigterm");
  if ((forward_capture_range(line) || timed) && signal != "none") line.forward("--kill", signal);
}

// Stacks and samples are on unless they are turned off by name.
void forward_stacks(CommandLine& line) {
  const auto wants = [&](std::string_view flag) {
    return !is_listed(line.value(flag, "none"), "none false");
  };
  if (wants("--pytorch")) line.forwarded_options.emplace_back("--shapes");
  if (wants("--cudabacktrace")) {
    line.forward("--stacks", "all");
  } else if (line.has("--cudabacktrace") && !wants("--pytorch")) {
    line.forward("--stacks", wants("--python-backtrace") ? "python" : "none");
  }
  if (line.value("--sample") == "system-wide")
    line.note_unsupported("--sample system-wide", "sample other programs");
  const bool needs_samples =
      line.is_on("--python-sampling") || std::ranges::count(line.items("--trace"), "osrt") > 0;
  if (line.value("--sample") == "none" && !needs_samples) line.forward("--sample-host", "off");
}

CommandLine forward_recording(CommandLine line, bool starts_later) {
  std::string output = line.value("--output", "report%n");
  if (constexpr std::string_view old = ".qdrep"; output.ends_with(old))
    output.resize(output.size() - old.size());
  line.forward("--output", output);
  if (line.is_on("--force-overwrite")) line.forwarded_options.emplace_back("--force");
  if (line.is_on("--cuda-trace-all-apis")) line.forwarded_options.emplace_back("--all-calls");
  if (starts_later || line.is_on("--start-later")) {
    line.forwarded_options.emplace_back("--on-demand");
    for (const char* flag : {"--delay", "--duration", "--capture-range"}) {
      if (line.has(flag)) line.note_unsupported(flag, "set other windows beside `nsys start`");
    }
  } else {
    if (line.has("--delay")) line.forward("--delay", line.value("--delay"));
    forward_capture_window(line);
  }
  forward_stacks(line);
  if (line.value("--gpu-metrics-devices", "none") != "none") {
    line.forwarded_options.emplace_back("--gpu-metrics");
    if (line.has("--gpu-metrics-frequency"))
      line.forward("--gpu-metrics-frequency", line.value("--gpu-metrics-frequency"));
  }
  for (const std::string& api : line.items("--trace")) {
    if (!is_listed(api, "cuda cuda-sw cuda-hw nvtx osrt none"))
      line.note_unsupported(api, other_tracing);
  }
  for (const std::string& type : line.items("--export")) {
    if (type != "sqlite" && type != "none")
      line.note_unsupported("--export " + type, "write that format");
  }
  return line;
}

}  // namespace

CommandLine parse_profile(const Words& arguments) {
  return forward_recording({{"nsys profile [OPTIONS] PROGRAM [ARG...]",
                             "Runs `warpmeter run` with nsys's flags.", profile_flags},
                            arguments},
                           false);
}

CommandLine parse_launch(const Words& arguments) {
  return forward_recording({{"nsys launch [OPTIONS] PROGRAM [ARG...]",
                             "Runs `warpmeter run --on-demand` with nsys's flags.", profile_flags},
                            arguments},
                           true);
}

CommandLine parse_stats(const Words& arguments) {
  return {
      {"nsys stats [OPTIONS] FILE", "Runs `warpmeter stats` with nsys's flags and output layouts.",
       std::span(table_flags).first(table_flags.size() - 1), false},
      arguments};
}

CommandLine parse_analyze(const Words& arguments) {
  return {{"nsys analyze [OPTIONS] FILE",
           "Lists the events that nsys's analysis rules look for. `warpmeter advise` also ranks "
           "such problems by their cost.",
           std::span(table_flags).subspan(1), false},
          arguments};
}

CommandLine parse_export(const Words& arguments) {
  return {{"nsys export [OPTIONS] FILE",
           "Runs `warpmeter export --format sqlite` with nsys's flags.", export_flags, false},
          arguments};
}

CommandLine parse_status(const Words& arguments) {
  return {{"nsys status -e", "Runs `warpmeter doctor`, but exits with status 0 whatever it finds.",
           status_flags, false},
          arguments};
}

}  // namespace warpmeter::compat::nsys
