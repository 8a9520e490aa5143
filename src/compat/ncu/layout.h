// Results as ncu sets them.
#pragma once

#include "compat/ncu/results.h"

namespace warpmeter::compat::ncu {

struct Layout {
  // Throws UsageError.
  static Layout of(CommandLine& line);

  std::string page;  // "details", "raw" or "source"
  bool csv = false;
  bool scaled = false;
  bool all_decimals = false;
  bool labels = true;
  bool summary = false;
  StringId Shape::* kernel_name = &Shape::name;
};

// The details or the raw page.
void write_results(const terminal::Terminal& out, const report::Profile& profile,
                   std::vector<Result> results, const Layout& layout);

void write_section_list(const terminal::Terminal& out);
void write_metric_list(const terminal::Terminal& out);

}  // namespace warpmeter::compat::ncu
