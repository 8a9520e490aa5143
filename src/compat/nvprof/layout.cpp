#include "compat/nvprof/layout.h"

#include <array>

#include "base/format.h"
#include "base/text.h"
#include "terminal/tables.h"

namespace warpmeter::compat::nvprof {
namespace {

struct Unit {
  std::string name;
  double size = 1;
};

// Returns the unit that brings `magnitude` under 1,000. For a time, `wanted` may fix the unit.
Unit unit_for(Kind kind, double magnitude, std::string_view wanted = {}) {
  const bool time = kind == Kind::time;
  const auto names = split(time ? "ns us ms s" : "B KB MB GB TB", ' ');
  const bool fixed = time && std::ranges::count(names, wanted) > 0;
  std::size_t at = 0;
  double size = 1;
  for (; at + 1 < names.size() && (fixed ? names[at] != wanted : magnitude >= 1000 * size); ++at)
    size *= time ? 1000 : 1024;
  return {sformat("{}{}", names[at], kind == Kind::rate ? "/s" : ""), size};
}

// Formats `value` with as many decimals as fit in `width`. Ties round up.
std::string to_width(double value, std::size_t width) {
  std::string text;
  for (auto places = static_cast<int>(width) - 2; places >= 0; --places) {
    text = sformat("{:.{}f}", std::nextafter(value, HUGE_VAL), places);
    if (text.size() <= width) break;
  }
  return text;
}

// Examples: "468.25ms", "8.53005s", "323ns", "16.000MB", "0B"
std::string with_own_unit(double value, Kind kind) {
  const auto [name, size] = unit_for(kind, value);
  if (size == 1 && kind != Kind::rate)
    return sformat("{}{}", static_cast<std::int64_t>(value), name);
  return to_width(value / size, name == "s" || name == "B/s" ? 7 : 6) + name;
}

std::string in_unit(double value, const Unit& unit, Kind kind, bool csv) {
  if (unit.size == 1 && kind != Kind::rate) return std::to_string(static_cast<std::int64_t>(value));
  value /= unit.size;
  if (csv) return sformat("{:f}", value);
  return value != 0 && (value < 0.01 || value >= 1000) ? sformat("{:.2e}", value)
                                                       : to_width(value, 8);
}

bool has_unit(Kind kind) { return kind == Kind::time || kind == Kind::size || kind == Kind::rate; }

// `unit` is the column's unit, or null if each cell carries its own.
std::string format_cell(const analysis::Cell& cell, Kind kind, const Unit* unit, bool csv) {
  if (const auto* text = std::get_if<std::string>(&cell))
    return csv && kind != Kind::preformatted ? terminal::quoted_field(*text) : printable(*text);
  const auto value = analysis::numeric_value(cell);
  if (!value) return csv ? "" : "-";
  if (kind == Kind::percent)
    return sformat("{:.{}f}{}", *value, csv ? 6 : 2, unit == nullptr ? "%" : "");
  if (!has_unit(kind)) return terminal::format_number(cell);
  return unit != nullptr ? in_unit(*value, *unit, kind, csv) : with_own_unit(*value, kind);
}

void write_cells(const Terminal& out, std::span<const Column> columns, bool csv,
                 const std::function<std::string(std::size_t)>& text_at) {
  Words cells;
  for (const Column& column : columns) {
    std::string& text = cells.emplace_back(text_at(cells.size()));
    const std::size_t used = display_width(text) + (cells.size() > 1 ? 2 : 0);
    if (!csv && used < column.width) text.insert(0, column.width - used, ' ');
  }
  const std::string line = join(cells, csv ? "," : "  ");
  out.line(line.substr(0, line.find_last_not_of(' ') + 1));
}

}  // namespace

Layout Layout::of(const CommandLine& line) {
  return {line.has("--csv"), line.choice("--normalized-time-unit", "auto col s ms us ns")};
}

void write_heading(const Terminal& out, std::span<const Column> columns, const Layout& layout) {
  write_cells(out, columns, layout.csv, [&](std::size_t at) {
    return layout.csv ? terminal::quoted_field(columns[at].title) : columns[at].title;
  });
}

void write_row(const Terminal& out, std::span<const Column> columns, const analysis::Row& row,
               const Layout& layout) {
  write_cells(out, columns, layout.csv, [&](std::size_t at) {
    return format_cell(row[at], columns[at].kind, nullptr, layout.csv);
  });
}

void write_table(const Terminal& out, const std::vector<Column>& columns, std::size_t rows,
                 const std::function<analysis::Row(std::size_t)>& row, const Layout& layout,
                 std::size_t leading) {
  write_heading(out, columns, layout);
  if (!layout.csv && layout.time_unit == "auto") {
    for (std::size_t index = 0; index < rows; ++index) write_row(out, columns, row(index), layout);
    return;
  }
  std::vector<double> largest(columns.size());
  for (std::size_t index = 0; index < std::min(rows, leading); ++index) {
    for (std::size_t at = 0; const analysis::Cell& cell : row(index)) {
      largest[at] = std::max(largest[at], analysis::numeric_value(cell).value_or(0));
      ++at;
    }
  }
  std::vector<Unit> units;
  for (std::size_t at = 0; at < columns.size(); ++at) {
    const Kind kind = columns[at].kind;
    const Unit other{kind == Kind::percent ? "%" : ""};
    units.push_back(has_unit(kind) ? unit_for(kind, largest[at], layout.time_unit) : other);
  }
  write_cells(out, columns, layout.csv, [&](std::size_t at) { return units[at].name; });
  for (std::size_t index = 0; index < rows; ++index) {
    const analysis::Row cells = row(index);
    write_cells(out, columns, layout.csv, [&](std::size_t at) {
      return format_cell(cells[at], columns[at].kind, &units[at], layout.csv);
    });
  }
}

std::string format_metric(std::optional<double> value, ValueFormat format, bool csv) {
  if (!value) return "<INVALID>";
  if (format == ValueFormat::count) {
    return !csv && *value >= 1e10 ? sformat("{:.4e}", *value)
                                  : sformat("{:.0f}", std::trunc(*value));
  }
  if (format == ValueFormat::percent) return sformat("{:.{}f}%", *value, csv ? 6 : 2);
  if (format == ValueFormat::rate) {
    const Unit unit = unit_for(Kind::rate, *value);
    return csv ? sformat("{:f}{}", *value / unit.size, unit.name)
               : with_own_unit(*value, Kind::rate);
  }
  if (format == ValueFormat::level) {
    constexpr std::array words{"Idle", "Low", "Mid", "High", "Max"};
    const int level = static_cast<int>(std::clamp(std::ceil(*value / 10), 0.0, 10.0));
    return sformat("{0}{1} ({2}){0}", csv ? "\"" : "", words.at((level + 2) / 3), level);
  }
  const double number = format == ValueFormat::fraction ? *value / 100 : *value;
  return !csv && number >= 1e4 ? sformat("{:.4e}", number) : sformat("{:f}", number);
}

}  // namespace warpmeter::compat::nvprof
