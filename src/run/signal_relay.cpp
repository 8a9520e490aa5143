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

// How long a sender gets to signal the other processes, and how long if it is still busy then.
constexpr std::chrono::milliseconds sender_grace{50};
constexpr std::chrono::milliseconds busy_sender_grace{500};
constexpr int holding_period_ms = 5;
constexpr int idle_period_ms = 100;

int number_of(const signalfd_siginfo& signal) { return static_cast<int>(signal.ssi_signo); }
pid_t sender_of(const signalfd_siginfo& signal) { return static_cast<pid_t>(signal.ssi_pid); }

bool asks_to_end(int signal) {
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

void pass_on(pid_t target, const signalfd_siginfo& signal) {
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

void SignalRelay::Witness::hear(WitnessRequest request) {
  for (const signalfd_siginfo& signal : process.ask(request))
    seen.push_back({signal, monotonic_now()});
}

// Real-time signals queue, so they pair off one to one. Standard signals merge, so one that the
// witness got accounts for all that we get at about that time. `timeout` relies on that merging: it
// signals its child and then the whole group.
bool SignalRelay::Witness::also_got(const signalfd_siginfo& signal) {
  const bool queues = number_of(signal) >= SIGRTMIN;
  const auto same = std::ranges::find_if(seen, [&](const Sighting& other) {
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
      in_group_{{witness, command, SignalWitness::Group::ours}},
      outside_group_{{witness, command, SignalWitness::Group::its_own}} {
  if (!signals_ || !quit_) throw Error("cannot receive signals: too many files are open");
}

SignalRelay::~SignalRelay() {
  ::eventfd_write(quit_.get(), 1);
  if (thread_.joinable()) thread_.join();
}

void SignalRelay::start(pid_t program) {
  program_ = program;
  receive();
  for (const Sighting& early : std::exchange(held_, {})) pass_on(program_, early.signal);
  thread_ = std::thread([this] { run(); });
}

void SignalRelay::program_ended() {
  const std::scoped_lock lock(mutex_);
  if (terminal_lent_ && ::tcgetpgrp(terminal_.get()) == program_)
    ::tcsetpgrp(terminal_.get(), ::getpgrp());
  program_ = 0;
  held_.clear();
  for (Witness* witness : {&in_group_, &outside_group_}) {
    witness->process.dismiss();
    witness->seen.clear();
  }
}

void SignalRelay::wait_for_signal(Duration limit) {
  std::unique_lock lock(mutex_);
  signalled_.wait_for(lock, limit, [this] { return has_news_; });
  has_news_ = false;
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
      // With no program left to stop, Ctrl-Z is for us.
      for (const Sighting& held : std::exchange(held_, {})) {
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

// What is settled is decided first, and signals are collected after that. So no delay of this
// thread or of a witness can make a signal seem to have reached one side only.
void SignalRelay::relay() {
  const MonotonicTime now = monotonic_now();
  for (auto* sightings : {&held_, &in_group_.seen, &outside_group_.seen}) {
    for (Sighting& sighting : *sightings) {
      const Duration age = now - sighting.time;
      sighting.settled = sighting.settled ||
                         (age >= sender_grace && (sighting.matched || age >= busy_sender_grace ||
                                                  !is_busy(sender_of(sighting.signal))));
      if (!sighting.settled) break;
    }
  }
  in_group_.hear();
  outside_group_.hear();
  receive();
  if (is_stopped(program_)) forget_matched();
  std::deque<Sighting> waiting;
  for (Sighting& held : held_) {
    if (!dispatch(held)) waiting.push_back(held);
  }
  held_ = std::move(waiting);
  for (Witness* witness : {&in_group_, &outside_group_})
    std::erase_if(witness->seen, [](const Sighting& sighting) { return sighting.settled; });
}

void SignalRelay::receive() {
  for (signalfd_siginfo signal{}; ::read(signals_.get(), &signal, sizeof signal) > 0;) {
    has_news_ = true;
    signalled_.notify_all();
    if (!is_for_program(signal)) continue;
    if (asks_to_end(number_of(signal))) interrupted_ = true;
    std::erase_if(held_, [&](const Sighting& earlier) {
      return cancels(number_of(signal), number_of(earlier.signal));
    });
    held_.push_back({signal, monotonic_now()});
  }
}

bool SignalRelay::is_for_program(const signalfd_siginfo& signal) const {
  // From the kernel, these two are about our own children and our own CPU time.
  if (signal.ssi_code > 0) return number_of(signal) != SIGCHLD && number_of(signal) != SIGXCPU;
  // What the program sends to its parent is not meant to come back.
  const pid_t sender = sender_of(signal);
  return sender == 0 ||
         (sender != program_ && sender != ::getpid() && sender != outside_group_.process.pid());
}

bool SignalRelay::dispatch(Sighting& held) {
  const signalfd_siginfo& signal = held.signal;
  if (::getpgid(program_) == ::getpgrp()) {
    if (in_group_.also_got(signal)) return true;
    const bool from_terminal = signal.ssi_code == SI_KERNEL && number_of(signal) != SIGHUP;
    if (!in_group_.process.present() && from_terminal) return true;
    if (held.settled) pass_on(program_, signal);
    return held.settled;
  }
  if (outside_group_.also_got(signal)) return true;
  held.matched = held.matched || in_group_.also_got(signal);
  if (!held.settled) return false;
  const bool sent_to_group = held.matched;
  if (sent_to_group && program_leads_job()) {
    if (number_of(signal) == SIGCONT) lend_terminal();
    pass_on(-program_, signal);
  } else if (!sent_to_group || signal.ssi_code != SI_KERNEL) {
    pass_on(program_, signal);
  }
  return true;
}

// Without us the program would lead the shell's job, and setpgid(0, 0), which `timeout` calls,
// would change nothing. So its new group is due the job's signals and its terminal.
bool SignalRelay::program_leads_job() const {
  return ::getpgrp() == ::getpid() && ::getpgid(program_) == program_;
}

void SignalRelay::lend_terminal() {
  if (!terminal_ || !program_leads_job() || ::tcgetpgrp(terminal_.get()) != ::getpgrp()) return;
  if (::tcsetpgrp(terminal_.get(), program_) != 0) return;
  // Some of the group may have been stopped already, for using the terminal from the background.
  if (!std::exchange(terminal_lent_, true) &&
      std::ranges::any_of(process_tree(program_), is_stopped)) {
    ::kill(-program_, SIGCONT);
  }
}

// Our parent sees only us, so we stop when the program does. If the program alone is continued or
// killed, a witness continues us.
void SignalRelay::mirror_stop() {
  siginfo_t stop{};
  ::waitid(P_PID, program_, &stop, WSTOPPED | WNOHANG | WNOWAIT);
  if (stop.si_pid == 0) return;
  outside_group_.hear({.stopped_program = program_});
  // Stopping would discard a SIGCONT that has come meanwhile.
  receive();
  if (!held_.empty()) return;
  forget_matched();
  stop_with(stop.si_status);
  outside_group_.hear();
}

// A signal from before a stop does not merge with one after it. Each stop needs its own SIGCONT.
void SignalRelay::forget_matched() {
  for (Witness* witness : {&in_group_, &outside_group_})
    std::erase_if(witness->seen, [](const Sighting& sighting) { return sighting.matched; });
}

}  // namespace warpmeter::run
