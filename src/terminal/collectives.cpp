#include "terminal/collectives.h"

#include <algorithm>

#include "analysis/timeline/collective_totals.h"
#include "base/format.h"
#include "base/text.h"
#include "base/units.h"

namespace warpmeter::terminal {
namespace {

using analysis::CollectiveTotal;

bool includes_waiting(const CollectiveTotal& total) { return total.time && !total.wait; }

Line collective_cells(const CollectiveTotal& total) {
  const std::string_view mark = includes_waiting(total) ? "*" : "";
  return {total.kernels.measured > 0 ? format_time(Duration{total.kernels.total}) : "-",
          format_count(total.kernels.count),
          total.time ? sformat("{}{}", mark, format_time(*total.time)) : "-",
          total.bus_bandwidth ? format_bytes(*total.bus_bandwidth * 1e9) + "/s" : "-"};
}

std::string collective_name(const CollectiveTotal& total, std::size_t /*room*/) {
  std::string name = printable(total.operation);
  if (total.size) {
    name += " of " + format_bytes(static_cast<double>(*total.size));
  } else if (total.call_bytes) {
    name += sformat(" of {} a rank", format_bytes(static_cast<double>(*total.call_bytes)));
  }
  if (total.ranks) name += ", " + pluralize(*total.ranks, "rank");
  return total.communicator.empty() ? name : name + ", " + printable(total.communicator);
}

}  // namespace

Section collectives_section(const report::Profile& profile) {
  constexpr std::size_t max_rows = 5;
  const std::vector<CollectiveTotal> totals = analysis::collective_totals(profile);
  if (totals.empty()) return {};
  std::int64_t calls = 0;
  std::int64_t timed = 0;
  for (const CollectiveTotal& total : totals) {
    calls += total.kernels.count;
    timed += total.kernels.measured;
  }
  Section section = Section{"Collectives",
                            pluralize(calls, "call"),
                            {"Total", "Calls", "Median", "Bus bandwidth", "Collective"}}
                        .with_rows(totals, max_rows, collective_cells, collective_name);
  if (timed < calls)
    section.note += sformat(", {} with no timed kernel of {} own", format_count(calls - timed),
                            calls - timed == 1 ? "its" : "their");
  if (std::ranges::any_of(std::span(totals).first(section.rows.size()), includes_waiting))
    section.footnote = "* Includes any wait for other ranks, which lowers the bandwidth.";
  return section;
}

}  // namespace warpmeter::terminal
