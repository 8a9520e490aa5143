// Who holds each memory space at its peak and at the end, by line, and what grows with each step.
#pragma once

#include "analysis/attribution/attribution.h"
#include "analysis/memory/ledger.h"

namespace warpmeter::analysis {

struct MemoryLine {
  BlockKind kind = BlockKind::direct;
  CodeLine line;
  std::uint64_t at_peak = 0;
  std::uint64_t at_end = 0;
  std::int64_t allocations = 0;
  std::optional<double> growth;  // in bytes for each step, if it is steady
};

// What the driver said of the whole GPU.
struct GpuFill {
  std::uint64_t used = 0;
  std::uint64_t total = 0;
  // The part of `used` that the process is not known to have reserved at that time.
  std::optional<std::uint64_t> unexplained;
};

struct MemoryUse {
  MemorySpace space;
  Instant peak_time;
  MemoryTotals at_peak;  // when the most was used
  MemoryTotals at_end;
  MemoryTotals highest;  // each of the three at its own peak
  std::optional<double> growth;
  std::optional<GpuFill> fill;  // from the reading nearest to the end
  bool lacks_earlier = false;
  std::vector<MemoryLine> lines;  // the largest at the peak first
};

// The moments at which processes failed. For any other, the end is its last launch or allocation.
using FailureTimes = std::map<ProcessId, Instant>;

// Returns the spaces in which anything was held: the GPUs first, and the highest peak first.
std::vector<MemoryUse> memory_use(const Profile& profile, const Attribution& attribution,
                                  const FailureTimes& failures);
// The same without growth, which spares finding the steps.
std::vector<MemoryUse> memory_use(const Profile& profile, const CallSites& sites,
                                  const FailureTimes& failures);

}  // namespace warpmeter::analysis
