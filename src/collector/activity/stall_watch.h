// Notices when GPU work is outstanding and nothing moves.
#pragma once

#include "collector/recorder.h"

namespace warpmeter::collector {

// CUPTI completes its records in order, so one endless kernel makes all later work look unfinished,
// even on other streams. New launches therefore count as progress too: behind work that is really
// stuck, they stop when the host waits or the queue fills.
class StallWatch {
 public:
  explicit StallWatch(Recorder& recorder) : recorder_(recorder) {}

  // `work_seen` rises whenever GPU work is launched or finishes.
  void observe(Instant now, bool any_unfinished, std::uint64_t work_seen);

 private:
  Recorder& recorder_;
  std::uint64_t work_seen_ = 0;
  Instant last_progress_;
  std::optional<Instant> last_report_;
};

}  // namespace warpmeter::collector
