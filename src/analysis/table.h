// A result in rows and columns, independent of the format in which it is printed.
#pragma once

#include <cmath>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace warpmeter::analysis {

struct Decimal {
  double value = 0;
  std::optional<int> places = 1;  // nullopt prints as many decimal places as the value needs
};

// A value that was not measured, or does not apply, is Missing and never 0.
using Missing = std::monostate;
using Cell = std::variant<Missing, std::int64_t, Decimal, std::string>;
using Row = std::vector<Cell>;

// Rows are built on demand, because a trace can have millions.
struct Table {
  std::vector<std::string> columns;
  std::size_t rows = 0;
  std::function<Row(std::size_t)> row;
};

inline Table table_of(std::vector<std::string> columns, std::vector<Row> rows) {
  return {std::move(columns), rows.size(),
          [all = std::move(rows)](std::size_t index) { return all[index]; }};
}

// Returns a cell that prints `value` without rounding it.
inline Cell exact_cell(double value) {
  const bool is_integer = std::abs(value) < 0x1p62 && value == std::trunc(value);
  return is_integer ? Cell{static_cast<std::int64_t>(value)} : Decimal{value, std::nullopt};
}

inline std::optional<double> numeric_value(const Cell& cell) {
  if (const auto* integer = std::get_if<std::int64_t>(&cell)) return static_cast<double>(*integer);
  const auto* decimal = std::get_if<Decimal>(&cell);
  return decimal != nullptr ? std::optional(decimal->value) : std::nullopt;
}

inline Decimal megabytes(double bytes) { return {bytes / 1e6, 3}; }

}  // namespace warpmeter::analysis
