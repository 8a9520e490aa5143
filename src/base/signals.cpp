#include "base/signals.h"

#include <array>

#include "base/format.h"
#include "base/text.h"
#include "base/units.h"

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

std::string signal_name(int signal) {
  // These are in the order of Linux's signal numbers on x86 and Arm. glibc provides the names only
  // from 2.32.
  constexpr std::array names{"HUP",  "INT",    "QUIT", "ILL",   "TRAP", "ABRT", "BUS",  "FPE",
                             "KILL", "USR1",   "SEGV", "USR2",  "PIPE", "ALRM", "TERM", "STKFLT",
                             "CHLD", "CONT",   "STOP", "TSTP",  "TTIN", "TTOU", "URG",  "XCPU",
                             "XFSZ", "VTALRM", "PROF", "WINCH", "IO",   "PWR",  "SYS"};
  if (signal < 1 || signal > std::ssize(names)) return sformat("signal {}", signal);
  return sformat("SIG{}", names.at(signal - 1));
}

std::optional<int> signal_named(std::string_view word) {
  for (int signal = 1; signal < NSIG; ++signal) {
    const std::string name = signal_name(signal);
    if (parse_integer(word) == signal || equals_ignoring_case(word, name) ||
        equals_ignoring_case(word, name.substr(3)))
      return signal;
  }
  return std::nullopt;
}

}  // namespace warpmeter
