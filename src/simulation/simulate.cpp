#include "simulation/simulate.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/error.h"
#include "simulation/sm_timing.h"

namespace warpmeter::simulation {
namespace {

std::uint64_t to_count(double estimate) {
  return estimate > 0 ? static_cast<std::uint64_t>(std::min(std::round(estimate), 1e18)) : 0;
}

void require_plausible(const TracedLaunch& traced) {
  const ModelledLaunch& launch = traced.launch;
  const std::uint64_t threads = std::uint64_t{launch.blocks_per_sm} * launch.warps_per_block;
  std::size_t records = 0;
  for (const auto& period : traced.trace) records += period.size();
  if (launch.sm_count == 0 || launch.blocks == 0 || launch.blocks > INT64_MAX || threads == 0 ||
      std::cmp_greater(threads, traced.rates.architecture->limits.threads / sass::warp_size) ||
      records > std::size_t{sass::address_trace::stripes} * sass::address_trace::stripe_capacity) {
    throw Error("its shape does not fit the GPU");
  }
}

// Sites are grouped as in AccessCount.
std::vector<ModelledAccess> group_sites(const TracedLaunch& launch,
                                        std::span<const SiteTraffic> traffic) {
  std::map<std::tuple<Id<SourceLocation>, sass::Space, sass::Action, bool, bool>, ModelledAccess>
      groups;
  for (std::size_t index = 0; const Site& site : launch.sites) {
    const SiteTraffic& more = traffic[index++];
    if (site.space == sass::Space::shared) continue;
    const AccessCount& count = site.count;
    const bool wasteful = count.units > count.fewest;
    ModelledAccess& sum =
        groups
            .try_emplace({count.place, site.space, site.action, count.spill, wasteful},
                         ModelledAccess{count.launch, count.place, count.space, count.action,
                                        count.spill, wasteful})
            .first->second;
    sum.footprint = std::max(sum.footprint, to_count(more.footprint));
    sum.l1_wavefronts += to_count(more.l1_wavefronts);
    sum.l1_hits += to_count(more.l1_hits);
    sum.l2_requests += to_count(more.l2_requests);
    sum.l2_sectors += to_count(more.l2_sectors);
    sum.request_flits += to_count(more.request_flits);
    sum.remote_sectors += to_count(more.remote_sectors);
    sum.l2_lookups += to_count(more.l2_lookups);
    sum.l2_misses += to_count(more.l2_misses);
    sum.dram_bytes_read += to_count(more.dram_bytes_read);
    sum.dram_bytes_written += to_count(more.dram_bytes_written);
    sum.doubtful_dram_bytes += to_count(more.doubtful_dram_bytes);
    if (site.is_bulk_copy) sum.bulk_bytes += count.bytes;
  }
  std::vector<ModelledAccess> accesses;
  accesses.reserve(groups.size());
  for (const auto& [key, access] : groups) accesses.push_back(access);
  return accesses;
}

// Only a wait for memory or at a barrier keeps the location of what it waited for.
std::vector<LineTime> group_waits(const TracedLaunch& launch,
                                  const std::map<WaitKey, double>& waits) {
  std::map<std::tuple<Id<SourceLocation>, Wait, Id<SourceLocation>>, double> groups;
  for (const auto& [key, cycles] : waits) {
    const bool has_cause = key.wait != Wait::arithmetic && key.wait != Wait::other;
    groups[{launch.instructions[key.instruction].place, key.wait,
            launch.instructions[has_cause ? key.awaited : key.instruction].place}] += cycles;
  }
  std::vector<LineTime> times;
  for (const auto& [key, cycles] : groups) {
    const auto& [place, wait, awaited] = key;
    if (to_count(cycles) > 0)
      times.push_back({launch.launch.launch, place, wait, awaited, to_count(cycles)});
  }
  return times;
}

}  // namespace

SimulatedLaunch simulate(const TracedLaunch& launch) {
  require_plausible(launch);
  const std::vector<SiteTraffic> traffic = simulate_caches(launch);
  return {group_sites(launch, traffic), group_waits(launch, simulate_sm(launch, traffic))};
}

}  // namespace warpmeter::simulation
