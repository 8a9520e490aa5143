#include "tables/memory.h"

#include "analysis/failures/failures.h"
#include "tables/cells.h"

namespace warpmeter::tables {
namespace {

std::vector<analysis::MemoryUse> memory_of(const report::Profile& profile) {
  return memory_use(profile, analysis::Attribution(profile),
                    analysis::find_failures(profile).times());
}

analysis::Cell bytes_cell(std::uint64_t bytes) { return static_cast<std::int64_t>(bytes); }

}  // namespace

analysis::Table memory_sum(const report::Profile& profile) {
  std::vector<analysis::Row> rows;
  for (const analysis::MemoryUse& use : memory_of(profile)) {
    for (const auto& [kind, line, at_peak, at_end, allocations, growth] : use.lines) {
      const bool is_counted = kind != analysis::BlockKind::earlier_tensors;
      rows.push_back({integer_if_any(use.space.gpu()), text_if_any(line.file),
                      integer_if_any(line.line), text_if_any(line.function), bytes_cell(at_peak),
                      bytes_cell(at_end), is_counted ? allocations : analysis::Cell{},
                      std::string(label(kind)), integer_if_any(growth),
                      std::int64_t{profile[use.space.process].pid}});
    }
  }
  return analysis::table_of({"Device", "File", "Line", "Function", "At Peak (B)", "At End (B)",
                             "Allocations", "Kind", "Growth (B/step)", "PID"},
                            std::move(rows));
}

analysis::Table memory_total_sum(const report::Profile& profile) {
  std::vector<analysis::Row> rows;
  for (const analysis::MemoryUse& use : memory_of(profile)) {
    const Process& process = profile[use.space.process];
    const auto& fill = use.fill;
    rows.push_back({integer_if_any(use.space.gpu()), std::string(label(use.space.kind)),
                    bytes_cell(use.highest.used), bytes_cell(use.highest.reserved),
                    use.highest.tensors > 0 ? bytes_cell(use.highest.tensors) : analysis::Cell{},
                    to_nanoseconds(use.peak_time), bytes_cell(use.at_end.used),
                    bytes_cell(use.at_end.reserved), integer_if_any(use.growth),
                    fill ? integer_if_any(fill->unexplained) : analysis::Cell{},
                    fill ? bytes_cell(fill->total) : analysis::Cell{}, std::int64_t{process.pid},
                    integer_if_any(process.rank)});
  }
  return analysis::table_of(
      {"Device", "Memory", "Peak Used (B)", "Peak Reserved (B)", "Peak Tensors (B)",
       "Peak Time (ns)", "End Used (B)", "End Reserved (B)", "Growth (B/step)",
       "Driver and Others (B)", "Capacity (B)", "PID", "Rank"},
      std::move(rows));
}

}  // namespace warpmeter::tables
