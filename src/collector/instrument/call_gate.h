// Lets the program's calls through to one GPU, or holds them back while we need it to ourselves.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>

namespace warpmeter::instrument {

// A lock that threads get in the order of asking, so that one whose every launch is counted does
// not starve the others. A call takes it just long enough to be admitted.
class CallGate {
 public:
  struct Leave {
    void operator()(CallGate* gate) const { --gate->under_way_; }
  };
  // The call counts as under way for as long as this lasts.
  using Admission = std::unique_ptr<CallGate, Leave>;

  void lock() {
    const std::uint32_t ticket = next_ticket_++;
    for (std::uint32_t turn = serving_; turn != ticket; turn = serving_) serving_.wait(turn);
  }

  void unlock() {
    ++serving_;
    serving_.notify_all();
  }

  // Call it under the lock.
  [[nodiscard]] Admission admit() {
    ++under_way_;
    return Admission(this);
  }

  [[nodiscard]] bool has_calls_under_way() const { return under_way_ > 0; }

 private:
  std::atomic<std::uint32_t> next_ticket_ = 0;
  std::atomic<std::uint32_t> serving_ = 0;
  std::atomic<int> under_way_ = 0;
};

}  // namespace warpmeter::instrument
