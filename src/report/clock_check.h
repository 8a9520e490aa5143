// Validates the timestamps of one process's GPU work, and corrects impossible ones.
//
// CUPTI converts GPU time to host time, and on WSL2 and in some sandboxes the result can be offset,
// drift, jump or be zero. Two facts do not depend on that conversion: work starts after the call
// that launched it, and ends before its record is written.
#pragma once

#include <optional>
#include <unordered_map>

#include "model/events.h"

namespace warpmeter::report {

class ClockCheck {
 public:
  // Each stream's work must be passed in order. `written` is when the work's record was written.
  void correct(GpuWork& work, std::optional<Instant> call_start, Instant written);

 private:
  struct StreamClock {
    Duration shift{};  // the correction applied to the stream's latest work
    Instant busy_until;
  };

  std::unordered_map<StreamId, StreamClock> streams_;
};

}  // namespace warpmeter::report
