#include "compat/nvprof/flags.h"

#include <array>

#include "base/text.h"
#include "compat/launch_filter.h"

namespace warpmeter::compat::nvprof {
namespace {

using enum Use;

// clang-format off
constexpr auto flags = std::to_array<Flag>({
    {"-m,--metrics", "LIST|all", read, "nvprof's names, or warpmeter's. Every launch is taken."},
    {"--analysis-metrics", "", read, "The same as --metrics all."},
    {"--query-metrics", "", read, "List nvprof's metrics that warpmeter has."},
    {"--kernels", "REGEX|::REGEX:N", read, "Only of these kernels, or of their Nth launch."},
    {"-s,--print-summary", "", read, "GPU activities and API calls. This is the default."},
    {"--print-gpu-summary", "", read, "Only the first."},
    {"--print-api-summary", "", read, "Only the second."},
    {"--print-gpu-trace", "", read, "Each kernel, copy and memset, or each launch's metrics."},
    {"--print-api-trace", "", read, "Each call."},
    {"--profile-api-trace", "none|runtime|driver|all", read, "none leaves the calls out."},
    {"--trace", "gpu|api", read, "Print only that."},
    {"--csv", "", read, "Print CSV."},
    {"-u,--normalized-time-unit", "s|ms|us|ns|col|auto", read, "The unit of times."},
    {"--demangling", truth, read, "If off, print mangled names."},
    {"--log-file", "FILE", read, "Print there. %1 is standard output."},
    {"--quiet", "", read, "Print nothing but warnings."},
    {"-o,--output-profile,--export-profile", "FILE", passed, "--output"},
    {"-f,--force-overwrite", "", passed, "--force"},
    {"-i,--import-profile", "FILE", read, "Print that, or any file that warpmeter reads."},
    {"--profile-from-start", truth, read, "If off, only after cudaProfilerStart."},
    {"-t,--timeout", "SECONDS", read, "End the program this long after its start."},
    {"-V,--version", "", read, "Print the version."},
    {"--replay-mode", "disabled|kernel|application", read, "How a launch is run again."},
    {"--vendor-kernels", "", read, "warpmeter's --vendor-kernels."},
    {"--counters", "auto|hardware|software", read, "warpmeter's --counters."},

    {"--profile-child-processes", "", needless},
    {"--unified-memory-profiling --track-memory-allocations --device-buffer-size "
     "--device-cdp-buffer-size --profiling-semaphore-pool-size --event-collection-mode "
     "--continuous-sampling-interval --pc-sampling-period --skip-kernel-replay-save-restore "
     "--context-name --process-name --stream-name --openacc-summary-mode --cpu-profiling-frequency "
     "--cpu-profiling-max-depth --cpu-profiling-mode --cpu-profiling-percentage-threshold "
     "--cpu-profiling-scope --cpu-profiling-show-library --cpu-profiling-thread-mode "
     "--cpu-profiling-unwind-stack", "VALUE", needless},

    {"-e,--events", "LIST", lacking, "have events, only metrics"},
    {"--query-events", "", lacking, "have events, only metrics"},
    {"--aggregate-mode", "VALUE", lacking, "count each SM apart", "on"},
    {"--devices", "LIST", lacking, "choose launches by GPU", "all"},
    {"--concurrent-kernels", "VALUE", lacking, "run kernels one at a time", "on"},
    {"--profile-all-processes", "", lacking, "record processes that it did not start"},
    {"-a,--source-level-analysis", "LIST", lacking, "print that; `warpmeter stats -r source` does"},
    {"--system-profiling", "VALUE", lacking, "print that; `warpmeter run --gpu-metrics` does"},
    {"--cpu-profiling --cpu-thread-tracing", "VALUE", lacking, "sample the CPU"},
    {"--openacc-profiling --openmp-profiling --annotate-mpi --kernel-latency-timestamps", "VALUE",
     lacking, "trace anything but CUDA and NVTX"},
    {"--dependency-analysis --print-dependency-analysis-trace --print-summary-per-gpu "
     "--print-openacc-constructs --print-openacc-summary --print-openacc-trace "
     "--print-openmp-summary --print-nvlink-topology --print-pci-topology", "", lacking,
     "print that"},
});
// clang-format on

}  // namespace

CommandLine read_command_line(const Words& arguments) {
  return {{"nvprof [OPTIONS] PROGRAM [ARG...]",
           "Is `warpmeter run` under nvprof's flags and layouts, as warpmeter also is through a "
           "link of that name. It works on the GPUs that nvprof refuses.",
           flags},
          arguments};
}

void pass_to_run(CommandLine& line, const Metrics& metrics) {
  if (!line.is_on("--profile-from-start", true)) line.pass("--capture-range", "cudaProfilerApi");
  if (line.has("--timeout")) {
    line.pass("--duration", line.value("--timeout"));
    line.pass("--kill", "TERM");
  }
  if (metrics.empty()) return;
  for (const Metric& metric : metrics) line.pass("--metrics", metric.spelling());
  if (line.has("--vendor-kernels")) line.own_options.emplace_back("--vendor-kernels");
  if (line.has("--counters")) line.pass("--counters", line.value("--counters"));
  pass_replay_mode(line);
  LaunchFilter filter;
  const std::string kernels = line.value("--kernels");
  // A name alone may have scopes, but begins with no colon, and has none by itself.
  const std::size_t colon = kernels.rfind(':');
  if (colon != std::string::npos && (kernels.starts_with(':') || kernels[colon - 1] != ':')) {
    filter.read_path(line, "--kernels", posix_pattern);
  } else {
    filter.pattern = posix_pattern(kernels);
  }
  filter.pass_to(line);
}

}  // namespace warpmeter::compat::nvprof
