// Signal masks, default actions and names.
#pragma once

#include <csignal>
#include <optional>
#include <string>
#include <string_view>

namespace warpmeter {

sigset_t all_signals();

// Blocks all signals in the calling thread, and returns the previous mask.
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

// Returns a name such as "SIGKILL", or "signal 99" for a signal without one.
std::string signal_name(int signal);

// Parses a signal's name or number: "TERM", "sigterm" or "15".
std::optional<int> signal_named(std::string_view word);

}  // namespace warpmeter
