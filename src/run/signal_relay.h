// Passes on to the program each signal that reached only its supervisor, and mirrors its stops.
//
// The program shares our process group, so the terminal, pipelines and SIGKILL to the group treat
// it as they would without us. But a signal does not say whether it was sent to one process or to
// many. A witness tells: if it got the signal too, then so did the program. A sender may go through
// the processes one by one, so each signal is held briefly before it counts as ours alone.
#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "base/clock.h"
#include "run/signal_witness.h"

namespace warpmeter::run {

// All threads of this process must have all signals blocked.
class SignalRelay {
 public:
  // Starts the witnesses. They come before the program, so that `pgrep -n` finds the program.
  SignalRelay(const Path& witness, const std::vector<std::string>& command);
  SignalRelay(const SignalRelay&) = delete;
  SignalRelay& operator=(const SignalRelay&) = delete;
  ~SignalRelay();

  // Sends the program all the signals that have come so far, and relays later ones from a thread.
  void start(pid_t program);
  // Dismisses the witnesses. Nothing is passed on after this.
  void program_ended();

  // Waits at most `limit` for any signal, including SIGCHLD.
  void wait_for_signal(Duration limit);
  // Whether a signal has come that asks for the run to end.
  [[nodiscard]] bool interrupted() const { return interrupted_; }

 private:
  struct Sighting {
    signalfd_siginfo signal{};
    MonotonicTime time{};
    bool settled = false;  // its sender has had the time to signal the other processes
    bool matched = false;  // both we and a witness have got it
  };

  struct Witness {
    SignalWitness process;
    std::deque<Sighting> seen;

    void hear(WitnessRequest request = {});
    bool also_got(const signalfd_siginfo& signal);
  };

  void run();
  void relay();
  void receive();
  [[nodiscard]] bool is_for_program(const signalfd_siginfo& signal) const;
  // True if the signal is dealt with, and false if it must be held longer.
  bool dispatch(Sighting& held);
  [[nodiscard]] bool program_leads_job() const;
  void lend_terminal();
  void mirror_stop();
  void forget_matched();

  FileDescriptor signals_;
  FileDescriptor quit_;
  FileDescriptor terminal_;
  Witness in_group_;
  Witness outside_group_;  // stands for a program that has left our process group

  std::mutex mutex_;  // guards the witnesses and what follows
  std::condition_variable signalled_;
  bool has_news_ = false;
  pid_t program_ = 0;
  bool terminal_lent_ = false;
  std::deque<Sighting> held_;
  std::atomic<bool> interrupted_ = false;
  std::thread thread_;
};

}  // namespace warpmeter::run
