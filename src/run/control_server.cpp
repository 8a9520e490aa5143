#include "run/control_server.h"

#include <unistd.h>

#include "model/rank.h"

namespace warpmeter::run {

ControlServer::ControlServer(const RunOptions& options)
    : origin_(options.settings.origin),
      status_{.pid = ::getpid(),
              .name = options.session_name,
              .command = elide(shell_join(options.command), 1000),
              .job = get_variable("SLURM_JOB_ID").value_or(""),
              .rank = rank_of_this_process(),
              .is_on_demand = options.settings.on_demand} {
  if (!options.settings.is_dormant_between_windows())
    orders_.set_window({Instant{}, latest_instant});
}

// A command that has given up waiting has gone, and its request must not take effect later.
std::optional<Client> ControlServer::next_request(SessionStatus::State state) {
  if (!listener_) return std::nullopt;
  while (auto connection = listener_->accept()) silent_.push_back(std::move(*connection));
  silent_.remove_if([](const ControlConnection& connection) { return connection.peer_has_gone(); });
  for (auto next = silent_.begin(); next != silent_.end();) {
    ControlRequest request;
    if (!next->receive(request, Duration{})) {
      ++next;
      continue;
    }
    Client client{std::move(*next), request};
    next = silent_.erase(next);
    if (request.command != ControlRequest::Command::status) return client;
    status_.state = state;
    status_.age = monotonic_now() - origin_;
    client.connection.send(ControlReply{.status = status_});
  }
  return std::nullopt;
}

void ControlServer::end_recording() {
  const Interval window = orders_.window();
  orders_.set_window({window.start, std::min(window.end, instant_now(origin_))});
}

}  // namespace warpmeter::run
