// The parts from which the simulated SM is built. Times are in SM cycles.
#pragma once

#include <algorithm>
#include <vector>

namespace warpmeter::simulation {

// What a unit did with an instruction.
struct Service {
  double accepted = 0;               // it has left its scheduler's queue, and reads its registers
  double done = 0;                   // its result is ready
  double holds_registers_until = 0;  // if it reads them later than it is accepted
};

// A unit that serves one request at a time, in the order of their arrival.
class Server {
 public:
  [[nodiscard]] double free_at() const { return free_at_; }
  // Returns the time at which the service ends.
  double serve(double arrival, double cycles) {
    free_at_ = std::max(arrival, free_at_) + cycles;
    return free_at_;
  }

 private:
  double free_at_ = 0;
};

// A first-in, first-out queue. Each entry's time of leaving is known as it enters.
class Queue {
 public:
  explicit Queue(std::size_t depth) : leaving_(depth) {}

  [[nodiscard]] double has_room_at() const { return leaving_[oldest_]; }
  void hold_until(double time) {
    leaving_[oldest_] = time;
    oldest_ = (oldest_ + 1) % leaving_.size();
  }

 private:
  std::vector<double> leaving_;  // a ring of the latest entries
  std::size_t oldest_ = 0;
};

}  // namespace warpmeter::simulation
