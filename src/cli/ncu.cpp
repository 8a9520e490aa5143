// warpmeter ncu

#include "analysis/metrics/kernel_metrics.h"
#include "analysis/metrics/source_lines.h"
#include "base/error.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cmdline/inputs.h"
#include "compat/emulation.h"
#include "compat/ncu/flags.h"
#include "compat/ncu/layout.h"
#include "readers/open.h"
#include "terminal/notices.h"
#include "terminal/source.h"

namespace warpmeter::cli {
namespace {

namespace ncu = compat::ncu;

compat::LogFile open_ncu_log(const compat::CommandLine& line) {
  const std::string name = line.value("--log-file", "stdout");
  if (name == "stdout" || name == "stderr")
    return compat::LogFile(name == "stdout" ? stdout : stderr);
  const Path path = run::expand_name(name);
  cmdline::refuse_to_replace(line.values("--import"), path);
  return compat::LogFile(path);
}

void write_ncu_page(const terminal::Terminal& out, const report::Profile& profile,
                    const ncu::Contents& contents, const ncu::Layout& layout) {
  if (layout.page != "source")
    return ncu::write_results(out, profile, ncu::results_of(profile, contents), layout);
  const auto requests = contents.metrics.empty()
                            ? analysis::parse_metrics("basic,access")
                            : analysis::parse_metrics(join(contents.metrics, ","));
  if (layout.csv) return terminal::write_csv(out, analysis::source_table(profile, requests));
  terminal::write_source(out, profile, requests);
}

int ncu_import(const compat::CommandLine& line, const ncu::Contents& contents,
               const ncu::Layout& layout) {
  if (!line.operands.empty()) throw UsageError("--import does not go with a program");
  const report::Profile profile(readers::open_file(line.value("--import")));
  if (!analysis::has_kernel_metrics(profile))
    throw Error("{} has no kernel metrics", line.value("--import"));
  line.write_notes();
  const compat::LogFile log = open_ncu_log(line);
  write_ncu_page(log.out(), profile, contents, layout);
  log.out().finish();
  terminal::write_notices(terminal::Terminal::of(stderr), profile);
  return 0;
}

}  // namespace

int ncu_command(const Words& arguments) {
  compat::CommandLine line = ncu::read_command_line(arguments);
  if (line.has("--version")) return compat::print_version("Nsight Compute", "2025.3.1.0");
  if (line.has("--list-sections") || line.has("--query-metrics")) {
    const compat::LogFile log = open_ncu_log(line);
    (line.has("--query-metrics") ? ncu::write_metric_list : ncu::write_section_list)(log.out());
    return 0;
  }
  ncu::Contents contents = ncu::contents_of(line);
  const ncu::Layout layout = ncu::Layout::of(line);
  if (line.has("--import")) {
    for (const char* flag : {"--kernel-name", "--kernel-id", "--launch-skip", "--launch-count"}) {
      if (line.has(flag)) line.lack(flag, "choose among a report's launches");
    }
    return ncu_import(line, contents, layout);
  }

  ncu::pass_to_run(line, contents);
  run::RunOptions options =
      run::RunOptions::parse(line.own_arguments(), !contents.sections.empty());
  options.output.emulate_tool(ncu::extension);
  const bool exports = line.has("--export");
  line.write_notes();
  const compat::LogFile log = open_ncu_log(line);
  const auto present = [&](const report::Profile& profile, const Path& report) {
    terminal::write_notices(terminal::Terminal::of(stderr), profile, true);
    if (line.has("--quiet")) return;
    const terminal::Terminal& out = log.out();
    for (const Process& process : compat::cuda_processes(profile)) {
      out.line(
          sformat("==PROF== Connected to process {} ({})", process.pid, printable(process.name)));
      out.line(sformat("==PROF== Disconnected from process {}", process.pid));
    }
    if (!analysis::has_kernel_metrics(profile)) {
      out.line("==WARNING== No kernels were profiled.");
    } else if (report.empty() || line.has("--page") || layout.csv || layout.summary) {
      write_ncu_page(out, profile, contents, layout);
    }
    if (!report.empty())
      out.line("==PROF== Report: " + printable(std::filesystem::absolute(report).native()));
    out.finish();
    if (!report.empty()) compat::print_format_note(report);
  };
  return exports ? run::supervise(options, present)
                 : compat::supervise_without_report(options, present);
}

}  // namespace warpmeter::cli
