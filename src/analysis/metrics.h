// The metrics of a kernel launch, under nvprof's and ncu's names.
#pragma once

#include <span>

#include "analysis/counted.h"
#include "analysis/table.h"

namespace warpmeter::analysis {

// One figure. A metric has one, or one for each opcode, which `part` then names.
struct Figure {
  std::string_view part;
  Cell value;
};
using Figures = std::vector<Figure>;

struct Metric {
  std::string_view name;      // nvprof's, where it has one
  std::string_view ncu_name;  // empty if it has none
  std::string_view unit;
  std::string_view sets;
  Figures (*compute)(const Counted& launch, std::string_view operands) = nullptr;
  std::string_view operands;
  std::string_view meaning;
};

std::span<const Metric> all_metrics();

// The names of the sets that it is in.
std::vector<std::string> sets_with(const Metric& metric);

}  // namespace warpmeter::analysis
