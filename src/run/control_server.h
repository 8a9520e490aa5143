// The side of `warpmeter run` in a recording that other commands can control: it takes their
// requests, and gives the program's processes their orders.
#pragma once

#include <list>

#include "capture/control.h"
#include "run/control_socket.h"
#include "run/run_options.h"

namespace warpmeter::run {

// A command that is waiting for an answer.
struct Client {
  ControlConnection connection;
  ControlRequest request;

  void ask_to_wait() const { connection.send(ControlReply{.is_final = false}); }
  void refuse(std::string reason) const {
    connection.send(ControlReply{.error = std::move(reason)});
  }
  void confirm(Path report = {}, std::string exports = {}) const {
    connection.send(ControlReply{.report = std::move(report), .exports = std::move(exports)});
  }
};

class ControlServer {
 public:
  // Throws SystemError. The window is open from the start, unless the recording is dormant.
  explicit ControlServer(const RunOptions& options);

  capture::Control& orders() { return orders_; }
  void set_program(pid_t program) { status_.program = program; }

  // Answers the requests for the status, and returns the next other request. Never blocks.
  std::optional<Client> next_request(SessionStatus::State state);
  // Closes the window for good.
  void end_recording();
  // From now on, no command finds this recording.
  void stop_listening() { listener_.reset(); }

 private:
  const MonotonicTime origin_;
  capture::Control orders_;
  std::optional<ControlListener> listener_{std::in_place};
  std::list<ControlConnection> silent_;  // those that have sent nothing yet
  SessionStatus status_;
};

}  // namespace warpmeter::run
