#include "simulation/line_accesses.h"

#include <algorithm>
#include <cmath>
#include <unordered_map>
#include <unordered_set>

#include "simulation/probe_delays.h"
#include "simulation/scatter.h"

namespace warpmeter::simulation {
namespace {

namespace trace = sass::address_trace;

// Without a timed replay, the whole GPU is taken to make this many requests in a cycle.
constexpr double usual_requests_per_cycle = 20;

std::uint64_t key_of(std::uint32_t hash, std::uint64_t index) { return index << 32U | hash; }

// A record of local memory does not say which lanes took part, so its lines count as whole.
void add_local_chunk(std::vector<LineAccess>& accesses, LineAccess access, const Site& site) {
  const unsigned words = access.sectors * ((1U << std::clamp(site.width / 4, 1U, 4U)) - 1);
  const auto hash = static_cast<std::uint32_t>(access.key);
  access.sectors = whole_line;
  for (unsigned word = 0; word < trace::local_chunk_bytes / 4; ++word) {
    access.key = key_of(hash, word + 1);
    if ((words >> word & 1U) != 0) accesses.push_back(access);
  }
}

// The addresses of a box are not known, so it gets lines of its own. Boxes are sampled more densely
// than lines, and each gets as many times fewer lines than it has. Whether it gets a line for the
// fraction that is left depends on its hash alone, so that every copy of it has the same lines.
void add_box(std::vector<LineAccess>& accesses, LineAccess access, const Site& site,
             const MemorySystem& memory) {
  constexpr unsigned density = 1U << trace::box_density_bits;
  const auto hash = static_cast<std::uint32_t>(access.key);
  if (!is_sampled(hash / density, access.period_bits)) return;
  // A box has to fit in shared memory.
  const double bytes = std::min(site.bytes_per_request(), 1024.0 * memory.l1_kib);
  const auto lines =
      static_cast<unsigned>(std::max(bytes / trace::line_bytes, 1.0) / density + scatter(hash));
  const auto sectors = static_cast<unsigned>(std::ceil(bytes / sass::sector_bytes));
  access.sectors = static_cast<std::uint8_t>((1U << std::min(sectors, sectors_per_line)) - 1);
  for (unsigned line = 1; line <= lines; ++line) {
    access.key = key_of(hash / density, line * density + hash % density);
    accesses.push_back(access);
  }
}

void add_record(std::vector<LineAccess>& accesses, const TracedLaunch& launch, LineAccess access) {
  const Site& site = launch.sites[access.site];
  if (site.is_bulk_copy) {
    // Only L2 sees a box, and with boxes it is simulated at the last period.
    access.period_bits = static_cast<std::uint8_t>(last_period_bits(launch));
    return add_box(accesses, access, site, launch.memory());
  }
  // Its probe may not have seen yet that the period has doubled.
  if (!is_sampled(access.key, access.period_bits)) return;
  if (site.space == sass::Space::local) return add_local_chunk(accesses, access, site);
  accesses.push_back(access);
}

// The trace has only the order of the accesses, so they are spread evenly over the launch.
void assign_times(const TracedLaunch& launch, std::span<LineAccess> accesses) {
  double requests = 0;
  for (const LineAccess& access : accesses) requests += access.weight();
  const double cycles = launch.residency ? static_cast<double>(launch.residency->longest_cycles)
                                         : requests / usual_requests_per_cycle;
  double earlier = 0;
  for (LineAccess& access : accesses) {
    access.time = static_cast<float>(cycles * earlier / requests);
    earlier += access.weight();
  }
}

void assign_ageing(const ModelledLaunch& launch, std::span<LineAccess> accesses) {
  constexpr std::size_t most_sms_of_private_line = 4;
  const std::uint64_t resident = std::min<std::uint64_t>(
      launch.blocks_per_sm, (launch.blocks + launch.sm_count - 1) / launch.sm_count);
  if (launch.traced_blocks_per_sm == 0 || launch.traced_blocks_per_sm >= resident) return;
  std::unordered_map<std::uint64_t, SmSet> sms;
  for (const LineAccess& access : accesses) sms[access.key].set(access.sm);
  for (LineAccess& access : accesses) {
    if (sms[access.key].count() <= most_sms_of_private_line)
      access.ageing =
          static_cast<float>(resident) / static_cast<float>(launch.traced_blocks_per_sm);
  }
}

}  // namespace

unsigned last_period_bits(const TracedLaunch& launch) {
  return trace::first_period_bits - 1 + std::max(static_cast<unsigned>(launch.trace.size()), 1U);
}

std::size_t sampled_lines(double cache_bytes, unsigned period_bits) {
  const double lines = cache_bytes / trace::line_bytes;
  return std::max<std::size_t>(std::lround(lines / (1U << period_bits)), 1);
}

std::vector<LineAccess> line_accesses(const TracedLaunch& launch) {
  std::unordered_map<std::uint32_t, std::uint32_t> site_indices;
  for (std::uint32_t index = 0; const Site& site : launch.sites) site_indices[site.site] = index++;
  std::vector<LineAccess> accesses;
  for (unsigned period_bits = trace::first_period_bits; const auto& records : launch.trace) {
    for (const trace::Record& record : records) {
      const auto found = site_indices.find(record.site());
      if (found == site_indices.end()) continue;
      add_record(accesses, launch,
                 {.key = trace::hash_of(record.line),
                  .site = found->second,
                  .sm = static_cast<std::uint8_t>(record.sm()),
                  .period_bits = static_cast<std::uint8_t>(period_bits),
                  .sectors = static_cast<std::uint8_t>(record.parts())});
    }
    ++period_bits;
  }
  assign_times(launch, accesses);
  remove_probe_delays(launch, accesses);
  assign_ageing(launch.launch, accesses);
  return accesses;
}

std::vector<Footprint> footprints(const TracedLaunch& launch,
                                  std::span<const LineAccess> accesses) {
  std::vector<std::unordered_set<std::uint64_t>> seen(launch.sites.size());
  std::vector<Footprint> all(launch.sites.size());
  for (const LineAccess& access : accesses) {
    if (!seen[access.site].insert(access.key).second) continue;
    ++all[access.site].sampled;
    all[access.site].scaled += access.weight();
  }
  return all;
}

}  // namespace warpmeter::simulation
