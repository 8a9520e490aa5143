// Prints "PID PARENT_PID", then a line for each signal received, until SIGRTMAX arrives. Each line
// is the signal number, followed by "=VALUE" for a signal from sigqueue. With the argument
// "own-group", it first moves to a new process group.

#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <string_view>

int main(int argc, char** argv) {
  sigset_t all{};
  sigfillset(&all);
  sigprocmask(SIG_BLOCK, &all, nullptr);
  if (argc > 1 && std::string_view(argv[1]) == "own-group") setpgid(0, 0);
  alarm(100);  // Ends the process if a failed test leaves it running.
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
