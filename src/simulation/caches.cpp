// Each sampled line stands for as many lines as the sampling period, so the misses in the sample
// are multiplied by it. Hits are then the rest of the exact count. Scaling the sample's miss ratio
// instead would go far wrong whenever a few lines take most of the accesses.

#include "simulation/caches.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <unordered_set>
#include <utility>

#include "simulation/lru_cache.h"

namespace warpmeter::simulation {
namespace {

namespace trace = sass::address_trace;
using sass::Action;
using sass::Space;

constexpr unsigned sectors_per_line = trace::line_bytes / sass::sector_bytes;
constexpr unsigned whole_line = (1U << sectors_per_line) - 1;
// At a longer period, too few lines of an L1 are left to simulate it well.
constexpr unsigned max_l1_period_bits = 6;

// Real caches have sets and no true LRU, so they act as somewhat smaller ones. This is fitted.
constexpr double usable_share = 0.85;
// Reads of one sector by the two SMs of a TPC are merged if they are at most this many requests
// apart, over the whole GPU. This is fitted too.
constexpr std::uint64_t merge_window = 10'000;

double count_of(unsigned sectors) { return std::popcount(sectors); }

// One warp's access to one sampled line.
struct LineAccess {
  // The sampled line or chunk is in the low half. The high half tells a chunk's lines apart.
  std::uint64_t key = 0;
  std::uint32_t site = 0;  // an index into the launch's sites
  std::uint8_t sm = 0;
  std::uint8_t period_bits = 0;
  std::uint8_t sectors = 0;  // a mask
  std::uint8_t to_l2 = 0;    // the mask of those that L1 passed on
};

bool is_sampled(std::uint64_t key, unsigned period_bits) {
  return trace::is_sampled(static_cast<std::uint32_t>(key), period_bits);
}

// A record of local memory does not say which lanes took part, so its lines count as whole.
std::vector<LineAccess> expand_trace(const TracedLaunch& launch) {
  std::unordered_map<std::uint32_t, std::uint32_t> site_indices;
  for (std::uint32_t index = 0; const Site& site : launch.sites) site_indices[site.site] = index++;
  std::vector<LineAccess> accesses;
  accesses.reserve(launch.trace.size());
  for (std::uint32_t position = 0; const trace::Record& record : launch.trace) {
    const unsigned period_bits = trace::period_bits_at(position++);
    const auto found = site_indices.find(record.site());
    // A probe may have read the position just before the period doubled.
    if (found == site_indices.end() || !is_sampled(record.line, period_bits)) continue;
    LineAccess access{record.line, found->second, static_cast<std::uint8_t>(record.sm()),
                      static_cast<std::uint8_t>(period_bits),
                      static_cast<std::uint8_t>(record.parts())};
    const Site& site = launch.sites[access.site];
    if (site.space == Space::global) {
      accesses.push_back(access);
      continue;
    }
    const unsigned words = record.parts() * ((1U << std::clamp(site.width / 4, 1U, 4U)) - 1);
    access.sectors = whole_line;
    for (std::uint64_t word = 0; word < 4; ++word) {
      access.key = (word + 1) << 32U | record.line;
      if ((words >> word & 1U) != 0) accesses.push_back(access);
    }
  }
  return accesses;
}

// The driver was seen to take the first carveout that leaves some room beyond the blocks' needs.
double l1_bytes_of(const TracedLaunch& launch) {
  const SmLimits& limits = launch.rates.architecture->limits;
  const double needed_kib = launch.launch.blocks_per_sm *
                            (launch.launch.shared_bytes / 1024.0 + limits.reserved_shared_kib);
  const double wanted_kib = needed_kib + std::min(needed_kib + 4, 28.0);
  int carveout_kib = limits.shared_kib;
  for (const int kib : {196, 164, 132, 100, 64, 32, 16, 8}) {
    if (kib >= wanted_kib) carveout_kib = std::min(carveout_kib, kib);
  }
  return usable_share * 1024.0 * (launch.memory().l1_kib - carveout_kib);
}

std::size_t sampled_lines(double bytes, unsigned period_bits) {
  return std::max<std::size_t>(
      std::lround(std::ldexp(bytes / trace::line_bytes, -static_cast<int>(period_bits))), 1);
}

// All are multiplied by the period.
struct L1Tally {
  double sectors = 0;
  double hits = 0;
  double l2_requests = 0;
  double l2_sectors = 0;

