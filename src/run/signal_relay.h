// Forwards to the program each signal that reached only warpmeter, and stops warpmeter whenever the
// program stops.
//
// The program shares warpmeter's process group, so the terminal, pipelines and SIGKILL to the group
// treat it as they would without warpmeter. But a signal does not say whether it was sent to one
// process or to many. A witness process decides that: if the witness also received the signal, then
// so did the program. A sender may signal the processes one at a time, so each signal is held for a
// grace period before it is taken to have reached only warpmeter.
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
  // Starts the witnesses. They start before the program, so that `pgrep -n` finds the program.
  SignalRelay(const Path& witness, const std::vector<std::string>& command);
  SignalRelay(const SignalRelay&) = delete;
  SignalRelay& operator=(const SignalRelay&) = delete;
  ~SignalRelay();

  // Forwards all the signals received so far, and starts the thread that relays later ones.
  void start(pid_t program);
  // Terminates the witnesses. No signal is forwarded after this.
  void program_ended();

  // Waits at most `limit` for any signal, including SIGCHLD.
  void wait_for_signal(Duration limit);
  // Whether a termination signal, such as SIGINT or SIGTERM, has been received.
  [[nodiscard]] bool interrupted() const { return interrupted_; }

 private:
  struct ReceivedSignal {
    signalfd_siginfo signal{};
    MonotonicTime time;
    bool settled = false;  // the sender has had time to signal the other processes
    bool matched = false;  // both warpmeter and a witness have received it
  };

  struct Witness {
    SignalWitness process;
    std::deque<ReceivedSignal> seen;

    void collect(WitnessRequest request = {});
    bool also_received(const signalfd_siginfo& signal);
  };

  void run();
  void relay();
  void receive();
  [[nodiscard]] bool is_for_program(const signalfd_siginfo& signal) const;
  // Returns true if the signal was forwarded or dropped, and false if it must be held longer.
  bool dispatch(ReceivedSignal& held);
  [[nodiscard]] bool program_leads_job() const;
  void lend_terminal();
  void mirror_stop();
  void forget_matched();

  FileDescriptor signals_;
  FileDescriptor quit_;
  FileDescriptor terminal_;
  Witness in_group_;
  Witness outside_group_;  // represents a program that has left warpmeter's process group

  std::mutex mutex_;  // guards the witnesses and the members below
  std::condition_variable signalled_;
  bool signal_arrived_ = false;
  pid_t program_ = 0;
  bool terminal_lent_ = false;
  std::deque<ReceivedSignal> held_;
  std::atomic<bool> interrupted_ = false;
  std::thread thread_;
};

}  // namespace warpmeter::run
