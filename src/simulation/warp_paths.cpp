#include "simulation/warp_paths.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <ranges>
#include <unordered_map>

namespace warpmeter::simulation {
namespace {

// A backward branch that is taken less often is code that the compiler moved out of line.
constexpr double min_trips = 1.2;
// If less than this share of the warps come to a loop, only those run the loop.
// The others go on, and may wait for them at a barrier.
constexpr double min_common_loop_share = 0.9;
constexpr int max_depth = 12;
// A loop needs a few trips to reach its steady state, so a path may be longer for their sake.
constexpr double few_trips = 8;
constexpr double max_overrun = 4;

}  // namespace

std::optional<std::uint32_t> loop_start(std::span<const TracedInstruction> instructions,
                                        std::uint32_t number) {
  const auto target = instructions[number].branch_target;
  return target <= number ? target : std::nullopt;
}

// Each region has a credit, which grows by its rate and pays for whole executions. All start alike,
// so a warp that runs a rare region also runs the commoner ones.
class WarpPaths::Walk {
 public:
  Walk(double max_rate, double block_start, double warp_start)
      : max_rate_(max_rate), block_start_(block_start), warp_start_(warp_start) {}

  void take(std::span<const Region> regions) {  // NOLINT(misc-no-recursion): loops nest
    for (const Region& region : regions) {
      const double start = region.is_shared_by_block ? block_start_ : warp_start_;
      double& credit = credits_.try_emplace(&region, start).first->second;
      credit += std::min(region.rate, max_rate_);
      while (credit >= 1) {
        --credit;
        take(region.body);
        for (std::uint32_t at = region.begin; region.body.empty() && at < region.end; ++at)
          path.push_back(at);
      }
    }
  }

  std::vector<std::uint32_t> path;

 private:
  const double max_rate_;
  const double block_start_;
  const double warp_start_;
  std::unordered_map<const Region*, double> credits_;
};

WarpPaths::WarpPaths(std::span<const TracedInstruction> instructions, double max_length)
    : instructions_(instructions), loop_ends_(instructions.size()), entries_(instructions.size()) {
  for (std::uint32_t at = 0; at < instructions.size(); ++at) {
    if (const auto start = loop_start(instructions, at)) loop_ends_[*start].push_back(at + 1);
    for (const std::uint32_t next : {at + 1, instructions[at].branch_target.value_or(0)}) {
      if (next > at && next < instructions.size())
        entries_[next] = std::max(entries_[next], static_cast<double>(instructions[at].warps));
    }
  }
  if (instructions.empty()) return;
  const auto warps = static_cast<double>(std::max<std::uint64_t>(instructions.front().warps, 1));
  regions_ = find_regions(0, static_cast<std::uint32_t>(instructions.size()), warps, 0);
  const auto is_too_long = [&] {
    return length_of(regions_) > (max_rate_ > few_trips ? 1 : max_overrun) * max_length;
  };
  for (max_rate_ = 256; max_rate_ > 1 && is_too_long();) max_rate_ = std::floor(0.8 * max_rate_);
}

// NOLINTNEXTLINE(misc-no-recursion): loops nest
std::vector<WarpPaths::Region> WarpPaths::find_regions(std::uint32_t begin, std::uint32_t end,
                                                       double iterations, int depth) const {
  const auto count_at = [&](std::uint32_t at) {
    return static_cast<double>(std::max<std::uint64_t>(instructions_[at].warps, 1));
  };
  const auto has_barrier = [&](std::uint32_t first, std::uint32_t last) {
    return std::ranges::count(instructions_.subspan(first, last - first), "BAR",
                              &TracedInstruction::opcode) > 0;
  };
  std::vector<Region> regions;
  for (std::uint32_t at = begin; at < end; at = regions.back().end) {
    const bool is_entered_by_few = at > begin && entries_[at] < min_common_loop_share * iterations;
    const double entries = is_entered_by_few ? std::max(entries_[at], 1.0) : iterations;
    std::uint32_t loop_end = 0;
    for (const std::uint32_t candidate : loop_ends_[at]) {
      if (candidate <= end && count_at(candidate - 1) > min_trips * entries) loop_end = candidate;
    }
    if (loop_end != 0 && depth < max_depth) {
      const double trips = count_at(loop_end - 1);
      Region loop{at, loop_end, trips / entries, true,
                  find_regions(at, loop_end, trips, depth + 1)};
      if (is_entered_by_few)
        loop = {at, loop_end, entries / iterations, has_barrier(at, loop_end), {loop}};
      regions.push_back(std::move(loop));
      continue;
    }
    Region& block = regions.emplace_back(Region{at, at, count_at(at) / iterations});
    do {
      ++block.end;
    } while (block.end < end && !instructions_[block.end].starts_block);
    block.is_shared_by_block = has_barrier(at, block.end);
  }
  return regions;
}

// NOLINTNEXTLINE(misc-no-recursion): loops nest
double WarpPaths::length_of(std::span<const Region> regions) const {
  double length = 0;
  for (const Region& region : regions)
    length += std::min(region.rate, max_rate_) *
              (region.body.empty() ? region.end - region.begin : length_of(region.body));
  return length;
}

std::vector<std::uint32_t> WarpPaths::path(std::uint32_t thread_block, std::uint32_t warp) const {
  // Steps of two irrational sizes spread the credits evenly, so that even a few warps run each
  // region about as often as they should. The first warp runs all of them.
  const double block_start = 0.5 + thread_block * std::numbers::phi;
  const double warp_start = 0.999 + thread_block * std::numbers::sqrt2 + warp * std::numbers::phi;
  Walk walk(max_rate_, std::fmod(block_start, 1.0), std::fmod(warp_start, 1.0));
  walk.take(regions_);
  const auto is_exit = [&](std::uint32_t at) { return instructions_[at].opcode == "EXIT"; };
  const auto backwards = std::views::reverse(walk.path);
  const auto last_exit = std::ranges::find_if(backwards, is_exit);
  if (last_exit != backwards.end()) std::rotate(backwards.begin(), last_exit, last_exit + 1);
  return std::move(walk.path);
}

}  // namespace warpmeter::simulation
