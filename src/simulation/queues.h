// The parts from which the simulated SM is built. Times are in SM cycles.
#pragma once

#include <algorithm>
#include <functional>
#include <limits>
#include <queue>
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

// An entry of a `Room`.
struct Occupant {
  double leaving = 0;
  double size = 0;

  auto operator<=>(const Occupant&) const = default;
};

// Room for entries that have sizes. They give it back in the order in which `Entries` pops them.
template <class Entries>
class Room {
 public:
  explicit Room(double capacity) : free_(capacity) {}

  // Returns the time, from `arrival` on, at which the entry fits. One that is too large fits alone.
  double make_room(double arrival, double size) {
    for (; free_ < size && !entries_.empty(); entries_.pop()) {
      has_room_at_ = std::max(has_room_at_, next_of(entries_).leaving);
      free_ += next_of(entries_).size;
    }
    return std::max(arrival, has_room_at_);
  }
  void hold_until(double time, double size) {
    entries_.push({time, size});
    free_ -= size;
  }

 private:
  static const Occupant& next_of(const std::queue<Occupant>& entries) { return entries.front(); }
  static const Occupant& next_of(const auto& entries) { return entries.top(); }

  Entries entries_;
  double free_;
  double has_room_at_ = 0;
};

// Entries leave a Buffer in the order in which they came, and a Pool as soon as each is done.
using Buffer = Room<std::queue<Occupant>>;
using Pool = Room<std::priority_queue<Occupant, std::vector<Occupant>, std::greater<>>>;

}  // namespace warpmeter::simulation
