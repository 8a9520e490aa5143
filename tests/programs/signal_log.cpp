// Prints "PID PARENT", and then a line for each signal that it gets, until SIGRTMAX comes. A line
// is the signal's number, with "=VALUE" for a queued one. With "own-group" it calls setpgid first.

#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <string_view>

int main(int count, char** words) {
  sigset_t all{};
  sigfillset(&all);
  sigprocmask(SIG_BLOCK, &all, nullptr);
  if (count > 1 && std::string_view(words[1]) == "own-group") setpgid(0, 0);
  alarm(100);  // ends it if a failed test leaves it behind
  dprintf(STDOUT_FILENO, "%d %d\n", getpid(), getppid());
  for (siginfo_t signal{}; signal.si_signo != SIGALRM || signal.si_code != SI_KERNEL;) {
    if (sigwaitinfo(&all, &signal) < 0) continue;
    if (signal.si_signo == SIGRTMAX) return 7;
    if (signal.si_code == SI_QUEUE) {
      dprintf(STDOUT_FILENO, "%d=%d\n", signal.si_signo, signal.si_value.sival_int);
    } else {
      dprintf(STDOUT_FILENO, "%d\n", signal.si_signo);
    }
  }
}
