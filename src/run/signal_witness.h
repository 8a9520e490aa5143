// A child process that only reports the signals it receives. Nobody signals it on purpose, so any
// signal that it receives was sent to many processes. Its code is in witness_main.cpp.
#pragma once

#include <sys/signalfd.h>
#include <sys/types.h>

#include <string>
#include <utility>
#include <vector>

#include "base/file.h"

namespace warpmeter::run {

// Returns two connected sockets that preserve message boundaries. Throws SystemError.
std::pair<FileDescriptor, FileDescriptor> socket_pair();

// The witness's standard input is a socket, on which it sends a signalfd_siginfo for each signal.
// It answers a request by sending the signals that are still pending, and then signal number 0.
struct WitnessRequest {
  // If this is nonzero, the witness watches that process until the next request. It sends SIGCONT
  // to its parent whenever the parent is stopped and that process is not.
  pid_t stopped_program = 0;
};

class SignalWitness {
 public:
  enum class Group : std::uint8_t { inherited, separate };

  // The caller must have all signals blocked, which the witness inherits. The witness has `command`
  // in its command line, so a `pkill -f` that matches the program matches it too. Throws Error.
  SignalWitness(const Path& executable, const std::vector<std::string>& command, Group group);
  SignalWitness(const SignalWitness&) = delete;
  SignalWitness& operator=(const SignalWitness&) = delete;
  ~SignalWitness() { terminate(); }

  [[nodiscard]] pid_t pid() const { return pid_; }
  // Returns false once the witness has been terminated or killed.
  [[nodiscard]] bool is_running() const { return static_cast<bool>(socket_); }
  // The socket is readable when the witness has a signal to report.
  [[nodiscard]] int socket() const { return socket_.get(); }

  // Returns all the signals that the witness has received since the last call, waiting for it to
  // catch up if necessary.
  std::vector<signalfd_siginfo> ask(WitnessRequest request = {});
  void terminate();

 private:
  pid_t pid_ = 0;
  FileDescriptor socket_;
  int unanswered_ = 0;
};

}  // namespace warpmeter::run
