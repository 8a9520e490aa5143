#include "compat/nsys/layout.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/text.h"
#include "terminal/tables.h"

namespace warpmeter::compat::nsys {
namespace {

using analysis::Table;
using Cells = std::vector<std::string>;

// Headings are centred and numbers right-aligned. Strings are left-aligned, and cut at 100 columns.
class Grid {
 public:
  explicit Grid(const Table& table) : table_(table) {
    for (const std::string& column : table.columns) widths_.push_back(column.size());
    for (std::size_t index = 0; index < table.rows; ++index) {
      for (std::size_t at = 0;
           const std::string& cell : terminal::format_row(table.row(index), cut)) {
        widths_[at] = std::max(widths_[at], display_width(cell));
        ++at;
      }
    }
  }

  [[nodiscard]] Cells heading() const {
    Cells cells = table_.columns;
    for (std::size_t at = 0; at < cells.size(); ++at)
      cells[at] = sformat("{:^{}}", cells[at], widths_[at]);
    return cells;
  }

  [[nodiscard]] Cells rule() const {
    Cells cells;
    for (const std::size_t width : widths_) cells.emplace_back(width, '-');
    return cells;
  }

  [[nodiscard]] Cells row(std::size_t index) const {
    const analysis::Row values = table_.row(index);
    Cells cells = terminal::format_row(values, cut);
    for (std::size_t at = 0; at < cells.size(); ++at) {
      cells[at].insert(std::holds_alternative<std::string>(values[at]) ? cells[at].size() : 0,
                       widths_[at] - display_width(cells[at]), ' ');
    }
    return cells;
  }

 private:
  static std::string cut(std::string_view text) { return elide(printable(text), 100); }

  const Table& table_;
  std::vector<std::size_t> widths_;
};

void write_columns(const terminal::Terminal& out, const Table& table) {
  const Grid grid(table);
  const auto write = [&](const Cells& cells) { out.line(" " + join(cells, "  ")); };
  write(grid.heading());
  write(grid.rule());
  for (std::size_t index = 0; index < table.rows; ++index) write(grid.row(index));
}

void write_boxed(const terminal::Terminal& out, const Table& table) {
  const Grid grid(table);
  const auto write = [&](const Cells& cells) { out.line(sformat("| {} |", join(cells, " | "))); };
  const std::string rule = sformat("+-{}-+", join(grid.rule(), "-+-"));
  out.line(rule);
  write(grid.heading());
  out.line(rule);
  for (std::size_t index = 0; index < table.rows; ++index) write(grid.row(index));
  out.line(rule);
}

void write_tabbed(const terminal::Terminal& out, const Table& table) {
  out.line(join(table.columns, "\t"));
  for (std::size_t index = 0; index < table.rows; ++index)
    out.line(join(terminal::format_row(table.row(index), terminal::spreadsheet_text), "\t"));
}

void write_json_line(const terminal::Terminal& out, const Table& table) {
  terminal::write_json(out, table);
  out.line();
}

constexpr auto layouts = std::to_array<Layout>({
    {"column", "txt", true, write_columns},
    {"table", "txt", true, write_boxed},
    {"csv", "csv", false, terminal::write_csv},
    {"tsv", "tsv", false, write_tabbed},
    {"json", "json", false, write_json_line},
});

}  // namespace

const Layout& layout_named(std::string_view name) {
  const auto* found = std::ranges::find(layouts, name, &Layout::name);
  if (found == layouts.end())
    throw UsageError("--format must be column, table, csv, tsv or json, not '{}'", name);
  return *found;
}

TimeUnit TimeUnit::named(std::string_view word) {
  constexpr auto units = std::to_array<std::pair<std::string_view, TimeUnit>>({
      {"nsec nanoseconds", {}},
      {"usec microseconds", {"us", 1e3, 3}},
      {"msec milliseconds", {"ms", 1e6, 4}},
      {"seconds", {"sec", 1e9, 4}},
  });
  for (const auto& [names, unit] : units) {
    for (const std::string_view name : split(names, ' ')) {
      if (!word.empty() && name.starts_with(word)) return unit;
    }
  }
  throw UsageError("--timeunit must be ns, us, ms or s, not '{}'", word);
}

Table TimeUnit::convert(Table table) const {
  if (nanoseconds == 1) return table;
  std::vector<std::size_t> times;
  for (std::size_t at = 0; at < table.columns.size(); ++at) {
    std::string& column = table.columns[at];
    if (!column.ends_with("(ns)")) continue;
    column.replace(column.size() - 3, 2, label);
    times.push_back(at);
  }
  table.row = [unit = *this, times, make = std::move(table.row)](std::size_t index) {
    analysis::Row row = make(index);
    for (const std::size_t at : times) {
      if (const auto time = analysis::numeric_value(row[at]))
        row[at] = analysis::Decimal{*time / unit.nanoseconds, unit.places};
    }
    return row;
  };
  return table;
}

}  // namespace warpmeter::compat::nsys
