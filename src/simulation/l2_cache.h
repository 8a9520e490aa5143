// Simulates L2, which is write-back, and finds what it asks of DRAM.
#pragma once

#include "simulation/line_accesses.h"

namespace warpmeter::simulation {

// Estimated numbers of sectors.
struct L2Tally {
  double reads = 0;
  double merged_reads = 0;  // those of the reads that joined another SM's, and never reached L2
  double remote_reads = 0;
  double read_misses = 0;  // a remote read that goes to DRAM misses in both partitions
  double dram_reads = 0;
  double dram_writes = 0;
  double ecc_fills = 0;

  [[nodiscard]] double dram_sectors() const { return dram_reads + dram_writes + ecc_fills; }
};

// Unless it was flushed, L2 starts as the same launch leaves it. The result is parallel to
// `launch.sites`.
std::vector<L2Tally> simulate_l2(const TracedLaunch& launch, std::span<const LineAccess> accesses,
                                 double l2_bytes);

}  // namespace warpmeter::simulation
