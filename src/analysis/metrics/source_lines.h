// A launch's counts, divided among the lines of its source.
#pragma once

#include <map>

#include "analysis/metrics/kernel_metrics.h"

namespace warpmeter::analysis {

// The part of a launch that ran at one place.
struct LocationCost {
  SourceLocation place;
  KernelAnalysis counts;
  double share = 0;  // of the launch's cost
};

// A rough measure, in cycles of an SM, by which instructions and accesses can be weighed together.
double cost_of(const LaunchCounts& launch);
double cost_of_unit(const LaunchCounts::Access& access);

// The costliest first. None if the launch was not counted, or is a vendor's. A line has a spot for
// each place at which it was inlined, or just one if `by_line`.
std::vector<LocationCost> costs_by_location(const report::Profile& profile,
                                            const KernelAnalysis& launch, bool by_line = false);

// "kernel.cu:41", or "0x1a0" without line info. Not yet printable.
std::string short_location(const report::Profile& profile, const SourceLocation& place);
// The lines at which it was inlined, the innermost first.
std::vector<SourceLocation> callers_of(const report::Profile& profile, const SourceLocation& place);

// The source that a profile kept.
class SourceFiles {
 public:
  using Lines = std::map<std::uint32_t, std::string>;

  explicit SourceFiles(const report::Profile& profile);

  [[nodiscard]] const Lines& lines(StringId file) const;
  // Null if it was not kept.
  [[nodiscard]] const std::string* text(const SourceLocation& place) const;

 private:
  std::map<StringId, Lines> files_;
};

// Those of them that a line can have.
MetricRequests counted_requests(MetricRequests requests);

Table source_table(const report::Profile& profile, const MetricRequests& requests);

}  // namespace warpmeter::analysis
