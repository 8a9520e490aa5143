#include "run/profiled_process.h"

#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>

#include "base/error.h"
#include "base/processes.h"
#include "base/signals.h"
#include "base/subprocess.h"

namespace warpmeter::run {
namespace {

// Replaces the forked process with the program. If that fails, it writes errno to `error_socket`.
[[noreturn]] void exec_program(std::vector<std::string> command,
                               const Environment& extra_environment, int error_socket) {
  for (const auto& [name, value] : extra_environment) ::setenv(name.c_str(), value.c_str(), 1);
  const std::vector<char*> arguments = to_argv(command);
  ::execvp(arguments.front(), arguments.data());
  const int code = errno;
  [[maybe_unused]] const ssize_t sent = ::write(error_socket, &code, sizeof code);
  ::_exit(127);
}

}  // namespace

ProfiledProcess::ProfiledProcess(const std::vector<std::string>& command,
                                 const Environment& extra_environment, const Path& witness) {
  // These are saved only once. By a second run, they would be warpmeter's own signal settings.
  static const sigset_t inherited_mask = block_all_signals();
  static const auto inherited_sigchld = std::signal(SIGCHLD, SIG_DFL);
  ::prctl(PR_SET_CHILD_SUBREAPER, 1);
  relay_.emplace(witness, command);

  auto [parent_end, child_end] = socket_pair();
  pid_ = ::fork();
  if (pid_ < 0) throw SystemError("cannot run", command.front());
  if (pid_ == 0) {
    // The child waits here until the signals that arrived before the fork have been forwarded.
    parent_end.close();
    char go = 0;
    if (::read(child_end.get(), &go, 1) != 1) ::_exit(127);
    std::signal(SIGCHLD, inherited_sigchld);
    ::pthread_sigmask(SIG_SETMASK, &inherited_mask, nullptr);
    exec_program(command, extra_environment, child_end.get());
  }
  child_end.close();
  relay_->start(pid_);
  ::send(parent_end.get(), "", 1, MSG_NOSIGNAL);
  if (int code = 0; ::read(parent_end.get(), &code, sizeof code) > 0)
    throw SystemError("cannot run", command.front(), code);
}

void ProfiledProcess::wait(Duration limit) {
  relay_->wait_for_signal(limit);
  reap();
}

void ProfiledProcess::send(int signal) const {
  if (status_) return;
  for (const pid_t pid : process_tree(pid_)) ::kill(pid, signal);
}

void ProfiledProcess::reap() {
  while (true) {
    siginfo_t ended{};
    const bool has_children = ::waitid(P_ALL, 0, &ended, WEXITED | WNOHANG | WNOWAIT) == 0;
    if (ended.si_pid == 0) {
      has_orphans_ = status_.has_value() && has_children;
      return;
    }
    if (ended.si_pid == pid_ && !status_) {
      // Notify the relay first: once the program is reaped, another process may reuse its pid.
      relay_->program_ended();
      status_ = ended.si_code == CLD_EXITED ? ExitStatus{ended.si_status, std::nullopt}
                                            : ExitStatus{std::nullopt, ended.si_status};
    }
    ::waitpid(ended.si_pid, nullptr, WNOHANG);
  }
}

}  // namespace warpmeter::run
