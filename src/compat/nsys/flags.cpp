#include "compat/nsys/flags.h"

#include <array>

#include "base/error.h"
#include "base/text.h"
#include "base/units.h"

namespace warpmeter::compat::nsys {
namespace {

using enum Use;

constexpr std::string_view other_tracing = "trace anything but CUDA and NVTX";
constexpr std::string_view python_tracing = "look inside Python";
constexpr std::string_view sessions = "run sessions or plugins";

// clang-format off
constexpr auto profile_flags = std::to_array<Flag>({
    {"-o,--output", "NAME", read, "Write NAME.nsys-rep, in warpmeter's format."},
    {"-f,--force-overwrite", truth, read, "Replace files of those names."},
    {"-t,--trace", "LIST", read, "cuda and nvtx are always traced, and nothing else is."},
    {"--stats", truth, read, "Print nsys's tables, and write NAME.sqlite."},
    {"--export", "sqlite|none", read, "Also write NAME.sqlite."},
    {"-y,--delay", "SECONDS", passed, "--delay"},
    {"-d,--duration", "SECONDS", read, "Record for this long, and then send the signal of --kill."},
    {"--kill", "none|sigterm|sigkill", read, "The default is sigterm. A number will do too."},
    {"-c,--capture-range", "none|cudaProfilerApi|nvtx", read, "Record only inside such a range."},
    {"-p,--nvtx-capture", "RANGE[@DOMAIN]", read, "The range for --capture-range nvtx."},
    {"--capture-range-end", "stop-shutdown|stop|repeat", read,
     "The default also sends the signal of --kill. All repeats go into one report."},
    {"--stop-on-range-end", truth, read, "An older spelling of stop-shutdown."},
    {"--gpu-metrics-device,--gpu-metrics-devices", "all|none|help", read,
     "warpmeter's --gpu-metrics, which samples every GPU. help lists them."},
    {"--gpu-metrics-frequency", "HZ", read, "How often the counters are sampled."},
    {"--cuda-trace-all-apis", truth, read, "warpmeter's --all-calls."},
    {"-e,--env-var", "A=B[,C=D]", read, "Set variables for the program."},

    {"--cuda-memory-usage --trace-fork-before-exec --flush-on-cudaprofilerstop -x,--stop-on-exit "
     "--resolve-symbols", truth, needless},
    {"--cuda-flush-interval --wait --gpu-metrics-set --mpi-impl --osrt-threshold "
     "--osrt-backtrace-threshold --osrt-backtrace-depth --osrt-backtrace-stack-size "
     "--sampling-period --sampling-frequency --samples-per-backtrace --python-sampling-frequency "
     "--event-sampling-interval --event-sampling-frequency --debug-symbols --hotkey-capture "
     "--ftrace-keep-user-config --ib-net-info-output --start-frame-index --session-new",
     "VALUE", needless},

    {"-s,--sample --cpuctxsw -b,--backtrace --cudabacktrace --event-sample --cpu-core-events "
     "--cpu-core-metrics --cpu-socket-events --cpu-socket-metrics --os-events --ftrace",
     "VALUE", lacking, "sample the CPU"},
    {"--python-sampling --python-backtrace --python-functions-trace --pytorch --dask",
     "VALUE", lacking, python_tracing},
    {"--opengl-gpu-workload --vulkan-gpu-workload --gpuctxsw --gpu-video-device --nic-metrics "
     "--storage-metrics --syscall --ib-net-info-devices --ib-net-info-files --duration-frames "
     "--ib-switch-metrics-device --ib-switch-congestion-device",
     "VALUE", lacking, other_tracing},
    {"--cuda-um-cpu-page-faults --cuda-um-gpu-page-faults", truth, lacking,
     "record page faults, only migrations"},
    {"--cuda-event-trace", "VALUE", lacking, "time CUDA events on the GPU", "false auto"},
    {"--cuda-graph-trace", "VALUE", lacking, "record a graph as a whole, only its kernels",
     "node node:host-only"},
    {"--nvtx-domain-include --nvtx-domain-exclude", "LIST", lacking, "leave out NVTX domains", ""},
    {"-w,--show-output", truth, lacking, "hide the program's output", "true"},
    {"-n,--inherit-environment", truth, lacking, "clear the environment", "true"},
    {"-Y,--start-later", truth, lacking, sessions},
    {"--enable --command-file --auto-report-name", "VALUE", lacking, sessions},
    {"--run-as", "USER", lacking, "change users", ""},
});

// `stats` takes all but the last, and `analyze` all but the first.
constexpr auto table_flags = std::to_array<Flag>({
    {"-r,--report", "NAME[:base|:mangled],...", read, "The reports. --help-reports lists them."},
    {"--help-reports,--help-rules", "", read, "List them."},
    {"-f,--format", "column|table|csv|tsv|json", read, "One for each report; the last repeats."},
    {"-o,--output", "BASE", read, "Write BASE_REPORT.csv. '.' is the input's name, '-' the console."},
    {"--force-overwrite", truth, read, "Replace those files."},
    {"--timeunit", "ns|us|ms|s", read, "The unit of times."},
    {"--filter-time", "[START]/[END]", passed, "--filter-time"},
    {"--filter-nvtx", "NAME[@DOMAIN][/INDEX]", passed, "--filter-nvtx"},
    {"--sqlite", "FILE", read, "Where the export that comes with reading a .nsys-rep goes."},
    {"--force-export", truth, read, "Replace that export."},
    {"-q,--quiet", "", read, "Print only the tables."},
    {"--report-dir", "DIR", lacking, "run reports of other people's", ""},
    {"-r,--rule", "NAME[:OPTION=N],...", read, "The rules. --help-rules lists them."},
});

constexpr auto export_flags = std::to_array<Flag>({
    {"-t,--type", "sqlite", read, "There is no other."},
    {"-o,--output", "FILE", read, "The default is the input's name, with .sqlite."},
    {"-f,--force-overwrite", truth, read, "Replace a file of that name."},
    {"-q,--quiet -l,--lazy --include-blobs --include-json --separate-strings", truth, needless},
    {"--tables --times", "LIST", lacking, "export a part", ""},
    {"--ts-normalize --ts-shift", "VALUE", lacking, "shift an export's times"},
});

constexpr auto status_flags = std::to_array<Flag>({
    {"-e,--environment", "", read, "Say what can be profiled here."},
    {"--all", "", needless},
    {"-n,--network", "", lacking, other_tracing},
    {"--session", "NAME", lacking, sessions, ""},
});
// clang-format on

// True if the recording ends there, and the program with it.
bool pass_capture_range(CommandLine& line) {
  const std::string range = line.choice("--capture-range", "none cudaProfilerApi nvtx hotkey");
  if (range == "hotkey") line.lack("--capture-range hotkey", "watch the keyboard");
  if (range == "hotkey" || range == "none") return false;
  line.pass("--capture-range", range);
  if (range == "nvtx" && line.has("--nvtx-capture"))
    line.pass("--nvtx-capture", line.value("--nvtx-capture"));

  const std::string end = line.value(
      "--capture-range-end", line.is_on("--stop-on-range-end", true) ? "stop-shutdown" : "repeat");
  if (end == "stop" || end == "stop-shutdown") {
    line.pass("--capture-range-end", "stop");
  } else if (end == "none" || end.starts_with("repeat:") || end.starts_with("repeat-shutdown:")) {
    line.lack("--capture-range-end " + end, "record other than the first range, or every one");
  } else if (end != "repeat") {
    throw UsageError("--capture-range-end is stop-shutdown, stop or repeat, not '{}'", end);
  }
  return end == "stop-shutdown";
}

void pass_window(CommandLine& line) {
  const std::string duration = line.value("--duration", "0");
  const bool timed = parse_time(duration) != Duration{};
  if (timed) line.pass("--duration", duration);
  const std::string signal = line.value("--kill", "sigterm");
  if ((pass_capture_range(line) || timed) && signal != "none") line.pass("--kill", signal);
}

}  // namespace

CommandLine read_profile(const Words& arguments) {
  CommandLine line({"nsys profile [OPTIONS] PROGRAM [ARG...]",
                    "Is `warpmeter run` under nsys's flags.", profile_flags},
                   arguments);
  std::string output = line.value("--output", "report%n");
  if (constexpr std::string_view old = ".qdrep"; output.ends_with(old))
    output.resize(output.size() - old.size());
  line.pass("--output", output);
  if (line.is_on("--force-overwrite")) line.own_options.emplace_back("--force");
  if (line.is_on("--cuda-trace-all-apis")) line.own_options.emplace_back("--all-calls");
  pass_window(line);
  if (line.value("--gpu-metrics-devices", "none") != "none") {
    line.own_options.emplace_back("--gpu-metrics");
    if (line.has("--gpu-metrics-frequency"))
      line.pass("--gpu-metrics-frequency", line.value("--gpu-metrics-frequency"));
  }
  for (const std::string& api : line.items("--trace")) {
    if (!is_listed(api, "cuda cuda-sw cuda-hw nvtx none")) line.lack(api, other_tracing);
  }
  for (const std::string& type : line.items("--export")) {
    if (type != "sqlite" && type != "none") line.lack("--export " + type, "write that format");
  }
  return line;
}

CommandLine read_stats(const Words& arguments) {
  return {{"nsys stats [OPTIONS] FILE", "Is `warpmeter stats` under nsys's flags and layouts.",
           std::span(table_flags).first(table_flags.size() - 1), false},
          arguments};
}

CommandLine read_analyze(const Words& arguments) {
  return {{"nsys analyze [OPTIONS] FILE",
           "Lists what nsys's rules look for. `warpmeter advise` also ranks it by what it costs.",
           std::span(table_flags).subspan(1), false},
          arguments};
}

CommandLine read_export(const Words& arguments) {
  return {{"nsys export [OPTIONS] FILE",
           "Is `warpmeter export --format sqlite` under nsys's flags.", export_flags, false},
          arguments};
}

CommandLine read_status(const Words& arguments) {
  return {{"nsys status -e", "Is `warpmeter doctor`, but exits with 0.", status_flags, false},
          arguments};
}

}  // namespace warpmeter::compat::nsys
