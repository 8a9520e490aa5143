// Tables as nsys sets them.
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

// Throws UsageError.
const Layout& layout_named(std::string_view name);

struct TimeUnit {
  std::string_view label = "ns";
  double nanoseconds = 1;
  int places = 0;

  // "us", "usec" or "microseconds". Throws UsageError.
  static TimeUnit named(std::string_view word);
  [[nodiscard]] analysis::Table convert(analysis::Table table) const;
};

}  // namespace warpmeter::compat::nsys
