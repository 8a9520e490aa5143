// Runs the program as if the user's shell had started it, with the same signal behaviour.
#pragma once

#include <sys/types.h>

#include <csignal>
#include <optional>
#include <string>
#include <vector>

#include "base/clock.h"
#include "base/environment.h"
#include "run/signal_relay.h"

namespace warpmeter::run {

struct ExitStatus {
  std::optional<int> code;
  std::optional<int> signal;

  // The value that a shell would put in $?.
  [[nodiscard]] int shell_status() const { return signal ? 128 + *signal : code.value_or(0); }
};

// Any thread that exists when this is created must have its signals blocked. From then on this
// process blocks all signals permanently: Ctrl-C ends the program, and warpmeter survives to finish
// the report. Several programs may be run, one after another.
class ProfiledProcess {
 public:
  // `witness` is the path of signal-witness. Throws SystemError if the program cannot be started.
  ProfiledProcess(const std::vector<std::string>& command, const Environment& extra_environment,
                  const Path& witness);

  // Waits at most `limit` for a signal or for a process to end.
  void wait(Duration limit);

  // Sends the signal to the program and all its descendants.
  void send(int signal) const;

  [[nodiscard]] pid_t pid() const { return pid_; }
  [[nodiscard]] const std::optional<ExitStatus>& status() const { return status_; }
  // Whether processes that the program left behind are still running.
  [[nodiscard]] bool has_orphans() const { return has_orphans_; }
  // Whether the user has asked, by a signal, for the run to end.
  [[nodiscard]] bool interrupted() const { return relay_->interrupted(); }

 private:
  void reap();

  pid_t pid_ = 0;
  std::optional<SignalRelay> relay_;
  std::optional<ExitStatus> status_;
  bool has_orphans_ = false;
};

}  // namespace warpmeter::run
