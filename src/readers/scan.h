// Reads another tool's SQLite tables by column name. Any table or column may be missing.
#pragma once

#include <array>

#include "base/error.h"
#include "model/records.h"
#include "report/sqlite.h"

namespace warpmeter::readers {

// One cell of the current row. NULL reads as zero, or as an empty string.
class Value {
 public:
  Value() = default;
  Value(const report::Statement& statement, int column) : statement_(&statement), column_(column) {}

  [[nodiscard]] std::optional<std::int64_t> optional_number() const {
    return statement_->number(column_);
  }
  [[nodiscard]] std::int64_t number() const { return optional_number().value_or(0); }
  // Returns the low 32 bits, since some tools store unsigned values as signed ones.
  [[nodiscard]] std::uint32_t uint32() const { return static_cast<std::uint32_t>(number()); }
  [[nodiscard]] std::optional<double> real() const { return statement_->real(column_); }
  [[nodiscard]] std::string_view text() const { return statement_->text(column_); }

  template <class Field>
  [[nodiscard]] std::optional<Field> as() const {
    const auto given = optional_number();
    Field field{};
    return given && field_from_integer(*given, field) ? std::optional(field) : std::nullopt;
  }

 private:
  const report::Statement* statement_ = nullptr;
  int column_ = 0;
};

// For each row, calls `visit` with one Value for each of `columns`. Returns false if the table does
// not exist.
template <std::size_t Count>
bool scan(const report::Database& database, std::string_view table,
          const std::string_view (&columns)[Count],  // NOLINT(modernize-avoid-c-arrays)
          auto&& visit) {
  const auto sql = report::select_sql(database, table, columns);
  if (!sql) return false;
  report::Statement statement(database, *sql);
  std::array<Value, Count> row;
  for (int column = 0; Value& value : row) value = {statement, column++};
  while (statement.step()) std::apply(visit, row);
  return true;
}

// Builds a shape from a kernel's columns, which nsys and nvprof both name as CUPTI does.
inline Shape shape_from_columns(StringId mangled_name, StringId name, Value grid_x, Value grid_y,
                                Value grid_z, Value block_x, Value block_y, Value block_z,
                                Value registers, Value static_shared, Value dynamic_shared,
                                Value local) {
  return {.mangled_name = mangled_name,
          .name = name,
          .grid = {grid_x.uint32(), grid_y.uint32(), grid_z.uint32()},
          .block = {block_x.uint32(), block_y.uint32(), block_z.uint32()},
          .registers = registers.uint32(),
          .static_shared = static_shared.uint32(),
          .dynamic_shared = dynamic_shared.uint32(),
          .local_per_thread = local.uint32()};
}

inline bool has_table(const report::Database& database, std::string_view table) {
  return report::select_sql(database, table, {}).has_value();
}

}  // namespace warpmeter::readers
