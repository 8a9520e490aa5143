// Blocking signals, and what each does by default.
#pragma once

#include <csignal>
#include <optional>
#include <string>
#include <string_view>

namespace warpmeter {

sigset_t all_signals();

// Blocks them in the calling thread, and returns the mask that it had.
sigset_t block_all_signals();

// Blocks all signals in the calling thread for as long as it lives.
class BlockedSignals {
 public:
  BlockedSignals() : previous_(block_all_signals()) {}
  BlockedSignals(const BlockedSignals&) = delete;
  BlockedSignals& operator=(const BlockedSignals&) = delete;
  ~BlockedSignals() { ::pthread_sigmask(SIG_SETMASK, &previous_, nullptr); }

 private:
  sigset_t previous_;
};

bool stops_by_default(int signal);
bool terminates_by_default(int signal);

// Whether this process neither ignores the signal nor has a handler for it.
bool has_default_action(int signal);

// "SIGKILL", or "signal 99".
std::string signal_name(int signal);

// "TERM", "sigterm" or "15".
std::optional<int> signal_named(std::string_view word);

}  // namespace warpmeter
