// The parts from which the simulated SM is built. Times are in SM cycles.
#pragma once

#include <algorithm>
#include <deque>
#include <limits>
#include <vector>

namespace warpmeter::simulation {

inline constexpr double never = std::numeric_limits<double>::infinity();

// What a unit did with an instruction.
struct Service {
  double accepted = 0;  // it has left its scheduler's queue, and reads its registers
  double done = 0;      // its result is ready
  double drained = 0;   // a store has left the SM, so its warp may exit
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

// A queue whose entries have sizes.
class Buffer {
 public:
  explicit Buffer(double capacity) : room_(capacity) {}

  // Returns the time, from `arrival` on, at which the entry fits. One that is too large fits alone.
  double make_room(double arrival, double size) {
    for (; room_ < size && !entries_.empty(); entries_.pop_front()) {
      has_room_at_ = std::max(has_room_at_, entries_.front().leaving);
      room_ += entries_.front().size;
    }
    return std::max(arrival, has_room_at_);
  }
  void hold_until(double time, double size) {
    entries_.push_back({time, size});
    room_ -= size;
  }

 private:
  struct Entry {
    double leaving;
    double size;
  };

  std::deque<Entry> entries_;
  double room_;
  double has_room_at_ = 0;
};

}  // namespace warpmeter::simulation
