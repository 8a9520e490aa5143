#include "terminal/table_format.h"

#include "terminal/tables.h"

namespace warpmeter::terminal {

void write_table_as(const Terminal& out, const analysis::Table& table, TableFormat format) {
  if (format == TableFormat::csv) return write_csv(out, table);
  if (format == TableFormat::table) return write_aligned(out, table);
  write_json(out, table);
  out.line();
}

}  // namespace warpmeter::terminal
