#include "simulation/l2_cache.h"

#include <algorithm>
#include <array>
#include <unordered_map>

#include "simulation/lru_cache.h"
#include "simulation/scatter.h"

namespace warpmeter::simulation {
namespace {

using sass::Action;

// TPCs, which are pairs of SMs, are numbered across the GPCs in turn.
constexpr unsigned gpcs = 8;
// A line that ages faster than in the trace is gone at this share of the capacity. It is fitted.
constexpr double l2_eviction_age = 0.8;
// About as many SM cycles pass between a miss in L1 and the arrival of its data.
constexpr double miss_cycles = 500;
// The TMA's copies keep the SMs in step better than the trace shows, and merge over this many times
// as long as loads do. It is fitted too.
constexpr double bulk_merging_factor = 8;

// With two partitions, a line's home is in one of them, and an SM on the other
// side reads it through a copy in its own. It does not matter which SM or line is on which side.
class L2Cache {
 public:
  L2Cache(const TracedLaunch& launch, double bytes, unsigned period_bits)
      : sites_(launch.sites),
        partitions_(launch.memory().l2_partitions),
        partition_bytes_(bytes / launch.memory().l2_partitions),
        merges_reads_(launch.memory().merges_reads),
        merge_cycles_(miss_cycles / launch.launch.blocks_per_sm),
        tallies_(sites_.size()) {
    thin_out(period_bits);
  }

  void access(const LineAccess& access) {
    if (access.period_bits > period_bits_) thin_out(access.period_bits);
    if (access.to_l2 == 0 || !is_sampled(access.key, period_bits_)) return;
    const Site& site = sites_[access.site];
    const auto home =
        static_cast<std::size_t>(scatter(access.key) * static_cast<double>(partitions_.size()));
    const std::size_t near = access.sm / 2 % partitions_.size();
    if (site.action == Action::load) {
      read(access, home, near);
    } else {
      write(access, site, home, near);
    }
    for (auto& partition : partitions_)
      partition.trim(capacity_, [this](const Line& line) { write_back(line); });
  }

  // Forgets what has been tallied, and keeps the contents.
  void end_warm_up() {
    is_warm_ = true;
    recent_reads_.clear();
    std::ranges::fill(tallies_, L2Tally{});
  }

  [[nodiscard]] const std::vector<L2Tally>& tallies() const { return tallies_; }

 private:
  struct Line {
    unsigned valid = 0;  // masks of sectors
    unsigned dirty = 0;
    std::array<float, sectors_per_line> written{};  // the share of each sector's bytes
    std::uint32_t writer = 0;                       // the latest site to write
    bool was_read = false;                          // since the warm-up
  };

  struct RecentRead {
    double time = 0;
    unsigned sectors = 0;
  };

  void thin_out(unsigned period_bits) {
    period_bits_ = period_bits;
    capacity_ = sampled_lines(partition_bytes_, period_bits);
    for (auto& partition : partitions_)
      partition.remove_if([&](std::uint64_t key) { return !is_sampled(key, period_bits); });
  }

  // How many sectors these stand for.
  [[nodiscard]] double estimate(unsigned sectors) const {
    return count_of(sectors) * (1U << period_bits_);
  }

  // DRAM and the other partition are read in pairs of sectors.
  static unsigned in_pairs(unsigned sectors) {
    return sectors | (sectors & 0b0101U) << 1U | (sectors & 0b1010U) >> 1U;
  }

  // A GPC's read joins an earlier one of the same sector that is still in flight. That takes SMs
  // that run in step, and the more blocks each of them holds, the less they do.
  void merge(const LineAccess& access) {
    RecentRead& recent = recent_reads_[access.key * gpcs + access.sm / 2U % gpcs];
    const double window =
        merge_cycles_ * (sites_[access.site].is_bulk_copy ? bulk_merging_factor : 1);
    if (recent.sectors == 0 || access.time - recent.time > window) recent = {access.time};
    tallies_[access.site].merged_reads += estimate(access.to_l2 & recent.sectors);
    recent.sectors |= access.to_l2;
  }

  void fill(Line& line, unsigned sectors, L2Tally& tally) const {
    const unsigned pairs = in_pairs(sectors);
    tally.dram_reads += estimate(pairs & ~line.valid);
    line.valid |= pairs;
  }

