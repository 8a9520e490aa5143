// Each sampled line stands for as many lines as the sampling period, so the misses in the sample
// are multiplied by it. Hits are then the rest of the exact count. Scaling the sample's miss ratio
// instead would go far wrong whenever a few lines take most of the accesses.

#include "simulation/caches.h"

#include <algorithm>
#include <cmath>

#include "simulation/l1_cache.h"
#include "simulation/l2_cache.h"

namespace warpmeter::simulation {
namespace {

using sass::Action;
using sass::Space;

// The stride in words, if a warp reads one word from each struct of an array, such as one of
// float3.
std::optional<unsigned> struct_stride(const Site& site, const L1Tally& sample) {
  const bool fills_lines = sample.lines > 0 && sample.sectors > 2.9 * sample.lines;
  const bool has_all_lanes = site.bytes_per_request() > 0.94 * sass::wavefront_bytes;
  if (site.width != sass::bank_bytes || !fills_lines || !has_all_lanes) return std::nullopt;
  return static_cast<unsigned>(site.units_per_request() / sectors_per_line + 0.1);
}

// L1 reads one sector from each of four banks in a pass. A run of consecutive words that is only
// misaligned has one sector more, but its two ends use different words of their bank. So do two
// lines of structs, unless their size is a power of two.
double bank_passes(const Site& site, const L1Tally& sample) {
  const AccessCount& count = site.count;
  const auto units = static_cast<double>(count.units);
  if (count.units > count.fewest && count.units <= count.fewest + count.requests &&
      count.fewest >= 3 * count.requests)
    return static_cast<double>(count.fewest) / sectors_per_line;
  if (const auto stride = struct_stride(site, sample); stride > 2U && !std::has_single_bit(*stride))
    return units * sample.lines / sample.sectors / 2;
  if (site.sampled_sectors == 0) return units / sectors_per_line;
  return units * static_cast<double>(site.sampled_passes) /
         static_cast<double>(site.sampled_sectors);
}

// L1 returns 128 bytes to the registers in a pass.
// The data of the TMA, and of a cp.async that bypasses L1, goes straight to shared memory. ncu
// counts no wavefronts for it.
double l1_wavefronts(const Site& site, const L1Tally& sample) {
  const auto requests = static_cast<double>(site.count.requests);
  const auto units = static_cast<double>(site.count.units);
  if (site.space == Space::shared) return units;
  if (site.space == Space::local) return std::max(requests, units / 6);
  if (site.is_bulk_copy) return 0;
  const double bytes_per_lane = site.action == Action::load ? 4 : 8;  // in a pass
  const double copied =
      std::max(requests, static_cast<double>(site.count.bytes) / sass::wavefront_bytes);
  if (site.copies_to_shared && site.bypasses_l1) return requests;
  return std::max(bank_passes(site, sample),
                  requests * std::max(1.0, site.width / bytes_per_lane)) +
         (site.copies_to_shared ? copied : 0);
}

// A sample that is much smaller or larger than chance would make it has missed or caught a hot
// line. Local memory has no such lines, since each warp has its own.
bool is_even(const Site& site, const L1Tally& sample, const Footprint& footprint) {
  const auto sectors = static_cast<double>(site.count.units);
  const double tolerance = std::max(0.25, 2 / std::sqrt(footprint.sampled));
  return site.space == Space::local || std::abs(sample.sectors - sectors) < tolerance * sectors;
}

// If none of a site's lines was sampled, it has few, and only an SM's first requests miss. A warp
// that reads less than a line is taken to share it with its block, and any other to be alone.
double unsampled_l1_misses(const ModelledLaunch& launch, const Site& site) {
  const AccessCount& count = site.count;
  const std::uint64_t first_requests =
      std::min<std::uint64_t>(launch.sm_count, launch.blocks) *
      (count.units >= sectors_per_line * count.requests ? launch.warps_per_block : 1);
  return static_cast<double>(count.units) * static_cast<double>(first_requests) /
         static_cast<double>(std::max(count.requests, first_requests));
}

double l1_misses(const TracedLaunch& launch, const Site& site, const L1Tallies& tallies,
                 const Footprint& footprint) {
  const auto sectors = static_cast<double>(site.count.units);
  if (site.bypasses_l1) return sectors;
  const L1Tally& sample = tallies.best();
  if (sample.sectors == 0) return unsampled_l1_misses(launch.launch, site);
  if (is_even(site, tallies.whole, footprint)) return sectors * (1 - sample.hits / sample.sectors);
  return std::min(sectors, tallies.whole.sectors - tallies.whole.hits);
}

void add_l1(SiteTraffic& traffic, const Site& site, const L1Tally& sample, double misses) {
  const auto sectors = static_cast<double>(site.count.units);
  const auto requests = static_cast<double>(site.count.requests);
  traffic.l1_hits = sectors - misses;
  const double unmerged = sample.sectors > 0 ? sample.l2_sectors / sample.sectors : 1;
  traffic.l2_sectors = site.action == Action::load ? misses : sectors * unmerged;
  traffic.l2_requests =
      sample.l2_sectors > 0
          ? traffic.l2_sectors * sample.l2_requests / sample.l2_sectors
          : std::clamp(requests, traffic.l2_sectors / sectors_per_line, traffic.l2_sectors);
  if (site.space == Space::local)
    traffic.l2_requests =
        std::max(traffic.l2_requests, traffic.l2_sectors * (1 - site.efficiency()));
  // A read request is one flit. Other requests carry their sectors, and a store also has a byte
  // mask unless they are whole.
  const bool has_mask = site.action == Action::store && site.efficiency() < 0.9;
  traffic.request_flits = site.action == Action::load
                              ? traffic.l2_requests
                              : traffic.l2_sectors + (has_mask ? traffic.l2_requests : 0);
}

void add_l2(SiteTraffic& traffic, const Site& site, const L2Tally& tally, int partitions) {
  const double scale = site.space == Space::local ? site.efficiency() : 1;
  const double remote_writes =
      site.action == Action::load ? 0 : traffic.l2_sectors * (partitions - 1) / partitions;
  const double unmerged = 1 - tally.merged_reads / std::max(tally.reads, 1.0);
  traffic.l2_sectors *= unmerged;
  traffic.l2_requests *= unmerged;
  traffic.remote_sectors = scale * tally.remote_reads + remote_writes;
  traffic.l2_lookups = traffic.l2_sectors + traffic.remote_sectors + scale * tally.ecc_fills;
  traffic.l2_misses = std::min(traffic.l2_lookups, scale * (tally.read_misses + tally.ecc_fills));
  traffic.dram_bytes_read = sass::sector_bytes * (tally.dram_reads + tally.ecc_fills);
  traffic.dram_bytes_written = sass::sector_bytes * tally.dram_writes;
}

bool reads_global_lines(const Site& site) {
  return site.space == Space::global && site.action != Action::store && !site.is_bulk_copy;
}

// Each request may need one sector more than it missed, since DRAM is read in pairs.
double most_dram_bytes(const SiteTraffic& traffic) {
  return sass::sector_bytes * (traffic.l2_sectors + traffic.l2_requests);
}

// Sites with no sampled line read a few scalars or a small table. They can have only a few lines
// between them, or the sample would have one, so if they are many then they share those. In a small
// launch, a sampled line also stands for more than its own site has read, and the rest is theirs.
void add_unsampled_reads(const TracedLaunch& launch, std::span<const Footprint> used,
                         std::span<SiteTraffic> all) {
  constexpr double few_sampled_lines = 4;
  constexpr double most_separate_sites = 8;
  constexpr double usual_bytes = 2 * sass::address_trace::line_bytes;
  std::vector<SiteTraffic*> unsampled;
  double excess_bytes = 0;
  for (std::size_t index = 0; index < all.size(); ++index) {
    if (!reads_global_lines(launch.sites[index]) || used[index].sampled > few_sampled_lines)
      continue;
    SiteTraffic& traffic = all[index];
    if (used[index].sampled == 0) unsampled.push_back(&traffic);
    const double excess = std::max(traffic.dram_bytes_read - most_dram_bytes(traffic), 0.0);
    traffic.dram_bytes_read -= excess;
    excess_bytes += excess;
  }
  const auto count = static_cast<double>(unsampled.size());
  for (SiteTraffic* traffic : unsampled) {
    traffic->first_miss_chance = std::min(1.0, most_separate_sites / count);
    if (!launch.launch.l2_was_flushed) continue;
    const double own_bytes = traffic->first_miss_chance * usual_bytes;
    traffic->dram_bytes_read =
        std::min(std::max(own_bytes, excess_bytes / count), most_dram_bytes(*traffic));
    traffic->l2_misses =
        std::min(traffic->l2_lookups, traffic->dram_bytes_read / sass::sector_bytes);
  }
}

}  // namespace

std::vector<SiteTraffic> simulate_caches(const TracedLaunch& launch) {
  std::vector<LineAccess> accesses = line_accesses(launch);
  const std::vector<Footprint> used = footprints(launch, accesses);
  const std::vector<L1Tallies> l1 = simulate_l1(launch, used, accesses);
  const auto l2_bytes = static_cast<double>(launch.launch.l2_bytes);
  const std::vector<L2Tally> l2 = simulate_l2(launch, accesses, l2_bytes);
  const std::vector<L2Tally> larger_l2 = simulate_l2(launch, accesses, 2 * l2_bytes);

  std::vector<SiteTraffic> all;
  for (std::size_t index = 0; const Site& site : launch.sites) {
    SiteTraffic& traffic =
        all.emplace_back(SiteTraffic{.l1_wavefronts = l1_wavefronts(site, l1[index].best())});
    if (site.space != Space::shared) {
      traffic.footprint = used[index].lines();
      add_l1(traffic, site, l1[index].best(), l1_misses(launch, site, l1[index], used[index]));
      add_l2(traffic, site, l2[index], launch.memory().l2_partitions);
      traffic.doubtful_dram_bytes =
          sass::sector_bytes * (l2[index].dram_sectors() - larger_l2[index].dram_sectors());
    }
    ++index;
  }
  add_unsampled_reads(launch, used, all);
  return all;
}

}  // namespace warpmeter::simulation
