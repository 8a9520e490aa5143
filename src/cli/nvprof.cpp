// warpmeter nvprof

#include "base/error.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cmdline/inputs.h"
#include "compat/emulation.h"
#include "compat/nvprof/flags.h"
#include "compat/nvprof/tables.h"
#include "readers/open.h"
#include "terminal/notices.h"

namespace warpmeter::cli {
namespace {

namespace nvprof = compat::nvprof;

compat::LogFile open_nvprof_log(const compat::CommandLine& line, std::string_view usual = "%2") {
  const std::string name = line.value("--log-file", usual);
  if (name == "%1" || name == "%2") return compat::LogFile(name == "%1" ? stdout : stderr);
  const Path path = run::expand_name(name);
  cmdline::refuse_to_replace(line.values("--import-profile"), path);
  return compat::LogFile(path);
}

// The tables that the command line asks for.
class Printout {
 public:
  explicit Printout(const compat::CommandLine& line)
      : line_(line),
        layout_(nvprof::Layout::of(line)),
        names_(line.is_on("--demangling", true) ? &Shape::name : &Shape::mangled_name) {
    const auto traced = [&](const char* what) {
      return !line.has("--trace") || std::ranges::count(line.items("--trace"), what) > 0;
    };
    const bool both = line.has("--print-summary") || !is_explicit();
    gpu_ = line.has("--print-gpu-summary") || (both && traced("gpu"));
    api_ = line.has("--print-api-summary") ||
           (both && traced("api") &&
            line.choice("--profile-api-trace", "all runtime driver none") != "none");
  }

  [[nodiscard]] bool is_explicit() const {
    return std::ranges::any_of(split("summary gpu-summary api-summary gpu-trace api-trace", ' '),
                               [&](auto what) { return line_.has(sformat("--print-{}", what)); });
  }

  void write(const terminal::Terminal& out, std::string_view mark, report::Profile& profile,
             const nvprof::Metrics& metrics) const {
    profile.swap_kernel_names(names_);
    const nvprof::Tables tables(out, profile, layout_);
    out.line(sformat("{} Profiling result:", mark));
    const bool gpu_trace = line_.has("--print-gpu-trace");
    if (metrics.empty()) {
      if (gpu_ || api_) tables.write_summary(gpu_, api_);
      if (gpu_trace) tables.write_gpu_trace();
    } else if (gpu_trace) {
      tables.write_metric_trace(metrics);
    } else {
      out.line(sformat("{} Metric result:", mark));
      tables.write_metrics(metrics);
    }
    if (line_.has("--print-api-trace")) tables.write_api_trace();
  }

 private:
  const compat::CommandLine& line_;
  nvprof::Layout layout_;
  StringId Shape::* names_;
  bool gpu_ = false;
  bool api_ = false;
};

int list_nvprof_metrics(const compat::CommandLine& line) {
  line.write_notes();
  if (!line.has("--query-metrics")) return 0;
  const compat::LogFile log = open_nvprof_log(line, "%1");
  log.out().line(sformat("Available Metrics:\n{:>40}   Description", "Name"));
  for (const nvprof::Metric& metric : nvprof::all_metrics())
    log.out().line(sformat("{:>40}:  {}\n", metric.name, metric.title));
  return 0;
}

int nvprof_import(const compat::CommandLine& line, const Printout& printout,
                  const nvprof::Metrics& metrics) {
  if (!line.operands.empty()) throw UsageError("--import-profile does not go with a program");
  report::Profile profile(readers::open_file(line.value("--import-profile")));
  line.write_notes();
  const compat::LogFile log = open_nvprof_log(line);
  printout.write(log.out(), "========", profile,
                 metrics.empty() ? nvprof::recorded_metrics(profile) : metrics);
  log.out().finish();
  terminal::write_notices(terminal::Terminal::of(stderr), profile);
  return 0;
}

}  // namespace

int nvprof_command(const Words& arguments) {
  compat::CommandLine line = nvprof::read_command_line(arguments);
  if (line.has("--version")) return compat::print_version("nvprof", "12.9.79");
  if (line.has("--query-metrics") || line.has("--query-events")) return list_nvprof_metrics(line);
  const nvprof::Metrics metrics = nvprof::metrics_of(line);
  const Printout printout(line);
  if (line.has("--import-profile")) return nvprof_import(line, printout, metrics);

  nvprof::pass_to_run(line, metrics);
  line.write_notes();
  run::RunOptions options = run::RunOptions::parse(line.own_arguments(), true);
  options.output.emulate_tool("");
  const compat::LogFile log = open_nvprof_log(line);
  const auto present = [&](report::Profile& profile, const Path& report) {
    const terminal::Terminal& out = log.out();
    terminal::write_notices(terminal::Terminal::of(stderr), profile, true);
    if (line.has("--quiet") && !printout.is_explicit()) return;
    const std::vector<Process> processes = compat::cuda_processes(profile);
    if (processes.empty()) return out.line("======== Warning: No profile data collected.");
    const std::string command = printable(join(options.command, " "));
    for (const Process& process : processes)
      out.line(
          sformat("=={0}== NVPROF is profiling process {0}, command: {1}", process.pid, command));
    const std::string mark = sformat("=={}==", processes.front().pid);
    if (report.empty() || printout.is_explicit()) {
      out.line(sformat("{} Profiling application: {}", mark, command));
      printout.write(out, mark, profile, metrics);
    }
    if (!report.empty()) {
      out.line(sformat("{} Generated result file: {}", mark,
                       printable(std::filesystem::absolute(report).native())));
      compat::print_format_note(report);
    }
    out.finish();
  };
  return line.has("--export-profile") ? run::supervise(options, present)
                                      : compat::supervise_without_report(options, present);
}

}  // namespace warpmeter::cli
