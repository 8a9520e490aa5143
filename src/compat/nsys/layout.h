// Prints tables in the output formats and time units of `nsys stats`.
#pragma once

#include "analysis/table.h"
#include "terminal/terminal.h"

namespace warpmeter::compat::nsys {

struct Layout {
  std::string_view name;
  std::string_view extension;
  bool has_title = false;
  void (*write)(const terminal::Terminal& out, const analysis::Table& table) = nullptr;
};

// Throws UsageError for an unknown format.
const Layout& layout_named(std::string_view name);

struct TimeUnit {
  std::string_view label = "ns";
  double nanoseconds = 1;
  int places = 0;

  // Accepts any prefix of nsys's names, such as "us", "usec" or "microseconds". Throws UsageError.
  static TimeUnit named(std::string_view word);
  // Converts the columns whose names end in "(ns)".
  [[nodiscard]] analysis::Table convert(analysis::Table table) const;
};

}  // namespace warpmeter::compat::nsys