  // Ageing applies only between two reads in one launch.
  Line& touch_to_read(std::size_t partition, const LineAccess& access) {
    LruCache<Line>& cache = partitions_[partition];
    const double age = access.ageing * cache.age_of(access.key) / static_cast<double>(capacity_);
    if (access.ageing > 1 && age > l2_eviction_age && cache.touch(access.key).was_read) {
      write_back(cache.touch(access.key));
      cache.evict(access.key);
    }
    Line& line = cache.touch(access.key);
    line.was_read = is_warm_;
    return line;
  }

  void read(const LineAccess& access, std::size_t home, std::size_t near) {
    L2Tally& tally = tallies_[access.site];
    unsigned wanted = access.to_l2;
    tally.reads += estimate(wanted);
    if (merges_reads_) merge(access);
    if (near != home) {
      Line& copy = touch_to_read(near, access);
      wanted &= ~copy.valid;
      if (wanted == 0) return;
      tally.read_misses += estimate(wanted);
      wanted = in_pairs(wanted);
      tally.remote_reads += estimate(wanted & ~copy.valid);
      copy.valid |= wanted;
    }
    Line& line = touch_to_read(home, access);
    const unsigned missing = wanted & ~line.valid;
    tally.read_misses += estimate(missing);
    if (missing != 0) fill(line, missing, tally);
  }

  // A sector that is written whole is never fetched. An atomic needs the old value at once.
  // The warm-up leaves no copy of what it writes, since other SMs will run its blocks next time.
  void write(const LineAccess& access, const Site& site, std::size_t home, std::size_t near) {
    Line& line = partitions_[home].touch(access.key);
    if (const unsigned missing = access.to_l2 & ~line.valid;
        site.action != Action::store && missing != 0) {
      tallies_[access.site].read_misses += estimate(missing);
      fill(line, missing, tallies_[access.site]);
    }
    line.dirty |= access.to_l2;
    line.writer = access.site;
    for (unsigned sector = 0; sector < sectors_per_line; ++sector) {
      if ((access.to_l2 >> sector & 1U) == 0) continue;
      line.written.at(sector) += static_cast<float>(site.efficiency());
      if (line.written.at(sector) >= nearly_whole) line.valid |= 1U << sector;
    }
    if (near == home || site.action != Action::store) return;
    Line& copy = partitions_[near].touch(access.key);
    copy.valid = is_warm_ ? copy.valid | (line.valid & access.to_l2) : 0;
  }

  // The error-correcting code of a sector that was written in part needs the rest of it.
  void write_back(const Line& line) {
    L2Tally& tally = tallies_[line.writer];
    tally.dram_writes += estimate(line.dirty);
    tally.ecc_fills += estimate(line.dirty & ~line.valid);
  }

  // Only the mean share of each write is known, so the sum need not reach 1.
  static constexpr float nearly_whole = 0.7F;

  const std::vector<Site>& sites_;
  std::vector<LruCache<Line>> partitions_;
  const double partition_bytes_;
  const bool merges_reads_;
  const double merge_cycles_;
  unsigned period_bits_ = 0;
  std::size_t capacity_ = 0;
  bool is_warm_ = false;
  std::vector<L2Tally> tallies_;
  std::unordered_map<std::uint64_t, RecentRead> recent_reads_;  // by line and GPC
};

}  // namespace

// An empty cache can follow the sample as it thins, so that the first misses are seen most densely.
// What a warm one holds, and the TMA's boxes, are known only at the last period.
std::vector<L2Tally> simulate_l2(const TracedLaunch& launch, std::span<const LineAccess> accesses,
                                 double l2_bytes) {
  const bool starts_dense =
      launch.launch.l2_was_flushed && std::ranges::none_of(launch.sites, &Site::is_bulk_copy);
  L2Cache l2(launch, l2_bytes,
             starts_dense ? sass::address_trace::first_period_bits : last_period_bits(launch));
  const auto run_launch = [&] {
    for (const LineAccess& access : accesses) l2.access(access);
  };
  if (!launch.launch.l2_was_flushed) run_launch();
  l2.end_warm_up();
  run_launch();
  return l2.tallies();
}

}  // namespace warpmeter::simulation
