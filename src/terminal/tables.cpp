#include "terminal/tables.h"

#include "base/format.h"
#include "base/json.h"
#include "base/text.h"
#include "base/units.h"
#include "terminal/columns.h"

namespace warpmeter::terminal {
namespace {

using analysis::Cell;
using analysis::Table;

std::string csv_field(std::string_view text) {
  // Some spreadsheets split at semicolons.
  return text.find_first_of(",\";") == std::string::npos ? spreadsheet_text(text)
                                                         : quoted_field(text);
}

}  // namespace

std::vector<std::string> format_row(const analysis::Row& row,
                                    std::string (*as_text)(std::string_view),
                                    std::string (*as_number)(std::string)) {
  std::vector<std::string> cells;
  cells.reserve(row.size());
  for (const Cell& cell : row) {
    const auto* text = std::get_if<std::string>(&cell);
    cells.push_back(text != nullptr ? as_text(*text) : as_number(format_number(cell)));
  }
  return cells;
}

std::string spreadsheet_text(std::string_view text) {
  std::string field = printable(text);
  const std::size_t first = field.find_first_not_of(' ');
  if (first != std::string::npos && contains("=+-@", field.substr(first, 1))) field.insert(0, "'");
  return field;
}

std::string quoted_field(std::string_view text) {
  std::string quoted = "\"";
  for (const char character : spreadsheet_text(text))
    quoted.append(character == '"' ? 2 : 1, character);
  return quoted + '"';
}

std::string format_number(const Cell& cell) {
  if (const auto* integer = std::get_if<std::int64_t>(&cell)) return std::to_string(*integer);
  const auto* decimal = std::get_if<analysis::Decimal>(&cell);
  if (decimal == nullptr) return "";
  if (!decimal->places) return sformat("{}", decimal->value);
  return sformat("{:.{}f}", decimal->value, *decimal->places);
}

void write_aligned(const Terminal& out, const Table& table) {
  const auto readable = [](const analysis::Row& row) {
    return format_row(row, [](std::string_view text) { return printable(text); }, group_digits);
  };
  const auto heading = readable({table.columns.begin(), table.columns.end()});
  Columns columns;
  columns.measure(heading);
  for (std::size_t index = 0; index < table.rows; ++index) {
    const analysis::Row row = table.row(index);
    columns.measure(readable(row));
    for (std::size_t at = 0; at < row.size(); ++at) {
      if (std::holds_alternative<std::string>(row[at])) columns.align_left(at);
    }
  }
  constexpr std::size_t min_room = 40;
  const std::size_t offset = columns.last_offset();
  const std::size_t room = std::max(out.width, offset + min_room) - offset;
  out.line(out.styled(Style::faint, columns.format(heading)));
  for (std::size_t index = 0; index < table.rows; ++index) {
    auto cells = readable(table.row(index));
    if (out.interactive) cells.back() = elide(cells.back(), room);
    out.line(columns.format(cells));
  }
}

void write_csv(const Terminal& out, const Table& table) {
  const auto write = [&](const analysis::Row& row) {
    out.line(join(format_row(row, csv_field), ","));
  };
  write({table.columns.begin(), table.columns.end()});
  for (std::size_t index = 0; index < table.rows; ++index) write(table.row(index));
}

void write_json(const Terminal& out, const Table& table) {
  std::vector<std::string> keys;
  keys.reserve(table.columns.size());
  for (const std::string_view column : table.columns) keys.push_back(json_string(column) + ": ");
  out.write("[");
  for (std::size_t index = 0; index < table.rows; ++index) {
    auto cells = format_row(table.row(index), json_string, [](std::string number) {
      return number.empty() ? "null" : std::move(number);
    });
    for (std::size_t at = 0; at < cells.size(); ++at) cells[at].insert(0, keys[at]);
    out.write(sformat("{}\n  {{{}}}", index > 0 ? "," : "", join(cells, ", ")));
  }
  out.write(table.rows > 0 ? "\n]" : "]");
}

}  // namespace warpmeter::terminal
