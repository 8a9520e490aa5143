#include "run/signal_witness.h"

#include <poll.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "base/error.h"
#include "base/processes.h"
#include "base/subprocess.h"

namespace warpmeter::run {

std::pair<FileDescriptor, FileDescriptor> socket_pair() {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0)
    throw SystemError("cannot create", "a socket");
  return {FileDescriptor(ends[0]), FileDescriptor(ends[1])};
}

SignalWitness::SignalWitness(const Path& executable, const std::vector<std::string>& command,
                             Group group) {
  // argv[0] omits the folder, or `pkill -f warpmeter` would match it.
  std::vector<std::string> words{executable.filename()};
  words.insert(words.end(), command.begin(), command.end());
  const std::vector<char*> arguments = to_argv(words);

  auto [parent_end, child_end] = socket_pair();
  posix_spawn_file_actions_t actions{};
  ::posix_spawn_file_actions_init(&actions);
  ::posix_spawn_file_actions_adddup2(&actions, child_end.get(), STDIN_FILENO);
  posix_spawnattr_t attributes{};
  ::posix_spawnattr_init(&attributes);
  if (group == Group::separate) ::posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
  const int failure =
      ::posix_spawn(&pid_, executable.c_str(), &actions, &attributes, arguments.data(), environ);
  ::posix_spawnattr_destroy(&attributes);
  ::posix_spawn_file_actions_destroy(&actions);
  if (failure != 0) throw Error("cannot run {}: {}", executable.native(), error_text(failure));
  socket_ = std::move(parent_end);
}

std::vector<signalfd_siginfo> SignalWitness::ask(WitnessRequest request) {
  constexpr int timeout_ms = 100;
  constexpr int max_waits = 50;
  std::vector<signalfd_siginfo> signals;
  if (::send(socket_.get(), &request, sizeof request, MSG_NOSIGNAL | MSG_DONTWAIT) > 0)
    ++unanswered_;
  for (int waits = 0; socket_ && waits < max_waits;) {
    pollfd report{socket_.get(), POLLIN, 0};
    signalfd_siginfo signal{};
    if (::poll(&report, 1, unanswered_ > 0 ? timeout_ms : 0) <= 0) {
      if (unanswered_ == 0) break;
      // SIGSTOP may have gone to the whole job, and SIGCONT to warpmeter alone.
      if (is_stopped(pid_)) ::kill(pid_, SIGCONT);
      ++waits;
    } else if (::recv(socket_.get(), &signal, sizeof signal, 0) <= 0) {
      socket_.close();
    } else if (signal.ssi_signo == 0) {
      --unanswered_;
    } else if (std::cmp_not_equal(signal.ssi_pid, ::getpid())) {
      signals.push_back(signal);
    }
  }
  return signals;
}

void SignalWitness::terminate() {
  // A witness that was killed has closed its socket. It may have been reaped, and its pid reused.
  if (pollfd end{socket_.get(), 0, 0}; socket_ && ::poll(&end, 1, 0) == 0) {
    ::kill(pid_, SIGKILL);
    ::waitpid(pid_, nullptr, 0);
  }
  socket_.close();
}

}  // namespace warpmeter::run
