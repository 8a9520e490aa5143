// A child process that does nothing but report the signals that it gets. Nobody signals it on
// purpose, so a signal that it gets was sent to many processes. Its code is in src/witness.
#pragma once

#include <sys/signalfd.h>
#include <sys/types.h>

#include <string>
#include <utility>
#include <vector>

#include "base/file.h"

namespace warpmeter::run {

// Two connected sockets that keep the bounds of messages. Throws SystemError.
std::pair<FileDescriptor, FileDescriptor> socket_pair();

// The witness's standard input is a socket, on which it sends a signalfd_siginfo for each signal.
// It answers a request by sending the signals that are still pending, and then one numbered 0.
struct WitnessRequest {
  // Until the next request, the witness continues its stopped parent if this process is not
  // stopped.
  pid_t stopped_program = 0;
};

class SignalWitness {
 public:
  enum class Group : std::uint8_t { ours, its_own };

  // The caller must have all signals blocked, which the witness inherits. The witness has `command`
  // in its command line, so a `pkill -f` that matches the program matches it too. Throws Error.
  SignalWitness(const Path& executable, const std::vector<std::string>& command, Group group);
  SignalWitness(const SignalWitness&) = delete;
  SignalWitness& operator=(const SignalWitness&) = delete;
  ~SignalWitness() { dismiss(); }

  [[nodiscard]] pid_t pid() const { return pid_; }
  // False once it has been dismissed or killed.
  [[nodiscard]] bool present() const { return static_cast<bool>(socket_); }
  // It is readable when there is something to report.
  [[nodiscard]] int socket() const { return socket_.get(); }

  // Returns all the signals that it has got since the last call, however far behind it was.
  std::vector<signalfd_siginfo> ask(WitnessRequest request = {});
  void dismiss();

 private:
  pid_t pid_ = 0;
  FileDescriptor socket_;
  int unanswered_ = 0;
};

}  // namespace warpmeter::run
