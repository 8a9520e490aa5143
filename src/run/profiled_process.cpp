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

// Replaces the forked process with the program, or sends the reason down `report`.
[[noreturn]] void become(std::vector<std::string> command, const Environment& added, int report) {
  for (const auto& [name, value] : added) ::setenv(name.c_str(), value.c_str(), 1);
  const std::vector<char*> arguments = to_argv(command);
  ::execvp(arguments.front(), arguments.data());
  const int code = errno;
  [[maybe_unused]] const ssize_t sent = ::write(report, &code, sizeof code);
  ::_exit(127);
}

}  // namespace

ProfiledProcess::ProfiledProcess(const std::vector<std::string>& command, const Environment& added,
                                 const Path& witness) {
  // These are taken once, since a later program of this process would find our own settings.
  static const sigset_t inherited_mask = block_all_signals();
  static const auto inherited_sigchld = std::signal(SIGCHLD, SIG_DFL);
  ::prctl(PR_SET_CHILD_SUBREAPER, 1);
  relay_.emplace(witness, command);

  auto [ours, theirs] = socket_pair();
  pid_ = ::fork();
  if (pid_ < 0) throw SystemError("cannot run", command.front());
  if (pid_ == 0) {
    // It waits here until the signals that came before it existed have been passed on.
    ours.close();
    char go = 0;
    if (::read(theirs.get(), &go, 1) != 1) ::_exit(127);
    std::signal(SIGCHLD, inherited_sigchld);
    ::pthread_sigmask(SIG_SETMASK, &inherited_mask, nullptr);
    become(command, added, theirs.get());
  }
  theirs.close();
  relay_->start(pid_);
  ::send(ours.get(), "", 1, MSG_NOSIGNAL);
  if (int code = 0; ::read(ours.get(), &code, sizeof code) > 0)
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
      // The relay is told first: once the program is reaped, another process may get its id.
      relay_->program_ended();
      status_ = ended.si_code == CLD_EXITED ? ExitStatus{ended.si_status, std::nullopt}
                                            : ExitStatus{std::nullopt, ended.si_status};
    }
    ::waitpid(ended.si_pid, nullptr, WNOHANG);
  }
}

}  // namespace warpmeter::run
