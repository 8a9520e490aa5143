#include "simulation/l1_cache.h"

#include <algorithm>
#include <utility>

#include "simulation/lru_cache.h"

namespace warpmeter::simulation {
namespace {

using sass::Action;

// A site's hit rate is taken from the periods that are no longer than this, or that sample at least
// this many of its lines.
constexpr unsigned max_dense_period_bits = 6;
constexpr double min_dense_lines = 32;

// These are fitted, and are shares of the capacity. A line that ages faster than in the trace is
// gone at the first age, and a store misses any line of the second.
constexpr double l1_eviction_age = 0.7;
constexpr double store_miss_age = 0.4;

// A store joins one to the same sector that came at most this many instructions earlier, with no
// load between them, as when a thread writes the fields of a struct. Only so many sectors can wait
// for that. Both are fitted to ncu's counts of L2's sectors.
constexpr std::uint32_t merging_distance = 3;
constexpr double max_merged_sectors = 16;

double sms_of(std::span<const LineAccess> accesses) {
  SmSet sms;
  for (const LineAccess& access : accesses) sms.set(access.sm);
  return static_cast<double>(sms.count());
}

// Returns, for each site, the earliest instruction whose store its own can join.
std::vector<std::uint32_t> first_joined_stores(const TracedLaunch& launch) {
  std::vector<std::uint32_t> firsts;
  std::uint32_t last_load = 0;
  for (const Site& site : launch.sites) {
    const std::uint32_t own = site.instruction.value_or(0);
    if (site.action == Action::load && site.space != sass::Space::shared) last_load = own;
    firsts.push_back(site.units_per_request() > max_merged_sectors
                         ? own
                         : std::max(last_load, own - std::min(own, merging_distance)));
  }
  return firsts;
}

struct Lookup {
  unsigned hits = 0;    // a mask of sectors
  unsigned merged = 0;  // those of a store's sectors that go to L2 with an earlier store
};

struct Line {
  unsigned valid = 0;            // a mask of sectors
  std::uint32_t last_store = 0;  // an instruction
  unsigned unsent = 0;           // the sectors of that store, and of those that it joined

  // A store needs no data, so ncu counts it as a hit if it finds the line's tag.
  Lookup look_up(const LineAccess& access, const Site& site, std::uint32_t first_joined) {
    const unsigned present = site.action == Action::store && valid != 0 ? whole_line : valid;
    const Lookup lookup{present & access.sectors, merge(access, site, first_joined)};
    valid |= access.sectors;
    return lookup;
  }

  unsigned merge(const LineAccess& access, const Site& site, std::uint32_t first_joined) {
    if (site.action != Action::store || site.space != sass::Space::global || !site.instruction)
      return 0;
    const std::uint32_t earlier = std::exchange(last_store, *site.instruction);
    if (last_store <= earlier || earlier < first_joined) unsent = 0;
    return std::exchange(unsent, unsent | access.sectors) & access.sectors;
  }
};

// The SMs' caches are simulated as one of their joint size, in which each SM has its own copy of a
// line. At a long period, one SM's cache alone would hold a single sampled line.
class L1Caches {
 public:
  L1Caches(const TracedLaunch& launch, std::span<const LineAccess> accesses)
      : bytes_(l1_bytes_of(launch) * sms_of(accesses)),
        first_joined_(first_joined_stores(launch)) {}

  Lookup look_up(const LineAccess& access, const Site& site) {
    if (access.period_bits > period_bits_) thin_out(access.period_bits);
    const std::uint64_t key = access.key_in_sm();
    const double age = access.ageing * cache_.age_of(key) / static_cast<double>(capacity_);
    if (site.action == Action::store ? age > store_miss_age
                                     : access.ageing > 1 && age > l1_eviction_age)
      cache_.evict(key);
    const Lookup lookup = cache_.touch(key).look_up(access, site, first_joined_[access.site]);
    cache_.trim(capacity_, [](const Line&) {});
    return lookup;
  }

 private:
  void thin_out(unsigned period_bits) {
    period_bits_ = period_bits;
    capacity_ = sampled_lines(bytes_, period_bits);
    cache_.remove_if([&](std::uint64_t key) { return !is_sampled(key, period_bits); });
  }

  const double bytes_;
  const std::vector<std::uint32_t> first_joined_;  // by site
  LruCache<Line> cache_;
  unsigned period_bits_ = 0;
  std::size_t capacity_ = 0;
};

void add_to(L1Tally& tally, const LineAccess& access, const Lookup& lookup) {
  const double weight = access.weight();
  tally.lines += weight;
  tally.sectors += weight * count_of(access.sectors);
  tally.hits += weight * count_of(lookup.hits);
  const unsigned sent = access.to_l2 & ~lookup.merged;
  if (sent != 0) tally.l2_requests += weight;
  tally.l2_sectors += weight * count_of(sent);
}

}  // namespace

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
  return 1024.0 * (launch.memory().l1_kib - carveout_kib);
}

std::vector<L1Tallies> simulate_l1(const TracedLaunch& launch,
                                   std::span<const Footprint> footprints,
                                   std::span<LineAccess> accesses) {
  std::vector<L1Tallies> tallies(launch.sites.size());
  L1Caches caches(launch, accesses);
  for (LineAccess& access : accesses) {
    const Site& site = launch.sites[access.site];
    const Lookup lookup = site.bypasses_l1 ? Lookup{} : caches.look_up(access, site);
    access.to_l2 = access.sectors;
    if (site.action == Action::load) access.to_l2 &= static_cast<std::uint8_t>(~lookup.hits);
    add_to(tallies[access.site].whole, access, lookup);
    if (access.period_bits <= max_dense_period_bits ||
        footprints[access.site].lines() >= min_dense_lines * access.weight())
      add_to(tallies[access.site].dense, access, lookup);
  }
  return tallies;
}

}  // namespace warpmeter::simulation
