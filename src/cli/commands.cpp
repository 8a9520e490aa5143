#include "cli/commands.h"

namespace warpmeter::cli {

void add_format_option(cmdline::Options& options, Format& format) {
  options.choice("--format", format,
                 {{"table", Format::table}, {"csv", Format::csv}, {"json", Format::json}},
                 "The default is table. Warnings go to standard error.");
}

void write_table(const terminal::Terminal& out, const analysis::Table& table, Format format) {
  if (format == Format::csv) return terminal::write_csv(out, table);
  if (format == Format::table) return terminal::write_aligned(out, table);
  terminal::write_json(out, table);
  out.line();
}

}  // namespace warpmeter::cli
