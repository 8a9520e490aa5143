#include "tables/failed_calls.h"

#include "analysis/failures/cuda_errors.h"
#include "analysis/failures/failed_calls.h"
#include "analysis/timeline/call_sites.h"
#include "model/names.h"
#include "tables/cells.h"

namespace warpmeter::tables {

analysis::Table failed_call_sum(const report::Profile& profile) {
  const analysis::CallSites sites(profile);
  std::vector<analysis::Row> rows;
  for (const auto& [process, count, first, last] : analysis::failed_calls(profile)) {
    const analysis::CodeLine line = sites.line_of(first.stack);
    rows.push_back({std::string(call_name(profile.text(first.name))),
                    analysis::error_name(first.api, first.result), std::int64_t{first.result},
                    count, to_nanoseconds(first.start), text_if_any(line.file),
                    integer_if_any(line.line), text_if_any(line.function),
                    std::int64_t{profile[process].pid}});
  }
  return analysis::table_of(
      {"Name", "Error", "Code", "Count", "First (ns)", "File", "Line", "Function", "PID"},
      std::move(rows));
}

}  // namespace warpmeter::tables
