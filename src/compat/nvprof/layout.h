// Tables and numbers as nvprof sets them.
#pragma once

#include "analysis/table.h"
#include "compat/nvprof/metrics.h"

namespace warpmeter::compat::nvprof {

struct Layout {
  // Throws UsageError.
  static Layout of(const CommandLine& line);

  bool csv = false;
  std::string time_unit;  // "auto", "col", or the one unit
};

// Times are in nanoseconds, sizes in bytes, and rates in bytes a second.
enum class Kind : std::uint8_t { plain, percent, time, size, rate, spelled };

struct Column {
  std::string title;
  std::size_t width = 0;  // with the gap before it; 0 for the last, which is flush left
  Kind kind = Kind::plain;
};

void write_heading(const terminal::Terminal& out, std::span<const Column> columns,
                   const Layout& layout);
// Each of its numbers has a unit of its own.
void write_row(const terminal::Terminal& out, std::span<const Column> columns,
               const analysis::Row& row, const Layout& layout);

// With a row of units, if the layout has one. The first `leading` rows choose the columns' units.
void write_table(const terminal::Terminal& out, const std::vector<Column>& columns,
                 std::size_t rows, const std::function<analysis::Row(std::size_t)>& row,
                 const Layout& layout, std::size_t leading = SIZE_MAX);

// For a column whose kind is `spelled`.
std::string spell_metric(std::optional<double> value, Form form, bool csv);

}  // namespace warpmeter::compat::nvprof
