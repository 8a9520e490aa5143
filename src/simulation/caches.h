// Runs a launch's address trace through models of L1 and L2.
#pragma once

#include "simulation/traced_launch.h"

namespace warpmeter::simulation {

// Estimates for all of a site's accesses. ModelledAccess explains the fields.
struct SiteTraffic {
  double footprint = 0;
  double l1_wavefronts = 0;
  double l1_hits = 0;
  double l2_requests = 0;
  double l2_sectors = 0;
  double request_flits = 0;
  double remote_sectors = 0;
  double l2_lookups = 0;
  double l2_misses = 0;
  double dram_bytes_read = 0;
  double dram_bytes_written = 0;
  double doubtful_dram_bytes = 0;
  // The chance that its first request is for lines that no other site has loaded yet.
  double first_miss_chance = 1;
};

// The result is parallel to `launch.sites`. A site in shared memory has only wavefronts.
//
// L1 starts empty, as it does in every launch. L2 starts as the replay that times the launch finds
// it: flushed, or as the same launch leaves it.
std::vector<SiteTraffic> simulate_caches(const TracedLaunch& launch);

}  // namespace warpmeter::simulation
