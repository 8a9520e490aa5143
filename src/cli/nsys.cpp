// warpmeter nsys

#include <map>

#include "base/error.h"
#include "cli/commands.h"
#include "compat/emulation.h"
#include "compat/nsys/profile_command.h"
#include "compat/nsys/report_commands.h"
#include "compat/nsys/session_commands.h"
#include "compat/nsys/status_command.h"

namespace warpmeter::cli {
namespace {

namespace nsys = compat::nsys;

constexpr std::string_view names =
    "profile, stats, export, analyze, status, launch, start, stop, cancel, shutdown and sessions";

int nsys_status(const Words& arguments) {
  return nsys::status_command(arguments, [] { doctor_command({}); });
}

}  // namespace

int nsys_command(const Words& arguments) {
  const std::map<std::string, int (*)(const Words&)> subcommands{
      {"profile", nsys::profile_command},
      {"stats", nsys::stats_command},
      {"export", nsys::export_command},
      {"analyze", nsys::analyze_command},
      {"status", nsys_status},
      {"launch", nsys::launch_command},
      {"start", nsys::start_command},
      {"stop", nsys::stop_command},
      {"cancel", nsys::cancel_command},
      {"shutdown", nsys::shutdown_command},
      {"sessions", nsys::sessions_command}};
  const std::string first = arguments.empty() ? "" : arguments.front();
  const Words rest(arguments.begin() + (arguments.empty() ? 0 : 1), arguments.end());
  if (const auto subcommand = subcommands.find(first); subcommand != subcommands.end())
    return subcommand->second(rest);
  if (first == "nvprof") return nvprof_command(rest);
  if (first == "--version" || first == "-v")
    return compat::print_version("Nsight Systems", "2025.3.1.0");
  if (first != "--help" && first != "-h") throw UsageError("specify one of {}", names);
  if (!rest.empty() && subcommands.contains(rest.front()))
    return nsys_command({rest.front(), first});
  throw cmdline::Help{"nsys SUBCOMMAND [ARG...]",
                      sformat("Emulates nsys. A link to warpmeter that is named nsys does the "
                              "same. The subcommands are {}.",
                              names),
                      {{"-h,--help", "", "Print this help. Each subcommand has its own --help."},
                       {"-v,--version", "", "Print the version."}}};
}

}  // namespace warpmeter::cli
