// A whole profile as one HTML file. viewer/src/data.ts describes what it holds.
#pragma once

#include "analysis/compare/comparison.h"
#include "base/new_file.h"

namespace warpmeter::html {

struct Comparison {
  std::string before;  // the files' names
  std::string after;
  std::vector<analysis::Change> changes;
};

void write_page(const report::Profile& profile, const std::optional<Comparison>& comparison,
                NewFile& out);

// Whether the file is one that write_page wrote.
bool is_page(const Path& path);

}  // namespace warpmeter::html
