#include "run/signal_relay.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>

#include "base/error.h"
#include "base/processes.h"
#include "base/signals.h"

namespace warpmeter::run {
namespace {

// The time that a sender gets to signal the other processes, and the longer time that it gets if it
// is still running by then.
constexpr std::chrono::milliseconds sender_grace{50};
constexpr std::chrono::milliseconds busy_sender_grace{500};
constexpr int holding_period_ms = 5;
constexpr int idle_period_ms = 100;

int number_of(const signalfd_siginfo& signal) { return static_cast<int>(signal.ssi_signo); }
pid_t sender_of(const signalfd_siginfo& signal) { return static_cast<pid_t>(signal.ssi_pid); }

bool is_termination_signal(int signal) {
  struct sigaction action{};
  ::sigaction(signal, nullptr, &action);
  return action.sa_handler != SIG_IGN &&
         std::ranges::count(std::array{SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGALRM, SIGXCPU},
                            signal) > 0;
}

// The kernel discards a pending stop signal at SIGCONT, and a pending SIGCONT at a stop signal.
bool cancels(int later, int earlier) {
  return (later == SIGCONT && stops_by_default(earlier)) ||
         (stops_by_default(later) && earlier == SIGCONT);
}

void forward_signal(pid_t target, const signalfd_siginfo& signal) {
  if (signal.ssi_code == SI_QUEUE) {
    ::sigqueue(target, number_of(signal), std::bit_cast<sigval>(signal.ssi_ptr));
  } else {
    ::kill(target, number_of(signal));
  }
}

// Returns when this process is continued.
void stop_with(int signal) {
  sigset_t one{};
  sigemptyset(&one);
  sigaddset(&one, signal);
  std::raise(has_default_action(signal) ? signal : SIGSTOP);
  ::pthread_sigmask(SIG_UNBLOCK, &one, nullptr);
  ::pthread_sigmask(SIG_BLOCK, &one, nullptr);
}

FileDescriptor open_signalfd() {
  const sigset_t all = all_signals();
  return FileDescriptor(::signalfd(-1, &all, SFD_NONBLOCK | SFD_CLOEXEC));
}

}  // namespace

void SignalRelay::Witness::collect(WitnessRequest request) {
  for (const signalfd_siginfo& signal : process.ask(request))
    seen.push_back({signal, monotonic_now()});
}

// Real-time signals queue, so they are matched one to one. Standard signals merge, so one that the
// witness received matches every instance that warpmeter receives at about that time. timeout(1)
// relies on that merging: it signals its child and then the whole group.
bool SignalRelay::Witness::also_received(const signalfd_siginfo& signal) {
  const bool queues = number_of(signal) >= SIGRTMIN;
  const auto same = std::ranges::find_if(seen, [&](const ReceivedSignal& other) {
    return other.signal.ssi_signo == signal.ssi_signo &&
           (!queues || other.signal.ssi_ptr == signal.ssi_ptr);
  });
  if (same == seen.end()) return false;
  if (queues) {
    seen.erase(same);
  } else {
    same->matched = true;
  }
  return true;
}

SignalRelay::SignalRelay(const Path& witness, const std::vector<std::string>& command)
    : signals_(open_signalfd()),
      quit_(::eventfd(0, EFD_CLOEXEC)),
      terminal_(::open("/dev/tty", O_RDONLY | O_NONBLOCK | O_CLOEXEC)),
      in_group_{{witness, command, SignalWitness::Group::inherited}},
      outside_group_{{witness, command, SignalWitness::Group::separate}} {
  if (!signals_ || !quit_) throw Error("cannot receive signals: too many files are open");
}

SignalRelay::~SignalRelay() {
  ::eventfd_write(quit_.get(), 1);
  if (thread_.joinable()) thread_.join();
}

void SignalRelay::start(pid_t program) {
  program_ = program;
  receive();
  for (const ReceivedSignal& early : std::exchange(held_, {}))
    forward_signal(program_, early.signal);
  thread_ = std::thread([this] { run(); });
}

void SignalRelay::program_ended() {
  const std::scoped_lock lock(mutex_);
  if (terminal_lent_ && ::tcgetpgrp(terminal_.get()) == program_)
    ::tcsetpgrp(terminal_.get(), ::getpgrp());
  program_ = 0;
  held_.clear();
  for (Witness* witness : {&in_group_, &outside_group_}) {
    witness->process.terminate();
    witness->seen.clear();
  }
}

void SignalRelay::wait_for_signal(Duration limit) {
  std::unique_lock lock(mutex_);
  signalled_.wait_for(lock, limit, [this] { return signal_arrived_; });
  signal_arrived_ = false;
}

void SignalRelay::run() {
  std::unique_lock lock(mutex_);
  while (true) {
    std::array<pollfd, 4> sources{{{quit_.get(), POLLIN, 0},
                                   {signals_.get(), POLLIN, 0},
                                   {in_group_.process.socket(), POLLIN, 0},
                                   {outside_group_.process.socket(), POLLIN, 0}}};
    const bool holding = !held_.empty() || !in_group_.seen.empty() || !outside_group_.seen.empty();
    lock.unlock();
    const int ready =
        ::poll(sources.data(), sources.size(), holding ? holding_period_ms : idle_period_ms);
    lock.lock();
    if (sources[0].revents != 0) return;
    if (program_ == 0) {
      receive();
      // With no program left to stop, Ctrl-Z stops warpmeter itself.
      for (const ReceivedSignal& held : std::exchange(held_, {})) {
        const int signal = number_of(held.signal);
        if (stops_by_default(signal) && has_default_action(signal)) stop_with(signal);
      }
      continue;
    }
    if (ready != 0 || holding) relay();
    lend_terminal();
    if (held_.empty()) mirror_stop();
  }
}

// Signals are marked as settled first, and new ones are collected after that. In this order, no
// delay of this thread or of a witness can make a signal seem to have reached only one of them.
void SignalRelay::relay() {
  const MonotonicTime now = monotonic_now();
  for (auto* queue : {&held_, &in_group_.seen, &outside_group_.seen}) {
    for (ReceivedSignal& entry : *queue) {
      const Duration age = now - entry.time;
      entry.settled =
          entry.settled || (age >= sender_grace && (entry.matched || age >= busy_sender_grace ||
                                                    !is_busy(sender_of(entry.signal))));
      if (!entry.settled) break;
    }
  }
  in_group_.collect();
  outside_group_.collect();
  receive();
  if (is_stopped(program_)) forget_matched();
  std::deque<ReceivedSignal> waiting;
  for (ReceivedSignal& held : held_) {
    if (!dispatch(held)) waiting.push_back(held);
  }
  held_ = std::move(waiting);
  for (Witness* witness : {&in_group_, &outside_group_})
    std::erase_if(witness->seen, [](const ReceivedSignal& entry) { return entry.settled; });
}

void SignalRelay::receive() {
  for (signalfd_siginfo signal{}; ::read(signals_.get(), &signal, sizeof signal) > 0;) {
    signal_arrived_ = true;
    signalled_.notify_all();
    if (!is_for_program(signal)) continue;
    if (is_termination_signal(number_of(signal))) interrupted_ = true;
    std::erase_if(held_, [&](const ReceivedSignal& earlier) {
      return cancels(number_of(signal), number_of(earlier.signal));
    });
    held_.push_back({signal, monotonic_now()});
  }
}

bool SignalRelay::is_for_program(const signalfd_siginfo& signal) const {
  // When the kernel sends SIGCHLD or SIGXCPU, it is about warpmeter's own children or CPU time.
  if (signal.ssi_code > 0) return number_of(signal) != SIGCHLD && number_of(signal) != SIGXCPU;
  // A signal that the program sends to its parent must not be sent back to the program.
  const pid_t sender = sender_of(signal);
  return sender == 0 ||
         (sender != program_ && sender != ::getpid() && sender != outside_group_.process.pid());
}

bool SignalRelay::dispatch(ReceivedSignal& held) {
  const signalfd_siginfo& signal = held.signal;
  if (::getpgid(program_) == ::getpgrp()) {
    if (in_group_.also_received(signal)) return true;
    const bool from_terminal = signal.ssi_code == SI_KERNEL && number_of(signal) != SIGHUP;
    if (!in_group_.process.is_running() && from_terminal) return true;
    if (held.settled) forward_signal(program_, signal);
    return held.settled;
  }
  if (outside_group_.also_received(signal)) return true;
  held.matched = held.matched || in_group_.also_received(signal);
  if (!held.settled) return false;
  const bool sent_to_group = held.matched;
  if (sent_to_group && program_leads_job()) {
    if (number_of(signal) == SIGCONT) lend_terminal();
    forward_signal(-program_, signal);
  } else if (!sent_to_group || signal.ssi_code != SI_KERNEL) {
    forward_signal(program_, signal);
  }
  return true;
}

// Without warpmeter the program would lead the shell's job, and setpgid(0, 0), which timeout(1)
// calls, would change nothing. So the program's new group must get the job's signals and terminal.
bool SignalRelay::program_leads_job() const {
  return ::getpgrp() == ::getpid() && ::getpgid(program_) == program_;
}

void SignalRelay::lend_terminal() {
  if (!terminal_ || !program_leads_job() || ::tcgetpgrp(terminal_.get()) != ::getpgrp()) return;
  if (::tcsetpgrp(terminal_.get(), program_) != 0) return;
  // Members of the group may already have been stopped for using the terminal from the background.
  if (!std::exchange(terminal_lent_, true) &&
      std::ranges::any_of(process_tree(program_), is_stopped)) {
    ::kill(-program_, SIGCONT);
  }
}

// The shell sees only warpmeter, so warpmeter stops when the program does. If only the program is
// then continued or killed, a witness continues warpmeter.
void SignalRelay::mirror_stop() {
  siginfo_t stop{};
  ::waitid(P_PID, program_, &stop, WSTOPPED | WNOHANG | WNOWAIT);
  if (stop.si_pid == 0) return;
  outside_group_.collect({.stopped_program = program_});
  // Stopping would discard a SIGCONT that has arrived in the meantime.
  receive();
  if (!held_.empty()) return;
  forget_matched();
  stop_with(stop.si_status);
  outside_group_.collect();
}

// A signal from before a stop does not merge with one after it. Each stop needs its own SIGCONT.
void SignalRelay::forget_matched() {
  for (Witness* witness : {&in_group_, &outside_group_})
    std::erase_if(witness->seen, [](const ReceivedSignal& entry) { return entry.matched; });
}

}  // namespace warpmeter::run
