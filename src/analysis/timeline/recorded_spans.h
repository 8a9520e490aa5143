// How long each process is known to have been recorded, so that the absence of an event means
// something.
#pragma once

#include "report/profile.h"

namespace warpmeter::analysis {

struct RecordedSpan {
  // Its last capture window. The end is the last sign of the process, if it did not exit cleanly.
  Interval time{Instant::min(), Instant::min()};
  bool exited = false;  // cleanly, with that window open
  bool lost_records = false;
};

std::unordered_map<ProcessId, RecordedSpan> recorded_spans(const report::Profile& profile);

}  // namespace warpmeter::analysis
