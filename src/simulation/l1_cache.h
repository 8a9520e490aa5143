// Simulates the L1 of each SM. It is sectored and write-through, and stores allocate lines.
#pragma once

#include "simulation/line_accesses.h"

namespace warpmeter::simulation {

// Lines, sectors and requests, multiplied by the sampling period.
struct L1Tally {
  double lines = 0;
  double sectors = 0;
  double hits = 0;
  double l2_requests = 0;
  double l2_sectors = 0;
};

struct L1Tallies {
  L1Tally whole;
  L1Tally dense;  // only while the sample had enough of the site's lines

  [[nodiscard]] const L1Tally& best() const { return dense.sectors > 0 ? dense : whole; }
};

// What the carveout for shared memory leaves of one SM's L1.
double l1_bytes_of(const TracedLaunch& launch);

// Sets `to_l2` in each access. The result and `footprints` are parallel to `launch.sites`.
std::vector<L1Tallies> simulate_l1(const TracedLaunch& launch,
                                   std::span<const Footprint> footprints,
                                   std::span<LineAccess> accesses);

}  // namespace warpmeter::simulation
