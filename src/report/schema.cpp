#include "report/schema.h"

#include "base/format.h"
#include "base/text.h"
#include "report/nsys_views.h"

namespace warpmeter::report {
namespace {

void create_table(const Database& database, std::string_view table,
                  const std::vector<Column>& columns) {
  std::vector<std::string> lines;
  lines.reserve(columns.size());
  for (const auto& [name, type] : columns) lines.push_back(sformat("  \"{}\" {}", name, type));
  database.execute(sformat("CREATE TABLE {} (\n{}\n)", table, join(lines, ",\n")));
}

}  // namespace

void create_schema(const Database& database) {
  database.execute(sformat("PRAGMA application_id = {}; PRAGMA user_version = {}", application_id,
                           format_version));
  for_each_record_type([&]<class Row>(std::type_identity<Row>) {
    create_table(database, Row::table, columns_of<Row>());
  });
  create_nsys_views(database);
}

}  // namespace warpmeter::report
