// Users' SQL depends on the released schema. Tables, views and columns may be added, but a released
// column must keep its name, position and type.

#include "report/schema.h"
#include "base/format.h"
#include "support/scratch.h"

namespace warpmeter::test {
namespace {

using report::Database;

std::vector<std::string> first_column(const Database& database, const std::string& sql) {
  std::vector<std::string> values;
  for (report::Statement statement(database, sql); statement.step();) {
    values.emplace_back(statement.text(0));
  }
  return values;
}

std::vector<std::string> column_definitions(const Database& database, const std::string& table) {
  return first_column(
      database, sformat("SELECT printf('%s %s not_null=%d key=%d references=%s', name, type, "
                        "\"notnull\", pk, \"table\") FROM pragma_table_info('{0}') "
                        "LEFT JOIN pragma_foreign_key_list('{0}') ON \"from\" = name ORDER BY cid",
                        table));
}

class Schema : public InScratch {};

TEST_F(Schema, KeepsEveryReleasedColumn) {
  const Database released = Database::temporary("released");
  released.execute(read(in_repository("tests/report/schema-0.1.0.sql")));
  const Database current = Database::temporary("current");
  report::create_schema(current);

  const auto tables = first_column(released, "SELECT name FROM sqlite_master");
  ASSERT_FALSE(tables.empty());
  for (const std::string& table : tables) {
    const auto expected = column_definitions(released, table);
    auto actual = column_definitions(current, table);
    actual.resize(expected.size());
    EXPECT_EQ(actual, expected) << table;
  }
}

}  // namespace
}  // namespace warpmeter::test
