#include "analysis/timeline/overview.h"

namespace warpmeter::analysis {
namespace {

std::optional<Interval> recorded_time(const Profile& profile) {
  const auto edges = profile.all<WindowEdge>();
  const auto opened =
      static_cast<std::size_t>(std::ranges::count(edges, true, &WindowEdge::opened));
  if (edges.empty() || 2 * opened != edges.size()) return std::nullopt;
  const auto [first, last] = std::ranges::minmax(edges, {}, &WindowEdge::time);
  return Interval{first.time, last.time};
}

}  // namespace

Overview overview_of(const Profile& profile) {
  Overview overview{.runs = profile.all<Run>(),
                    .ends = profile.all<RunEnd>(),
                    .recorded = recorded_time(profile),
                    .cuda_processes = profile.all<CudaUse>().size(),
                    .gpus = gpu_utilization(profile),
                    .kernels = kernel_totals(profile, KernelGrouping::by_variant),
                    .transfers = transfer_totals(profile),
                    .calls = call_totals(profile)};
  Ranges ranges(profile);
  ranges.drop_recursion();
  overview.ranges = ranges.totals();
  overview.projections = work_by_range(profile, std::move(ranges));
  return overview;
}

}  // namespace warpmeter::analysis