  void add(const LineAccess& access, unsigned hit_sectors) {
    const double weight = 1U << access.period_bits;
    sectors += weight * count_of(access.sectors);
    hits += weight * count_of(hit_sectors);
    l2_requests += access.to_l2 != 0 ? weight : 0;
    l2_sectors += weight * count_of(access.to_l2);
  }
};

struct L1Tallies {
  L1Tally whole;
  L1Tally dense;  // only while the period was short
};

// Each SM has an L1. It is sectored and write-through, and stores allocate lines.
std::vector<L1Tallies> simulate_l1(const TracedLaunch& launch, std::span<LineAccess> accesses) {
  const double bytes = l1_bytes_of(launch);
  std::vector<L1Tallies> tallies(launch.sites.size());
  std::vector<LruCache<unsigned>> caches(UINT8_MAX + 1);  // a line's state is its valid sectors
  unsigned period_bits = 0;
  std::size_t capacity = 0;
  for (LineAccess& access : accesses) {
    if (access.period_bits != period_bits) {
      period_bits = access.period_bits;
      capacity = sampled_lines(bytes, period_bits);
      for (auto& cache : caches)
        cache.remove_if([&](std::uint64_t key) { return !is_sampled(key, period_bits); });
    }
    const Site& site = launch.sites[access.site];
    unsigned hits = 0;
    if (!site.bypasses_l1) {
      unsigned& valid = caches[access.sm].touch(access.key);
      hits = valid & access.sectors;
      valid |= access.sectors;
      caches[access.sm].trim(capacity, [](unsigned) {});
    }
    access.to_l2 = access.sectors;
    if (site.action == Action::load) access.to_l2 &= static_cast<std::uint8_t>(~hits);
    tallies[access.site].whole.add(access, hits);
    if (period_bits <= max_l1_period_bits) tallies[access.site].dense.add(access, hits);
  }
  return tallies;
}

// In sectors, and not multiplied by the period.
struct L2Tally {
  double reads = 0;
  double merged_reads = 0;
  double remote_reads = 0;
  double read_misses = 0;  // a remote read that goes to DRAM misses in both partitions
  double dram_reads = 0;
  double dram_writes = 0;
  double ecc_fills = 0;
};

// L2 is write-back. With two partitions, a line's home is in one of them, and an SM on the other
// side reads it through a copy in its own. It does not matter which SM or line is on which side.
class L2Model {
 public:
  L2Model(const TracedLaunch& launch, unsigned period_bits)
      : sites_(launch.sites),
        partitions_(launch.memory().l2_partitions),
        capacity_(sampled_lines(usable_share * static_cast<double>(launch.launch.l2_bytes) /
                                    launch.memory().l2_partitions,
                                period_bits)),
        period_(1U << period_bits),
        merges_reads_(launch.memory().merges_reads),
        tallies_(sites_.size()) {}

  void access(const LineAccess& access) {
    const Site& site = sites_[access.site];
    const std::size_t home = ((access.key >> 5U) * 0x9E3779B97F4A7C15 >> 63U) % partitions_.size();
    const std::size_t near = access.sm / 2 % partitions_.size();
    if (site.action == Action::load) {
      read(access, home, near);
    } else {
      write(access, site, home, near);
    }
    for (auto& partition : partitions_)
      partition.trim(capacity_, [this](const Line& line) { write_back(line); });
  }

  // Returns what has been tallied, and starts again with the same contents.
  std::vector<L2Tally> take_tallies() {
    recent_reads_.clear();
    return std::exchange(tallies_, std::vector<L2Tally>(sites_.size()));
  }

 private:
  struct Line {
    unsigned valid = 0;  // masks of sectors
    unsigned dirty = 0;
    std::array<float, sectors_per_line> written{};  // the share of each sector's bytes
    std::uint32_t writer = 0;                       // the latest site to write
  };

  struct RecentRead {
    std::uint64_t time = 0;  // in requests
    unsigned sectors = 0;
  };

  // DRAM and the other partition are read in pairs of sectors.
  static unsigned in_pairs(unsigned sectors) {
    return sectors | (sectors & 0b0101U) << 1U | (sectors & 0b1010U) >> 1U;
  }

  void merge(const LineAccess& access) {
    requests_ += period_;
    RecentRead& recent = recent_reads_[access.key << 8U | access.sm / 2U];
    if (requests_ - recent.time > merge_window) recent = {requests_};
    tallies_[access.site].merged_reads += count_of(access.to_l2 & recent.sectors);
    recent.sectors |= access.to_l2;
  }

