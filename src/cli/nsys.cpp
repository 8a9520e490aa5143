// warpmeter nsys, and those of its commands that need a GPU.

#include "compat/nsys/report_commands.h"

#include "base/error.h"
#include "base/new_file.h"
#include "base/text.h"
#include "cli/commands.h"
#include "compat/emulation.h"
#include "compat/nsys/flags.h"
#include "run/supervisor.h"
#include "telemetry/node.h"

namespace warpmeter::cli {
namespace {

int list_sampled_gpus() {
  const auto out = terminal::Terminal::of(stdout);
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
    const auto text = [&](std::string_view field) {
      const telemetry::Value value = node->read(gpu, field);
      return std::holds_alternative<std::string>(value) ? std::get<std::string>(value) : "";
    };
    std::string capability = text("compute_cap");
    std::erase(capability, '.');
    // NVML pads the domain to eight digits, and nsys to four.
    const std::string bus = text("pci.bus_id");
    out.line(printable(sformat("\t{}: sm_{} | {} PCI[{}]", gpu.index, capability, gpu.name,
                               bus.starts_with("00000") ? bus.substr(4) : bus),
                       "\t"));
  }
  out.line("\tall: Select all supported GPUs");
  out.line("\tcuda-visible: Select GPUs that match CUDA_VISIBLE_DEVICES");
  out.line("\tnone: Disable GPU Metrics [Default]");
  return 0;
}

// In this process, so that %q{} sees them and the report's command line does not.
void set_variables(const Words& settings) {
  for (const std::string& setting : settings) {
    const std::size_t equals = setting.find('=');
    if (equals == std::string::npos ||
        ::setenv(setting.substr(0, equals).c_str(), setting.c_str() + equals + 1, 1) != 0)
      throw UsageError("--env-var takes NAME=VALUE, not '{}'", setting);
  }
}

int nsys_profile(const Words& arguments) {
  const compat::CommandLine line = compat::nsys::read_profile(arguments);
  if (line.value("--gpu-metrics-devices") == "help") return list_sampled_gpus();
  set_variables(line.items("--env-var"));
  run::RunOptions options = run::RunOptions::parse(line.own_arguments());
  options.output.emulate_tool(compat::nsys::extension);
  const bool stats = line.is_on("--stats");
  const bool sqlite = stats || std::ranges::count(line.items("--export"), "sqlite") > 0;
  if (sqlite) {
    check_free(Path(run::OutputName(options.output).path()).replace_extension(".sqlite"),
               options.output.replace);
  }
  line.write_notes();
  return run::supervise(options, [&](report::Profile& profile, const Path& report) {
    write_run_summary(profile, stats && !report.empty());
    if (report.empty()) return;
    std::vector<Path> files{std::filesystem::absolute(report)};
    if (stats) compat::nsys::write_nsys_stats(profile, report);
    if (sqlite) {
      files.push_back(Path(files.front()).replace_extension(".sqlite"));
      compat::nsys::export_nsys_sqlite(profile, files.back(), options.output.replace);
    }
    const auto out = terminal::Terminal::of(stdout);
    out.line("Generated:");
    for (const Path& file : files) out.line("\t" + printable(file.native()));
    out.finish();
    compat::print_format_note(report);
  });
}

int nsys_status(const Words& arguments) {
  const compat::CommandLine line = compat::nsys::read_status(arguments);
  if (!line.operands.empty()) throw UsageError("'{}' is not an option", line.operands.front());
  line.write_notes();
  terminal::Terminal::of(stdout).line(
      "CPU Profiling Environment Check\n"
      "CPU Profiling Environment (process-tree): Fail\n"
      "CPU Profiling Environment (system-wide): Fail\n\n"
      "warpmeter does not sample the CPU. As for the GPU:\n");
  doctor_command({});
  return 0;
}

}  // namespace

int nsys_command(const Words& arguments) {
  const std::map<std::string, int (*)(const Words&)> commands{
      {"profile", nsys_profile},
      {"stats", compat::nsys::nsys_stats},
      {"export", compat::nsys::nsys_export},
      {"analyze", compat::nsys::nsys_analyze},
      {"status", nsys_status}};
  const std::string first = arguments.empty() ? "" : arguments.front();
  const Words rest(arguments.begin() + (arguments.empty() ? 0 : 1), arguments.end());
  if (const auto command = commands.find(first); command != commands.end())
    return command->second(rest);
  if (first == "nvprof") return nvprof_command(rest);
  if (first == "--version" || first == "-v")
    return compat::print_version("Nsight Systems", "2025.3.1.0");
  if (first != "--help" && first != "-h")
    throw UsageError("name one of profile, stats, export, analyze and status");
  if (!rest.empty() && commands.contains(rest.front())) return nsys_command({rest.front(), first});
  throw cmdline::Help{"nsys profile|stats|export|analyze|status [ARG...]",
                      "Stands in for nsys, as warpmeter also does through a link of that name.",
                      {{"-h,--help", "", "Print this help. Each of those commands has its own."},
                       {"-v,--version", "", "Print the version."}}};
}

}  // namespace warpmeter::cli
