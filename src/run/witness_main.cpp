// signal-witness: reports each signal that it receives to `warpmeter run`, and exits with it.
// signal_witness.h describes the protocol. The arguments exist only for `pkill -f` to match.

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>

#include "base/processes.h"
#include "base/signals.h"
#include "run/signal_witness.h"

namespace {

constexpr int watch_period_ms = 20;

void report(const signalfd_siginfo& signal) {
  ::send(STDIN_FILENO, &signal, sizeof signal, MSG_NOSIGNAL);
}

}  // namespace

int main() {
  using namespace warpmeter;
  using run::WitnessRequest;
  const sigset_t all = all_signals();
  const FileDescriptor signals(::signalfd(-1, &all, SFD_NONBLOCK));
  for (WitnessRequest request; signals;) {
    std::array<pollfd, 2> sources{{{STDIN_FILENO, POLLIN, 0}, {signals.get(), POLLIN, 0}}};
    ::poll(sources.data(), sources.size(), request.stopped_program != 0 ? watch_period_ms : -1);
    const bool asked = sources[0].revents != 0;
    if (asked && ::recv(STDIN_FILENO, &request, sizeof request, 0) <= 0) return 0;
    for (signalfd_siginfo signal{}; ::read(signals.get(), &signal, sizeof signal) > 0;)
      report(signal);
    if (asked) report({});
    if (request.stopped_program != 0 && !is_stopped(request.stopped_program) &&
        is_stopped(::getppid())) {
      ::kill(::getppid(), SIGCONT);
    }
  }
  return 1;
}