  static void fill(Line& line, unsigned sectors, L2Tally& tally) {
    const unsigned pairs = in_pairs(sectors);
    tally.dram_reads += count_of(pairs & ~line.valid);
    line.valid |= pairs;
  }

  void read(const LineAccess& access, std::size_t home, std::size_t near) {
    L2Tally& tally = tallies_[access.site];
    unsigned wanted = access.to_l2;
    tally.reads += count_of(wanted);
    if (merges_reads_) merge(access);
    if (near != home) {
      Line& copy = partitions_[near].touch(access.key);
      wanted &= ~copy.valid;
      if (wanted == 0) return;
      tally.read_misses += count_of(wanted);
      wanted = in_pairs(wanted);
      tally.remote_reads += count_of(wanted & ~copy.valid);
      copy.valid |= wanted;
    }
    Line& line = partitions_[home].touch(access.key);
    const unsigned missing = wanted & ~line.valid;
    tally.read_misses += count_of(missing);
    if (missing != 0) fill(line, missing, tally);
  }

  // A sector that is written whole is never fetched. An atomic needs the old value at once.
  void write(const LineAccess& access, const Site& site, std::size_t home, std::size_t near) {
    Line& line = partitions_[home].touch(access.key);
    if (const unsigned missing = access.to_l2 & ~line.valid;
        site.action != Action::store && missing != 0) {
      tallies_[access.site].read_misses += count_of(missing);
      fill(line, missing, tallies_[access.site]);
    }
    line.dirty |= access.to_l2;
    line.writer = access.site;
    for (unsigned sector = 0; sector < sectors_per_line; ++sector) {
      if ((access.to_l2 >> sector & 1U) == 0) continue;
      line.written.at(sector) += static_cast<float>(site.efficiency());
      if (line.written.at(sector) >= nearly_whole) line.valid |= 1U << sector;
    }
    if (near != home && site.action == Action::store)
      partitions_[near].touch(access.key).valid |= line.valid & access.to_l2;
  }

  // The error-correcting code of a sector that was written in part needs the rest of it.
  void write_back(const Line& line) {
    L2Tally& tally = tallies_[line.writer];
    tally.dram_writes += count_of(line.dirty);
    tally.ecc_fills += count_of(line.dirty & ~line.valid);
  }

  // Only the mean share of each write is known, so the sum need not reach 1.
  static constexpr float nearly_whole = 0.7F;

