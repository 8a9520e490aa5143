// Admits the program's calls to one GPU, or blocks them while warpmeter needs exclusive access.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>

namespace warpmeter::instrument {

// A ticket lock, so that a thread whose every launch is counted cannot starve the other threads.
// Most calls hold the lock just long enough to be admitted.
class CallGate {
 public:
  struct Leave {
    void operator()(CallGate* gate) const { --gate->in_flight_; }
  };
  // A call counts as in flight for the lifetime of its Admission.
  using Admission = std::unique_ptr<CallGate, Leave>;

  void lock() {
    const std::uint32_t ticket = next_ticket_++;
    for (std::uint32_t serving = serving_; serving != ticket; serving = serving_)
      serving_.wait(serving);
  }

  void unlock() {
    ++serving_;
    serving_.notify_all();
  }

  // The caller must hold the lock.
  [[nodiscard]] Admission admit() {
    ++in_flight_;
    return Admission(this);
  }

  [[nodiscard]] bool has_calls_in_flight() const { return in_flight_ > 0; }

 private:
  std::atomic<std::uint32_t> next_ticket_ = 0;
  std::atomic<std::uint32_t> serving_ = 0;
  std::atomic<int> in_flight_ = 0;
};

}  // namespace warpmeter::instrument
