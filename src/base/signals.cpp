#include "base/signals.h"

namespace warpmeter {

sigset_t all_signals() {
  sigset_t all{};
  sigfillset(&all);
  return all;
}

sigset_t block_all_signals() {
  const sigset_t all = all_signals();
  sigset_t previous{};
  ::pthread_sigmask(SIG_SETMASK, &all, &previous);
  return previous;
}

bool stops_by_default(int signal) {
  return signal == SIGSTOP || signal == SIGTSTP || signal == SIGTTIN || signal == SIGTTOU;
}

bool terminates_by_default(int signal) {
  return !stops_by_default(signal) && signal != SIGCONT && signal != SIGCHLD && signal != SIGURG &&
         signal != SIGWINCH;
}

bool has_default_action(int signal) {
  struct sigaction action{};
  return ::sigaction(signal, nullptr, &action) == 0 && action.sa_handler == SIG_DFL;
}

}  // namespace warpmeter
