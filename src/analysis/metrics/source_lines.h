// Attributes a launch's counts to source lines, or to instruction offsets without line info.
#pragma once

#include <map>

#include "analysis/metrics/kernel_metrics.h"

namespace warpmeter::analysis {

// The part of a launch that ran at one source location.
struct LocationCost {
  SourceLocation place;
  KernelAnalysis counts;
  double share = 0;  // of the launch's cost, from 0 to 1
};

// A rough cost in SM cycles, which lets instructions and memory accesses be compared.
double cost_of(const LaunchCounts& launch);
// The cost of one of the access's sectors or wavefronts.
double cost_of_unit(const LaunchCounts::Access& access);

// Returns the costliest location first. The result is empty if the launch was not counted, or is
// from a vendor library. An inlined line has an entry for each call site, unless `by_line` merges
// them.
std::vector<LocationCost> costs_by_location(const report::Profile& profile,
                                            const KernelAnalysis& launch, bool by_line = false);

// Returns "kernel.cu:41", or "0x1a0" without line info. Pass it through `printable` to show it.
std::string short_location(const report::Profile& profile, const SourceLocation& location);
// Returns the call sites at which the location was inlined, the innermost first.
std::vector<SourceLocation> callers_of(const report::Profile& profile,
                                       const SourceLocation& location);

// The source text that is stored in a profile.
class SourceFiles {
 public:
  using Lines = std::map<std::uint32_t, std::string>;

  explicit SourceFiles(const report::Profile& profile);

  [[nodiscard]] const Lines& lines(StringId file) const;
  // Returns null if the profile does not have the line.
  [[nodiscard]] const std::string* text(const SourceLocation& location) const;

 private:
  std::map<StringId, Lines> files_;
};

// Keeps only the counted metrics, since no others can be attributed to a line. If that leaves none,
// returns a default selection.
MetricRequests counted_requests(MetricRequests requests);

Table source_table(const report::Profile& profile, const MetricRequests& requests);

}  // namespace warpmeter::analysis
