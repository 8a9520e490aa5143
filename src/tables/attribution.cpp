#include "tables/attribution.h"

#include <memory>

#include "analysis/attribution/cost_totals.h"
#include "base/format.h"
#include "tables/cells.h"

namespace warpmeter::tables {
namespace {

using analysis::Attribution;
using analysis::Cell;
using analysis::Row;
using analysis::Table;

Table operator_table(const report::Profile& profile, analysis::OperatorGrouping grouping) {
  const bool has_shapes = grouping == analysis::OperatorGrouping::by_sizes_and_module;
  const Attribution attribution(profile);
  std::vector<Row> rows;
  for (const auto& [key, cost] :
       operator_totals(profile, attribution.sites, attribution.costs(), grouping)) {
    const analysis::CodeLine& source = key.source;
    Row& row = rows.emplace_back(Row{
        std::string(key.name), cost.gpu_time.count(), cost.launches, text_if_any(key.autograd_node),
        source.line ? sformat("{}:{}", source.file, *source.line) : text_if_any(source.file)});
    if (has_shapes) row.insert(row.end(), {text_if_any(key.module), text_if_any(key.sizes)});
  }
  std::vector<std::string> columns{"Operator", "GPU Time (ns)", "Launches", "Autograd Node",
                                   "Source"};
  if (has_shapes) columns.insert(columns.end(), {"Module", "Sizes"});
  return analysis::table_of(std::move(columns), std::move(rows));
}

}  // namespace

Table line_sum(const report::Profile& profile) {
  const Attribution attribution(profile);
  std::vector<Row> rows;
  for (const auto& [line, cost, callee] : line_totals(attribution.sites, attribution.costs())) {
    rows.push_back({text_if_any(line.file), line.line ? Cell{*line.line} : Cell{},
                    text_if_any(line.function), cost.gpu_time.count(), cost.launches,
                    cost.wait.count(), cost.idle.count(),
                    callee ? Cell{title_of(callee)} : Cell{}});
  }
  return analysis::table_of({"File", "Line", "Function", "GPU Time (ns)", "Launches", "Wait (ns)",
                             "GPU Idle (ns)", "Idle Under"},
                            std::move(rows));
}

Table operator_sum(const report::Profile& profile) {
  return operator_table(profile, analysis::OperatorGrouping::by_name);
}

Table operator_shape_sum(const report::Profile& profile) {
  return operator_table(profile, analysis::OperatorGrouping::by_sizes_and_module);
}

Table step_trace(const report::Profile& profile) {
  struct Step {
    std::int64_t number = 0;
    Instant start;
    analysis::StepTime time;
    std::uint32_t pid = 0;
    bool is_warm_up = false;
  };
  const auto steps = std::make_shared<std::deque<Step>>();
  for (const analysis::Activity& activity : analysis::read_activities(profile)) {
    for_each_step(activity, [&](std::size_t index, const analysis::StepTime& time) {
      steps->push_back({static_cast<std::int64_t>(index), activity.steps[index].start, time,
                        profile[activity.process].pid, index < activity.steps.warm_up});
    });
  }
  return {{"Step", "Start (ns)", "Duration (ns)", "Kernels (ns)", "Copies (ns)",
           "Communication (ns)", "Idle (ns)", "Phase", "PID"},
          steps->size(),
          [steps](std::size_t index) -> Row {
            const auto& [number, start, time, pid, is_warm_up] = (*steps)[index];
            return {number,
                    to_nanoseconds(start),
                    time.total().count(),
                    time.busy.kernels.count(),
                    time.busy.copies.count(),
                    time.busy.communication.count(),
                    time.idle.count(),
                    std::string(is_warm_up ? "warm-up" : "steady"),
                    std::int64_t{pid}};
          }};
}

}  // namespace warpmeter::tables
