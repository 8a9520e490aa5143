#include "cmdline/format_option.h"

namespace warpmeter::cmdline {

void add_format_option(Options& options, terminal::TableFormat& format) {
  using enum terminal::TableFormat;
  options.choice("--format", format, {{"table", table}, {"csv", csv}, {"json", json}},
                 "The output format. The default is table. Warnings go to standard error.");
}

}  // namespace warpmeter::cmdline
