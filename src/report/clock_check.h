// Judges the times that a GPU's clock gave to one process's work, and mends impossible ones.
//
// CUPTI converts GPU time to host time, and on WSL2 and in some sandboxes the result can be offset,
// drift, jump or be zero. Two facts do not depend on it: work starts after the call that asked for
// it, and ends before its record is written.
#pragma once

#include <optional>
#include <unordered_map>

#include "model/events.h"

namespace warpmeter::report {

class ClockCheck {
 public:
  // Give it each stream's work in order. `called` is the start of the call, if that is known.
  void place(GpuWork& work, std::optional<Instant> called, Instant written);

 private:
  struct StreamClock {
    Duration shift{};  // what the latest work needed
    Instant busy_until{};
  };

  std::unordered_map<StreamId, StreamClock> streams_;
};

}  // namespace warpmeter::report
