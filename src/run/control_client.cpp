#include "run/control_client.h"

#include <set>

#include "base/environment.h"
#include "base/error.h"
#include "base/processes.h"

namespace warpmeter::run {
namespace {

using namespace std::chrono_literals;

constexpr Duration answer_timeout = 10s;
constexpr Duration check_period = 250ms;

// Waits for the final reply for as long as the recording is alive and has accepted the request.
ControlReply await_reply(const std::optional<ControlConnection>& connection, pid_t pid) {
  const auto failure = [&](std::string_view problem) {
    return ControlReply{.error = sformat("warpmeter (process {}) {}", pid, problem)};
  };
  if (!connection) return failure("has ended");
  MonotonicTime deadline = monotonic_now() + answer_timeout;
  for (ControlReply reply;;) {
    const bool had_gone = connection->peer_has_gone();
    if (connection->receive(reply, check_period)) {
      if (reply.is_final) return reply;
      deadline = MonotonicTime::max();
    } else if (had_gone) {
      return failure("ended before it had answered");
    } else if (is_stopped(connection->peer())) {
      return failure(sformat("is stopped: resume its job, or run `kill -CONT {}`", pid));
    } else if (monotonic_now() > deadline) {
      return failure("does not answer");
    }
  }
}

std::string list_of(const std::vector<RunningSession>& sessions) {
  Words pids;
  for (const RunningSession& session : sessions) pids.push_back(std::to_string(session.status.pid));
  return join(pids, ", ");
}

bool are_ranks_of_one_job(const std::vector<RunningSession>& sessions) {
  std::set<std::uint32_t> ranks;
  return std::ranges::all_of(sessions, [&](const RunningSession& session) {
    return session.status.rank && ranks.insert(*session.status.rank).second &&
           session.status.job == sessions.front().status.job;
  });
}

}  // namespace

std::vector<ControlReply> ask(const std::vector<RunningSession>& sessions,
                              const ControlRequest& request) {
  std::vector<std::optional<ControlConnection>> connections;
  for (const RunningSession& session : sessions) {
    const auto& connection = connections.emplace_back(ControlConnection::connect(session.socket));
    if (connection) connection->send(request);
  }
  std::vector<ControlReply> replies;
  replies.reserve(sessions.size());
  for (std::size_t at = 0; at < sessions.size(); ++at)
    replies.push_back(await_reply(connections[at], sessions[at].status.pid));
  return replies;
}

std::vector<RunningSession> find_sessions(JobScope scope) {
  std::vector<RunningSession> sessions;
  for (const auto& [pid, socket] : control_sockets(scope)) {
    // Another user can give a socket such a name.
    if (ControlConnection::connect(socket)) sessions.push_back({socket, {.pid = pid}});
  }
  const std::vector<ControlReply> replies = ask(sessions, {});
  for (std::size_t at = 0; at < sessions.size(); ++at) {
    sessions[at].problem = replies[at].error;
    if (replies[at].error.empty()) sessions[at].status = replies[at].status;
  }
  return sessions;
}

RunningSession session_of_process(pid_t pid) {
  std::vector<RunningSession> sessions = find_sessions();
  // Of nested recordings, the innermost has the process. It began last.
  std::ranges::sort(sessions, {}, [](const RunningSession& each) { return each.status.age; });
  for (const RunningSession& session : sessions) {
    if (std::ranges::count(process_tree(session.status.pid), pid) == 0) continue;
    if (!session.problem.empty()) throw Error("{}", session.problem);
    return session;
  }
  const Path process = sformat("/proc/{}", pid);
  if (std::error_code absent; !std::filesystem::exists(process, absent))
    throw Error("there is no process {}", pid);
  if (contains(read_line(process / "environ").value_or(""), "WARPMETER_RUN_ON_DEMAND=1")) {
    throw Error(
        "the `warpmeter run` that started process {} has ended, so the program must be "
        "started again before it can be captured",
        pid);
  }
  throw Error("process {} was not started by a `warpmeter run --on-demand` of yours", pid);
}

std::vector<RunningSession> sessions_to_capture() {
  const std::string job = get_variable("SLURM_JOB_ID").value_or("");
  std::vector<RunningSession> sessions = find_sessions(JobScope::this_job);
  // One that does not answer may be the one that is meant, or a rank of it.
  for (const RunningSession& session : sessions) {
    if (!session.problem.empty()) throw Error("{}", session.problem);
  }
  std::erase_if(sessions, [](const RunningSession& each) { return !each.status.is_on_demand; });
  if (sessions.empty()) {
    throw Error("no `warpmeter run --on-demand` of yours is running on {}{}", host_name(),
                job.empty() ? "" : " in job " + job);
  }
  if (sessions.size() > 1 && !are_ranks_of_one_job(sessions)) {
    throw Error(
        "several recordings are running: name one of {}. `warpmeter capture --list` shows them",
        list_of(sessions));
  }
  return sessions;
}

}  // namespace warpmeter::run
