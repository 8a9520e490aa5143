#include "simulation/probe_delays.h"

#include <algorithm>
#include <cmath>
#include <unordered_map>

namespace warpmeter::simulation {
namespace {

// A loop with one access has no burst to tell how long a record takes. It takes up to as long as
// this many of the loop's trips, each of which waits for memory too. That is fitted.
constexpr double trips_per_record = 2;

// A burst is a warp's accesses of one kind in one pass through a basic block.
class Bursts {
 public:
  explicit Bursts(const TracedLaunch& launch) : sites_(launch.sites) {
    for (std::uint32_t block = 0; const TracedInstruction& instruction : launch.instructions)
      blocks_.push_back(block += instruction.starts_block ? 1 : 0);
  }

  // Without the instructions, as in NVIDIA's libraries, only the equal counts tell.
  [[nodiscard]] bool continues(std::uint32_t earlier, std::uint32_t later) const {
    const Site& first = sites_[earlier];
    const Site& second = sites_[later];
    return later > earlier && first.action == second.action &&
           first.count.requests == second.count.requests && block_of(first) == block_of(second);
  }

 private:
  [[nodiscard]] std::uint32_t block_of(const Site& site) const {
    return site.instruction && *site.instruction < blocks_.size() ? blocks_[*site.instruction] : 0;
  }

  const std::vector<Site>& sites_;
  std::vector<std::uint32_t> blocks_;  // by instruction
};

// One SM's accesses to one line so far. Times are in SM cycles.
struct LineHistory {
  std::uint32_t site = 0;  // these three are of the latest access
  double traced_time = 0;
  double time = 0;
  double record_cycles = 0;  // the latest gap within a burst, which is all the probe's
  double delay = 0;          // how far its warp has fallen behind the others

  // The probe's part of the gap before the next access.
  [[nodiscard]] double held_up_in(double gap, std::uint32_t next_site, double trip_cycles) const {
    if (record_cycles > 0 || next_site != site) return std::min(gap, record_cycles);
    return std::clamp(gap - trip_cycles, 0.0, trips_per_record * trip_cycles);
  }
};

std::vector<double> lines_per_request(const TracedLaunch& launch,
                                      std::span<const LineAccess> accesses) {
  std::vector<double> lines(launch.sites.size());
  for (const LineAccess& access : accesses)
    lines[access.site] += access.weight() / launch.sites[access.site].requests();
  return lines;
}

}  // namespace

void remove_probe_delays(const TracedLaunch& launch, std::vector<LineAccess>& accesses) {
  const Bursts bursts(launch);
  const std::vector<double> lines = lines_per_request(launch, accesses);
  const auto warp_cycles =
      static_cast<double>(launch.residency ? launch.residency->warp_cycles : 0);
  std::unordered_map<std::uint64_t, LineHistory> histories;
  for (LineAccess& access : accesses) {
    if (launch.sites[access.site].is_bulk_copy) continue;
    LineHistory& history =
        histories.try_emplace(access.key_in_sm(), access.site, access.time).first->second;
    const double gap = access.time - history.traced_time;
    const bool is_in_burst = bursts.continues(history.site, access.site);
    if (is_in_burst) history.record_cycles = gap;
    // A warp falls behind only those others whose requests have no sampled line.
    const double undelayed_share = std::exp(-lines[access.site] / access.weight());
    const double trip_cycles = warp_cycles / launch.sites[access.site].requests();
    history.delay += undelayed_share * history.held_up_in(gap, access.site, trip_cycles);
    history.site = access.site;
    history.traced_time = access.time;
    if (!is_in_burst) history.time = std::max(history.time, access.time - history.delay);
    access.time = static_cast<float>(history.time);
  }
  std::ranges::stable_sort(accesses, {}, &LineAccess::time);
}

}  // namespace warpmeter::simulation
