// Formats tables and numbers as nvprof does.
#pragma once

#include "analysis/table.h"
#include "compat/nvprof/metrics.h"

namespace warpmeter::compat::nvprof {

struct Layout {
  // Throws UsageError.
  static Layout of(const CommandLine& line);

  bool csv = false;
  std::string time_unit;  // "auto", "col", or a fixed unit such as "ms"
};

// Cells hold times in nanoseconds, sizes in bytes, and rates in bytes per second.
enum class Kind : std::uint8_t { plain, percent, time, size, rate, preformatted };

struct Column {
  std::string title;
  std::size_t width = 0;  // includes the leading gap; 0 for the last, left-aligned column
  Kind kind = Kind::plain;
};

void write_heading(const Terminal& out, std::span<const Column> columns, const Layout& layout);
// Prints each number of the row with its own unit.
void write_row(const Terminal& out, std::span<const Column> columns, const analysis::Row& row,
               const Layout& layout);

// In CSV, and with a time unit other than "auto", each column has one unit, shown in a second
// heading row. The first `leading` rows determine those units.
void write_table(const Terminal& out, const std::vector<Column>& columns, std::size_t rows,
                 const std::function<analysis::Row(std::size_t)>& row, const Layout& layout,
                 std::size_t leading = SIZE_MAX);

// Formats a metric value for a column of kind `preformatted`.
std::string format_metric(std::optional<double> value, ValueFormat format, bool csv);

}  // namespace warpmeter::compat::nvprof