  const std::vector<Site>& sites_;
  std::vector<LruCache<Line>> partitions_;
  const std::size_t capacity_;
  const std::uint64_t period_;
  const bool merges_reads_;
  std::vector<L2Tally> tallies_;
  std::uint64_t requests_ = 0;
  std::unordered_map<std::uint64_t, RecentRead> recent_reads_;  // by line and TPC
};

// Only the lines of the last period were traced from start to end.
std::vector<L2Tally> simulate_l2(const TracedLaunch& launch, std::vector<LineAccess> accesses,
                                 unsigned period_bits) {
  std::erase_if(accesses, [&](const LineAccess& access) {
    return access.to_l2 == 0 || !is_sampled(access.key, period_bits);
  });
  L2Model l2(launch, period_bits);
  for (const LineAccess& access : accesses) l2.access(access);
  l2.take_tallies();
  for (const LineAccess& access : accesses) l2.access(access);
  return l2.take_tallies();
}

// One sampled line, or none, says only that a site used very few.
std::vector<double> footprints(const TracedLaunch& launch, std::span<const LineAccess> accesses) {
  std::vector<std::unordered_set<std::uint64_t>> seen(launch.sites.size());
  std::vector<double> lines(launch.sites.size());
  for (const LineAccess& access : accesses) {
    if (seen[access.site].insert(access.key).second) lines[access.site] += 1U << access.period_bits;
  }
  for (std::size_t site = 0; site < lines.size(); ++site) {
    if (seen[site].size() <= 1) lines[site] = 1;
  }
  return lines;
}

// L1 reads one sector from each of four banks in a pass, and returns 128 bytes to the registers.
// The data of a cp.async that bypasses L1 goes straight to shared memory.
double l1_wavefronts(const Site& site) {
  const auto requests = static_cast<double>(site.count.requests);
  const auto units = static_cast<double>(site.count.units);
  if (site.space == Space::shared) return units;
  if (site.space == Space::local) return std::max(requests, units / 6);
  const double passes = site.sampled_sectors > 0
                            ? units * static_cast<double>(site.sampled_passes) /
                                  static_cast<double>(site.sampled_sectors)
                            : units / sectors_per_line;
  const double to_shared =
      site.copies_to_shared
          ? std::max(requests, static_cast<double>(site.count.bytes) / sass::wavefront_bytes)
          : 0;
  if (site.copies_to_shared && site.bypasses_l1) return 2 * requests;
  return std::max(passes, requests * std::max(1.0, site.width / 8.0)) + to_shared;
}

void add_l1(SiteTraffic& traffic, const Site& site, const L1Tallies& tallies) {
  const auto sectors = static_cast<double>(site.count.units);
  const auto requests = static_cast<double>(site.count.requests);
  const L1Tally& sample = tallies.dense.sectors > 0 ? tallies.dense : tallies.whole;
  const auto share = [&](double part) { return sample.sectors > 0 ? part / sample.sectors : 0; };
  // A sample that is far too small or too large has missed or caught a hot line. Local memory has
  // no such lines, since each warp has its own.
  const bool is_even =
      site.space == Space::local || std::abs(tallies.whole.sectors - sectors) < sectors / 4;
  const double sampled = is_even ? sectors : tallies.whole.sectors;
  const double misses =
      site.bypasses_l1 ? sectors : std::min(sectors, sampled * share(sample.sectors - sample.hits));
  traffic.l1_hits = sectors - misses;
  traffic.l2_sectors = site.action == Action::load ? misses : sectors;
  traffic.l2_requests = sample.l2_sectors > 0
                            ? traffic.l2_sectors * sample.l2_requests / sample.l2_sectors
                            : std::min(traffic.l2_sectors, requests);
  if (site.space == Space::local)
    traffic.l2_requests =
        std::max(traffic.l2_requests, traffic.l2_sectors * (1 - site.efficiency()));
  // A read request is one flit. A write carries its sectors, and a byte mask unless they are whole.
  traffic.request_flits = site.action == Action::load
                              ? traffic.l2_requests
                              : sectors + (site.efficiency() < 0.9 ? traffic.l2_requests : 0);
}

void add_l2(SiteTraffic& traffic, const Site& site, const L2Tally& tally, double period,
            int partitions) {
  const double scale = period * (site.space == Space::local ? site.efficiency() : 1);
  const double remote_writes =
      site.action == Action::load ? 0 : traffic.l2_sectors * (partitions - 1) / partitions;
  const double unmerged = 1 - tally.merged_reads / std::max(tally.reads, 1.0);
  traffic.l2_sectors *= unmerged;
  traffic.l2_requests *= unmerged;
  traffic.remote_sectors = scale * tally.remote_reads + remote_writes;
  traffic.l2_lookups = traffic.l2_sectors + traffic.remote_sectors + scale * tally.ecc_fills;
  traffic.l2_misses = std::min(traffic.l2_lookups, scale * (tally.read_misses + tally.ecc_fills));
  traffic.dram_bytes_read = period * sass::sector_bytes * (tally.dram_reads + tally.ecc_fills);
  traffic.dram_bytes_written = period * sass::sector_bytes * tally.dram_writes;
}

}  // namespace

std::vector<SiteTraffic> simulate_caches(const TracedLaunch& launch) {
  std::vector<LineAccess> accesses = expand_trace(launch);
  const std::vector<L1Tallies> l1 = simulate_l1(launch, accesses);
  const std::vector<double> lines = footprints(launch, accesses);
  const unsigned period_bits =
      trace::period_bits_at(static_cast<std::uint32_t>(launch.trace.size()));
  const std::vector<L2Tally> l2 = simulate_l2(launch, std::move(accesses), period_bits);

  std::vector<SiteTraffic> all;
  for (std::size_t index = 0; const Site& site : launch.sites) {
    SiteTraffic& traffic = all.emplace_back(SiteTraffic{.l1_wavefronts = l1_wavefronts(site)});
    if (site.space != Space::shared) {
      traffic.footprint = lines[index];
      add_l1(traffic, site, l1[index]);
      add_l2(traffic, site, l2[index], 1U << period_bits, launch.memory().l2_partitions);
    }
    ++index;
  }
  return all;
}

}  // namespace warpmeter::simulation
