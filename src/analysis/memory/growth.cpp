#include "analysis/memory/growth.h"

#include <algorithm>

namespace warpmeter::analysis {

// A step's edges are times on the GPU, and the host allocates far ahead of those. So each is taken
// back to the launch of the step's last work.
StepMoments step_moments(const Activity& activity) {
  constexpr std::size_t max_moments = 32;
  const Steps& steps = activity.steps;
  if (steps.size() <= steps.warm_up) return {};
  StepMoments moments{.stride = (steps.size() - steps.warm_up) / max_moments + 1};
  for (std::size_t edge = std::max<std::size_t>(steps.warm_up, 1); edge < steps.edges.size();
       edge += moments.stride) {
    Instant time = steps.edges[edge];
    const auto next = std::ranges::lower_bound(activity.work, time, {}, &Work::start);
    if (next != activity.work.begin()) {
      if (const HostCall* call = activity.call_of(*std::prev(next))) time = call->start;
    }
    moments.times.push_back(moments.times.empty() ? time : std::max(time, moments.times.back()));
  }
  return moments;
}

std::optional<double> steady_growth(std::span<const std::uint64_t> bytes, std::size_t stride) {
  constexpr std::size_t min_gains = 3;
  if (bytes.size() <= min_gains) return std::nullopt;
  const auto gain = [&](std::size_t from, std::size_t to) {
    return static_cast<double>(bytes[to]) - static_cast<double>(bytes[from]);
  };
  std::vector<double> gains;
  for (std::size_t at = 1; at < bytes.size(); ++at) gains.push_back(gain(at - 1, at));
  std::ranges::sort(gains);
  const double median = gains[gains.size() / 2];
  const bool mostly_grows = gains[gains.size() / 5] > 0;
  // Memory that is released every so many steps also grows in most of them.
  const bool keeps_gains =
      gain(0, bytes.size() - 1) >= 0.75 * median * static_cast<double>(gains.size());
  if (!mostly_grows || !keeps_gains) return std::nullopt;
  return median / static_cast<double>(stride);
}

}  // namespace warpmeter::analysis
