// A profile's launches, with their figures in ncu's sections.
#pragma once

#include "compat/ncu/sections.h"
#include "wording/verdict.h"

namespace warpmeter::compat::ncu {

// That of the metrics that were asked for by name.
inline constexpr std::string_view named_section = "Command line profiler metrics";

struct Figure {
  std::string_view section;  // its title
  std::string label;
  std::string metric;
  std::string unit;
  std::optional<double> value;
};

struct Result {
  Shape kernel;
  Stream stream;
  std::vector<Figure> figures;                // a section's are together
  std::vector<wording::VerdictItem> verdict;  // if sections were asked for
};

// With empty `contents`, all that the profile has.
std::vector<Result> results_of(const report::Profile& profile, Contents contents);

}  // namespace warpmeter::compat::ncu
