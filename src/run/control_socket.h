// The socket through which other commands control a running `warpmeter run`, and its messages.
//
// It is an abstract Unix socket, so it is not on any network, and nothing stale is left when its
// process ends. Each side accepts only a peer that runs as the same user.
#pragma once

#include <sys/types.h>

#include <map>

#include "run/output_name.h"

namespace warpmeter::run {

struct ControlRequest {
  enum class Command : std::uint8_t {
    status,
    capture,  // for `duration`, or else what --keep-last has kept
    start,    // a capture that lasts until `stop` or `cancel`
    stop,
    cancel,
    shutdown,  // ends the recording for good, and sends the program `signal`
  };

  Command command = Command::status;
  std::optional<OutputNaming> output;  // with the sender's folder
  std::optional<Duration> duration;
  std::optional<int> signal;
  std::string exports;  // what the sender of `stop` is to make of the report; kept from `start`
};

struct SessionStatus {
  enum class State : std::uint8_t { dormant, waiting, recording, capturing, writing };

  pid_t pid = 0;
  pid_t program = 0;
  std::string name;  // for nsys's --session
  std::string command;
  std::string job;  // Slurm's id of it
  std::optional<std::uint32_t> rank;
  bool is_on_demand = false;
  State state = State::dormant;
  Duration age{};
};

// Every request is answered at once. If that reply is not final, a second one follows.
struct ControlReply {
  bool is_final = true;
  std::string error;
  Path report;
  std::string exports;
  SessionStatus status;
};

class ControlConnection {
 public:
  // Returns nullopt unless a process of the same user listens on the socket.
  static std::optional<ControlConnection> connect(const std::string& socket);
  explicit ControlConnection(FileDescriptor socket) : socket_(std::move(socket)) {}

  // A peer that has gone is ignored.
  void send(const ControlRequest& request) const;
  void send(const ControlReply& reply) const;
  // These return false if nothing came in time.
  [[nodiscard]] bool receive(ControlRequest& request, Duration timeout) const;
  [[nodiscard]] bool receive(ControlReply& reply, Duration timeout) const;

  [[nodiscard]] bool peer_has_gone() const;
  [[nodiscard]] pid_t peer() const;

 private:
  FileDescriptor socket_;
};

class ControlListener {
 public:
  // Throws SystemError.
  ControlListener();

  // Never blocks.
  [[nodiscard]] std::optional<ControlConnection> accept() const;

 private:
  FileDescriptor socket_;
};

// Outside a Slurm job, the two are the same.
enum class JobScope : std::uint8_t { any_job, this_job };

// Returns the sockets whose names say that they are this user's, by the pid in the name.
std::multimap<pid_t, std::string> control_sockets(JobScope scope);

}  // namespace warpmeter::run
