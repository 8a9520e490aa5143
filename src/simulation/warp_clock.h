// Divides each of an SM's cycles among the warps that are resident in it.
//
// PC sampling does the same, since it picks one warp of the SM at a time. A tail in which one warp
// runs alone then gets its share of the duration, and not only of the warps' lifetimes.
#pragma once

#include <algorithm>
#include <map>

namespace warpmeter::simulation {

class WarpClock {
 public:
  // The time must not be before that of the latest reading.
  void add_warps(double time, int warps) { changes_.emplace(time, warps); }

  // The cycles that a warp would have got if it had been there from the start. Times must not
  // decrease from one call to the next.
  double read(double time) {
    for (; !changes_.empty() && changes_.begin()->first <= time; changes_.erase(changes_.begin())) {
      run_until(changes_.begin()->first);
      warps_ += changes_.begin()->second;
    }
    run_until(time);
    return reading_;
  }

  // A warp's part of a cycle, at the latest reading.
  [[nodiscard]] double rate() const { return 1.0 / std::max(warps_, 1); }

 private:
  void run_until(double time) {
    reading_ += (time - time_) * rate();
    time_ = time;
  }

  std::multimap<double, int> changes_;
  int warps_ = 0;
  double time_ = 0;
  double reading_ = 0;
};

}  // namespace warpmeter::simulation
