#include "terminal/gpu_metrics.h"

#include <algorithm>

#include "analysis/timeline/gpu_metrics.h"
#include "base/format.h"
#include "base/text.h"
#include "base/units.h"
#include "terminal/columns.h"

namespace warpmeter::terminal {
namespace {

std::string format_gpu_metric(double value, std::string_view unit) {
  if (unit == "%") return sformat("{:.1f}%", value);
  if (unit == "Hz") return sformat("{:.0f} MHz", value / 1e6);
  if (unit.starts_with('B')) return format_bytes(value) + printable(unit.substr(1));
  return sformat("{:.0f} {}", value, printable(unit));
}

}  // namespace

void write_gpu_metrics(const Terminal& out, const report::Profile& profile) {
  const auto sampled_by_warpmeter = [](const Series& series) { return !series.source.empty(); };
  if (std::ranges::none_of(profile.all<Series>(), sampled_by_warpmeter)) return;
  const auto summaries = analysis::summarize_gpu_metrics(profile, false);
  // Only one GPU is shown: the first that the program used.
  const auto used = std::ranges::find_if(
      summaries, [](const auto& summary) { return static_cast<bool>(summary.series.process); });
  const Series& first = (used != summaries.end() ? *used : summaries.front()).series;
  std::vector<std::vector<std::string>> lines{{"Mean", "Peak", "Metric", "Source"}};
  std::vector<std::string> missing;
  for (const auto& [series, range, covered, mean, minimum, maximum] : summaries) {
    if (series.uuid != first.uuid || (covered > Duration{} && maximum == 0)) continue;
    const std::string name = printable(profile.text(series.name));
    const std::string_view unit = profile.text(series.unit);
    if (covered == Duration{}) missing.push_back(name);
    if (covered == Duration{}) continue;
    lines.push_back(
        {format_gpu_metric(mean, unit), format_gpu_metric(maximum, unit), name,
         printable(series.source) +
             (series.resolution ? ", every " + format_time(Duration{*series.resolution}) : "")});
  }
  out.line(sformat("\n{}  for GPU {} while in use; metrics that stayed at 0 are hidden",
                   out.styled(Style::strong, "GPU metrics"), first.device.value_or(0)));
  Columns columns;
  for (const auto& line : lines) columns.measure(line);
  columns.align_left(2);
  columns.align_left(3);
  for (const auto& line : lines)
    out.line(&line == lines.data() ? out.styled(Style::faint, columns.format(line))
                                   : columns.format(line));
  if (missing.empty()) return;
  for (const std::string& line : wrap("Missing: " + join(missing, ", "), out.width - 2))
    out.line("  " + out.styled(Style::faint, line));
}

}  // namespace warpmeter::terminal
