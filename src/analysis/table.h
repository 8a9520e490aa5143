// A result in rows and columns, before any choice of how to show it.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace warpmeter::analysis {

struct Decimal {
  double value = 0;
  int places = 1;
};

// What was not measured, or does not apply, is Missing and never 0.
using Missing = std::monostate;
using Cell = std::variant<Missing, std::int64_t, Decimal, std::string>;
using Row = std::vector<Cell>;

// Rows are made on demand: a trace has millions.
struct Table {
  std::vector<std::string_view> columns;
  std::size_t rows = 0;
  std::function<Row(std::size_t)> row;
};

inline Table table_of(std::vector<std::string_view> columns, std::vector<Row> rows) {
  return {std::move(columns), rows.size(),
          [all = std::move(rows)](std::size_t index) { return all[index]; }};
}

inline Decimal megabytes(double bytes) { return {bytes / 1e6, 3}; }

}  // namespace warpmeter::analysis
