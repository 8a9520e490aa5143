// The memory that each process used and reserved over time, as a trace viewer draws it.
#pragma once

#include "report/profile.h"

namespace warpmeter::analysis {

struct MemoryTrack {
  ProcessId process;
  std::string name;
  std::vector<std::pair<Instant, double>> samples;  // bytes; each is valid until the next
  double scale = 0;  // the most that its space reserved, so that both tracks can share an axis
};

// The tracks are cut to `extent`. A space has a track of reserved memory only if that ever differs
// from the used. Of the samples within one `grain`, only the highest and the last are kept.
std::vector<MemoryTrack> memory_tracks(const report::Profile& profile, Interval extent,
                                       Duration grain = {});

}  // namespace warpmeter::analysis
