#include "terminal/metric_list.h"

#include "analysis/metrics/metrics.h"
#include "base/format.h"
#include "base/text.h"

namespace warpmeter::terminal {
namespace {

std::string available_source(const analysis::Metric& metric, AvailableSources available) {
  const bool usual_source_works =
      metric.basis == analysis::Basis::hardware ? available.hardware_counters : available.probes;
  if (metric.basis == analysis::Basis::model && available.hardware_counters &&
      metric.is_in_hardware())
    return "hardware";
  if (usual_source_works) return std::string(label(metric.source()));
  return available.hardware_counters && metric.is_in_hardware() ? "hardware" : "missing";
}

analysis::Table metric_list_table(AvailableSources available) {
  std::vector<analysis::Row> rows;
  for (const analysis::Metric& metric : analysis::all_metrics()) {
    rows.push_back({std::string(metric.name), std::string(metric.ncu_name),
                    std::string(metric.unit), join(analysis::sets_with(metric), " "),
                    available_source(metric, available), std::string(metric.meaning)});
  }
  return analysis::table_of({"Metric", "ncu Name", "Unit", "Sets", "Source", "Meaning"}, rows);
}

}  // namespace

void write_metric_list(const Terminal& out, AvailableSources available, TableFormat format) {
  if (format != TableFormat::table)
    return write_table_as(out, metric_list_table(available), format);
  for (const analysis::Metric& metric : analysis::all_metrics()) {
    const std::string facts =
        sformat("{}; {}; in {}", metric.unit, available_source(metric, available),
                join(analysis::sets_with(metric), ", "));
    out.line(
        sformat("{}  {}", out.styled(Style::strong, metric.name), out.styled(Style::faint, facts)));
    if (!metric.ncu_name.empty()) out.line(sformat("    {}", metric.ncu_name));
    for (const std::string& line : wrap(metric.meaning, out.width - 4)) out.line("    " + line);
  }
  out.line();
}

}  // namespace warpmeter::terminal
