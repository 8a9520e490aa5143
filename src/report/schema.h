// The tables of a report: one for each record, with a column for each field.
#pragma once

#include <string>
#include <vector>

#include "model/records.h"
#include "report/sqlite.h"

namespace warpmeter::report {

inline constexpr std::string_view extension = ".wmrep";
inline constexpr std::int64_t application_id = 0x574D5250;  // "WMRP"
// A reader treats a missing table as empty and a missing column as its default, so older reports
// open unchanged. Increase the version only if an older reader would misread a newer report.
inline constexpr std::int64_t format_version = 1;

struct Column {
  std::string_view name;
  std::string type;
};

template <class Field>
std::string column_type(std::string_view name) {
  if constexpr (std::is_same_v<Field, std::string>) {
    return "TEXT NOT NULL";
  } else if constexpr (is_id<Field>) {
    if (name == "id") return "INTEGER PRIMARY KEY";
    return "INTEGER REFERENCES " + std::string(Field::Target::table);
  } else {
    return std::string(is_real<Field> ? "REAL" : "INTEGER") +
           (is_optional<Field> ? "" : " NOT NULL");
  }
}

template <class Row>
std::vector<Column> columns_of() {
  std::vector<Column> columns;
  const Row row{};
  Row::fields(row, [&]<class Field>(std::string_view name, const Field&) {
    columns.push_back({name, column_type<Field>(name)});
  });
  return columns;
}

// Creates the tables, and the views that present them under nsys's names.
void create_schema(const Database& database);

}  // namespace warpmeter::report
