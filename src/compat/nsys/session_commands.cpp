#include "compat/nsys/session_commands.h"

#include <array>

#include "base/error.h"
#include "base/signals.h"
#include "compat/nsys/flags.h"
#include "compat/nsys/profile_command.h"
#include "readers/open.h"
#include "run/control_client.h"
#include "run/run_summary.h"

namespace warpmeter::compat::nsys {
namespace {

using run::ControlRequest;
using run::RunningSession;

constexpr Flag session_flag{"--session", "NAME|ID", Handling::handled,
                            "The session, as `nsys sessions list` names it."};

// clang-format off
constexpr auto start_flags = std::to_array<Flag>({
    session_flag,
    {"-o,--output", "NAME", Handling::handled, "Write NAME.nsys-rep, in warpmeter's format."},
    {"-f,--force-overwrite", optional_bool, Handling::handled, "Overwrite existing output files."},
    {"--stats", optional_bool, Handling::handled, "Have `nsys stop` print nsys's tables, and write NAME.sqlite."},
    {"--export", "sqlite|none", Handling::handled, "Have `nsys stop` also write NAME.sqlite."},
    {"-x,--stop-on-exit", optional_bool, Handling::ignored},
    {"-b,--backtrace --sampling-period --sampling-frequency --samples-per-backtrace --gpu-metrics-set "
     "--gpu-metrics-frequency --capture-range-end -s,--sample",
     "VALUE", Handling::ignored},
    {"-c,--capture-range", "VALUE", Handling::unsupported,
     "wait for a range after `nsys start`; give that to `nsys profile`"},
    {"--gpu-metrics-device,--gpu-metrics-devices", "VALUE", Handling::unsupported,
     "add GPU metrics at `nsys start`; give that to `nsys launch`"},
    {"--cpuctxsw --event-sample --os-events --ftrace", "VALUE", Handling::unsupported,
     "record the CPU's events"},
});

constexpr auto stop_flags = std::to_array<Flag>({session_flag});

constexpr auto shutdown_flags = std::to_array<Flag>({
    session_flag,
    {"--kill", "none|sigterm|sigkill", Handling::handled,
     "The signal that ends the program, by name or number. The default is sigterm."},
});

constexpr auto sessions_flags = std::to_array<Flag>({
    {"-p,--show-header", optional_bool, Handling::handled, "Print the heading. The default is true."},
});
// clang-format on

std::string session_name(const RunningSession& session) {
  return session.status.name.empty() ? sformat("run-{}", session.status.pid) : session.status.name;
}

// Every rank of a job may have launched a session of the same name.
std::vector<RunningSession> chosen_sessions(const CommandLine& line) {
  if (!line.operands.empty()) throw UsageError("unexpected argument '{}'", line.operands.front());
  const std::string wanted = line.value("--session", default_session);
  const std::vector<RunningSession> all = run::find_sessions();
  std::vector<RunningSession> chosen;
  std::ranges::copy_if(all, std::back_inserter(chosen), [&](const RunningSession& session) {
    return session_name(session) == wanted || std::to_string(session.status.pid) == wanted;
  });
  if (chosen.empty() && all.size() == 1 && !line.has("--session")) chosen = all;
  for (const RunningSession& session : chosen.empty() ? all : chosen) {
    if (!session.problem.empty()) throw Error("{}", session.problem);
  }
  if (!chosen.empty()) return chosen;
  throw Error(
      "there is no session {}: `nsys launch` begins one, and `nsys sessions list` shows them",
      wanted);
}

std::vector<run::ControlReply> ask_chosen(const CommandLine& line, const ControlRequest& request) {
  const std::vector<RunningSession> sessions = chosen_sessions(line);
  line.print_notes();
  std::vector<run::ControlReply> replies = ask(sessions, request);
  for (const run::ControlReply& reply : replies) {
    if (!reply.error.empty()) throw Error("{}", reply.error);
  }
  return replies;
}

std::string_view state_name(const RunningSession& session) {
  using enum run::SessionStatus::State;
  if (!session.problem.empty()) return "NotAnswering";
  if (session.status.state == dormant) return "Launched";
  if (session.status.state == waiting) return "DelayedCollection";
  return session.status.state == writing ? "Generation" : "Collection";
}

}  // namespace

int start_command(const Words& arguments) {
  const CommandLine line(
      {"nsys start [OPTIONS]", "Begins a capture of the program that `nsys launch` is running.",
       start_flags, false},
      arguments);
  const bool replace = line.is_on("--force-overwrite");
  ControlRequest request{ControlRequest::Command::start};
  // Without a name, the session uses its own.
  if (line.has("--output") || replace) {
    run::OutputNaming& output = request.output.emplace();
    output.pattern = line.value("--output", output.pattern);
    output.replace = replace;
    output.folder = std::filesystem::current_path();
    output.emulate_tool(extension);
  }
  const Exports exports = exports_of(line, replace);
  request.exports = sformat("{} {} {}", exports.stats ? "stats" : "",
                            exports.sqlite ? "sqlite" : "", replace ? "replace" : "");
  ask_chosen(line, request);
  return 0;
}

int stop_command(const Words& arguments) {
  const CommandLine line({"nsys stop [--session NAME]",
                          "Ends the capture, and writes its report. The program goes on, unless "
                          "`nsys profile` would have ended it with the capture.",
                          stop_flags, false},
                         arguments);
  for (const run::ControlReply& reply : ask_chosen(line, {ControlRequest::Command::stop})) {
    if (reply.report.empty()) continue;
    const Exports exports{is_listed("stats", reply.exports), is_listed("sqlite", reply.exports),
                          is_listed("replace", reply.exports)};
    report::Profile profile(readers::open_file(reply.report));
    run::print_run_summary(profile, exports.stats);
    write_exports(profile, reply.report, exports);
  }
  return 0;
}

int cancel_command(const Words& arguments) {
  const CommandLine line(
      {"nsys cancel [--session NAME]", "Ends the capture that `nsys start` began, with no report.",
       stop_flags, false},
      arguments);
  ask_chosen(line, {ControlRequest::Command::cancel});
  return 0;
}

int shutdown_command(const Words& arguments) {
  const CommandLine line({"nsys shutdown [OPTIONS]",
                          "Ends the session, and by default its program.", shutdown_flags, false},
                         arguments);
  const std::string name = line.value("--kill", "sigterm");
  const ControlRequest request{.command = ControlRequest::Command::shutdown,
                               .signal = signal_named(name)};
  if (!request.signal && name != "none")
    throw UsageError("--kill takes a signal such as sigterm, or none, not '{}'", name);
  ask_chosen(line, request);
  return 0;
}

int sessions_command(const Words& arguments) {
  const CommandLine line(
      {"nsys sessions list", "Lists your sessions on this machine.", sessions_flags, false},
      arguments);
  if (line.operands != Words{"list"}) throw UsageError("the only subcommand of sessions is list");
  const auto out = Terminal::of(stdout);
  const auto write_row = [&](auto id, auto time, auto state, auto launches, auto name) {
    out.line(sformat("{:>16} {:>12} {:>27} {:>6} {}", id, time, state, launches, name));
  };
  if (line.is_on("--show-header", true)) write_row("ID", "TIME", "STATE", "LAUNCH", "NAME");
  for (const RunningSession& session : run::find_sessions()) {
    const auto seconds = std::chrono::floor<std::chrono::seconds>(session.status.age).count();
    write_row(session.status.pid, sformat("{:02}:{:02}", seconds / 60, seconds % 60),
              state_name(session), 1, printable(session_name(session)));
  }
  return 0;
}

}  // namespace warpmeter::compat::nsys
