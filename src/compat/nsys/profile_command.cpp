#include "compat/nsys/profile_command.h"

#include <unistd.h>

#include "base/error.h"
#include "base/new_file.h"
#include "compat/emulation.h"
#include "compat/nsys/flags.h"
#include "compat/nsys/report_commands.h"
#include "run/run_summary.h"
#include "run/supervisor.h"
#include "telemetry/node.h"

namespace warpmeter::compat::nsys {
namespace {

// The output of --gpu-metrics-devices=help.
int list_gpu_metrics_devices() {
  const auto out = Terminal::of(stdout);
  std::optional<telemetry::NvmlNode> node;
  try {
    node.emplace();
  } catch (const Error& error) {
    terminal::print_message(sformat("{}. `warpmeter doctor` says why.", error.what()),
                            terminal::Style::warning);
  }
  const auto gpus = node ? node->gpus() : std::vector<telemetry::Gpu>{};
  if (gpus.empty()) {
    out.line("GPU Metrics: NVIDIA GPUs not found, feature is not available");
    return 0;
  }
  out.line("Possible --gpu-metrics-devices values are:");
  for (const telemetry::Gpu& gpu : gpus) {
    const auto read_string = [&](std::string_view field) {
      const telemetry::Value value = node->read(gpu, field);
      return std::holds_alternative<std::string>(value) ? std::get<std::string>(value) : "";
    };
    std::string capability = read_string("compute_cap");
    std::erase(capability, '.');
    // NVML pads the PCI domain to eight digits, and nsys to four.
    const std::string bus = read_string("pci.bus_id");
    out.line(printable(sformat("\t{}: sm_{} | {} PCI[{}]", gpu.index, capability, gpu.name,
                               bus.starts_with("00000") ? bus.substr(4) : bus),
                       "\t"));
  }
  out.line("\tall: Select all supported GPUs");
  out.line("\tcuda-visible: Select GPUs that match CUDA_VISIBLE_DEVICES");
  out.line("\tnone: Disable GPU Metrics [Default]");
  return 0;
}

// The variables are set in this process, rather than through `env`, so that %q{VAR} can use them
// and the command line stored in the report does not reveal them.
void set_variables(const Words& assignments) {
  for (const std::string& assignment : assignments) {
    const std::size_t equals = assignment.find('=');
    if (equals == std::string::npos ||
        ::setenv(assignment.substr(0, equals).c_str(), assignment.c_str() + equals + 1, 1) != 0)
      throw UsageError("--env-var takes NAME=VALUE, not '{}'", assignment);
  }
}

// nsys warns of a placeholder that it cannot expand, keeps it in the name and runs on. ncu stops.
void tolerate_bad_placeholders(run::OutputNaming& output) {
  auto [pattern, problems] = run::keep_bad_placeholders(output.pattern);
  output.pattern = std::move(pattern);
  for (const std::string& problem : problems)
    terminal::print_message(problem + ". It stays as it was typed.", terminal::Style::warning);
}

int record(const CommandLine& line, std::string_view unnamed_session) {
  if (line.value("--gpu-metrics-devices") == "help") return list_gpu_metrics_devices();
  set_variables(line.items("--env-var"));
  auto options = run::RunOptions::parse(line.forwarded_arguments());
  options.output.emulate_tool(extension);
  tolerate_bad_placeholders(options.output);
  options.reports_early = true;
  options.session_name = line.value("--session", unnamed_session);
  const Exports exports = exports_of(line, options.output.replace);
  if (exports.sqlite) {
    check_free(Path(run::OutputName(options.output).path()).replace_extension(".sqlite"),
               options.output.replace);
  }
  line.print_notes();
  return supervise(options, [&](report::Profile& profile, const Path& report) {
    run::print_run_summary(profile, exports.stats && !report.empty());
    if (!report.empty()) write_exports(profile, report, exports);
  });
}

}  // namespace

Exports exports_of(const CommandLine& line, bool replace) {
  const bool stats = line.is_on("--stats");
  return {stats, stats || std::ranges::count(line.items("--export"), "sqlite") > 0, replace};
}

void write_exports(report::Profile& profile, const Path& report, Exports exports) {
  std::vector<Path> files{std::filesystem::absolute(report)};
  if (exports.stats) print_default_stats(profile, report);
  if (exports.sqlite) {
    files.push_back(Path(files.front()).replace_extension(".sqlite"));
    export_sqlite(profile, files.back(), exports.replace);
  }
  const auto out = Terminal::of(stdout);
  out.line("Generated:");
  for (const Path& file : files) out.line("\t" + printable(file.native()));
  out.finish();
  print_format_note(report);
}

int profile_command(const Words& arguments) {
  return record(parse_profile(arguments), sformat("profile-{}", ::getpid()));
}

int launch_command(const Words& arguments) {
  return record(parse_launch(arguments), default_session);
}

}  // namespace warpmeter::compat::nsys
