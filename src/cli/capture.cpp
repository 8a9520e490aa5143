// warpmeter capture

#include "base/environment.h"
#include "base/error.h"
#include "base/units.h"
#include "cli/commands.h"
#include "cmdline/inputs.h"
#include "run/control_client.h"
#include "run/run_summary.h"
#include "terminal/columns.h"
#include "terminal/notices.h"
#include "terminal/progress.h"
#include "terminal/summary.h"

namespace warpmeter::cli {
namespace {

std::string describe_state(const run::RunningSession& session) {
  constexpr std::array names{"dormant", "waiting", "recording", "capturing", "writing"};
  const auto state = static_cast<std::size_t>(session.status.state);
  return session.problem.empty() && state < names.size() ? names.at(state) : "not answering";
}

void list_sessions() {
  std::vector<Words> rows{{"PID", "Program", "Rank", "Running for", "State", "Command"}};
  for (const run::RunningSession& session : run::find_sessions()) {
    const run::SessionStatus& status = session.status;
    if (!session.problem.empty()) {
      rows.push_back({std::to_string(status.pid), "?", "?", "?", describe_state(session), "?"});
    } else if (status.is_on_demand) {
      rows.push_back({std::to_string(status.pid), std::to_string(status.program),
                      status.rank ? std::to_string(*status.rank) : "-", format_time(status.age),
                      describe_state(session), printable(status.command)});
    }
  }
  if (rows.size() == 1)
    return terminal::print_message("no `warpmeter run --on-demand` of yours is running here");
  terminal::Columns columns;
  for (const Words& row : rows) columns.measure(row);
  columns.align_left(4);
  columns.align_left(5);
  for (const Words& row : rows) Terminal::of(stdout).line(columns.format(row));
}

std::vector<run::RunningSession> sessions_named_by(const Words& operands) {
  if (operands.empty()) return run::sessions_to_capture();
  const auto pid = parse_integer(operands.front());
  if (operands.size() > 1 || !pid || *pid < 1 || *pid > INT32_MAX)
    throw UsageError("give one process id, not '{}'", join(operands, " "));
  return {run::session_of_process(static_cast<pid_t>(*pid))};
}

}  // namespace

int capture_command(const Words& arguments) {
  run::OutputNaming output{.pattern = "capture%n"};
  run::ControlRequest request{run::ControlRequest::Command::capture};
  bool lists = false;
  bool quiet = false;
  Options options("capture [PID] [--duration TIME] [-o NAME] | --list",
                  "Writes a report of a program that `warpmeter run --on-demand` is running, and "
                  "prints its summary. The program runs on. PID is that of any of its processes, "
                  "and is needed only if several are running that are not the ranks of one job.");
  options.duration("--duration", request.duration,
                   "Record for this long, from now. The default is what --keep-last has kept, or "
                   "else 2s.");
  options.string("-o,--output", "NAME", output.pattern,
                 "Write NAME.wmrep, with the placeholders of `warpmeter run`. The default is "
                 "capture%n.");
  options.flag("-f,--force", output.replace, "Overwrite an existing report.");
  options.flag("-q,--quiet", quiet, "Print only the names of the reports, and warnings.");
  options.flag("--list", lists, "List your recordings on this machine.");
  const Words operands = options.operands_in(arguments);
  if (lists) {
    list_sessions();
    return 0;
  }
  if (request.duration == Duration{}) throw UsageError("a --duration of 0 would record nothing");
  // The first task that srun starts on a node captures all the ranks there.
  const bool is_task = get_variable("SLURM_STEP_NUM_TASKS").value_or("1") != "1";
  if (is_task && operands.empty() && get_variable("SLURM_LOCALID").value_or("0") != "0") return 0;

  output.folder = std::filesystem::current_path();
  request.output = output;
  const auto sessions = sessions_named_by(operands);
  std::optional<terminal::Progress> progress(std::in_place, "capturing", !quiet);
  const std::vector<run::ControlReply> replies = ask(sessions, request);
  progress.reset();

  Words reports;
  for (const run::ControlReply& reply : replies) {
    if (!reply.error.empty()) terminal::print_message(reply.error, terminal::Style::error);
    if (reply.error.empty()) reports.push_back(std::filesystem::proximate(reply.report));
  }
  if (reports.empty()) return 1;
  const report::Profile profile = cmdline::Inputs().open(reports);
  const auto out = Terminal::of(stdout);
  if (quiet || (is_task && get_variable("SLURM_NODEID").value_or("0") != "0")) {
    terminal::write_notices(Terminal::of(stderr), profile, true);
    for (const std::string& report : reports) out.line(printable(report));
  } else {
    write_summary(out, terminal::summarise(profile), true);
    out.finish();
    run::print_report_locations({reports.begin(), reports.end()});
  }
  return reports.size() == replies.size() ? 0 : 1;
}

}  // namespace warpmeter::cli
