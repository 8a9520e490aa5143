#include "tables/collectives.h"

#include "analysis/timeline/collective_totals.h"

namespace warpmeter::tables {

analysis::Table collective_sum(const report::Profile& profile) {
  using analysis::Cell;
  const auto integer = [](const auto& value) {
    return value ? Cell{static_cast<std::int64_t>(*value)} : Cell{};
  };
  const auto decimal = [](std::optional<double> value, int places) {
    return value ? Cell{analysis::Decimal{*value, places}} : Cell{};
  };
  std::vector<analysis::Row> rows;
  for (const analysis::CollectiveTotal& total : analysis::collective_totals(profile)) {
    const analysis::Statistics& kernels = total.kernels;
    rows.push_back({std::string(total.operation),
                    total.communicator.empty() ? Cell{} : Cell{std::string(total.communicator)},
                    integer(total.ranks), integer(total.size), kernels.count, kernels.measured,
                    kernels.measured > 0 ? Cell{kernels.total} : Cell{},
                    total.wait ? Cell{total.wait->count()} : Cell{}, decimal(total.time, 1),
                    decimal(total.algorithm_bandwidth, 3), decimal(total.bus_bandwidth, 3),
                    integer(total.call_bytes)});
  }
  return analysis::table_of(
      {"Operation", "Communicator", "Ranks", "Size (B)", "Calls", "Timed", "Total Time (ns)",
       "Wait (ns)", "Med (ns)", "Alg BW (GB/s)", "Bus BW (GB/s)", "Message (B)"},
      std::move(rows));
}

}  // namespace warpmeter::tables
