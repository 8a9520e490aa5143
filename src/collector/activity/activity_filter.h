// Lets another source say which activity records it caused, so that the timeline shows only what
// the program did.
#pragma once

#include "collector/activity/activity.h"

namespace warpmeter::collector {

struct ActivityOrigin {
  enum class Kind : std::uint8_t {
    program,    // The record is written as it is.
    perturbed,  // The program's kernel ran with probes or hardware counters, which affect its time.
    replay,     // The collector replayed a kernel. Only its duration is written.
    collector,  // The record is dropped.
  };

  Kind kind = Kind::program;
  // If set, this replaces the register count of an instrumented kernel, which uses extra registers.
  std::optional<unsigned> original_registers;
};

class ActivityFilter {
 public:
  virtual ~ActivityFilter() = default;

  // Called for each record in CUPTI's order, without the recorder's lock. Work may be seen twice:
  // first unfinished, then finished.
  virtual ActivityOrigin classify(const Activity& activity,
                                  const TimestampConverter& timestamps) = 0;

  // Called once CUPTI has delivered every record from before `time`.
  virtual void forget_before(MonotonicTime time) = 0;
};

}  // namespace warpmeter::collector
