#include "terminal/gpu_metrics.h"

#include <algorithm>

#include "analysis/timeline/gpu_metrics.h"
#include "base/format.h"
#include "base/text.h"
#include "base/units.h"
#include "terminal/columns.h"

namespace warpmeter::terminal {
namespace {

std::string gauge_text(double value, std::string_view unit) {
  if (unit == "%") return sformat("{:.1f}%", value);
  if (unit == "Hz") return sformat("{:.0f} MHz", value / 1e6);
  if (unit.starts_with('B')) return format_bytes(value) + printable(unit.substr(1));
  return sformat("{:.0f} {}", value, printable(unit));
}

}  // namespace

void write_gpu_metrics(const Terminal& out, const report::Profile& profile) {
  const auto is_ours = [](const Series& series) { return !series.source.empty(); };
  if (std::ranges::none_of(profile.all<Series>(), is_ours)) return;
  const auto summaries = analysis::summarize_gpu_metrics(profile, false);
  // Of a machine's GPUs, the first that the program used stands for all.
  const auto used = std::ranges::find_if(
      summaries, [](const auto& summary) { return static_cast<bool>(summary.series.process); });
  const Series& first = (used != summaries.end() ? *used : summaries.front()).series;
  std::vector<std::vector<std::string>> lines{{"Mean", "Peak", "Metric", "Source"}};
  std::vector<std::string> missing;
  for (const auto& [series, range, covered, mean, least, most] : summaries) {
    if (series.uuid != first.uuid || (covered > Duration{} && most == 0)) continue;
    const std::string name = printable(profile.text(series.name));
    const std::string_view unit = profile.text(series.unit);
    if (covered == Duration{}) missing.push_back(name);
    if (covered == Duration{}) continue;
    lines.push_back(
        {gauge_text(mean, unit), gauge_text(most, unit), name,
         printable(series.source) +
             (series.resolution ? ", every " + format_time(Duration{*series.resolution}) : "")});
  }
  out.line(sformat("\n{}  of GPU {} while it worked, without those that stayed 0",
                   out.styled(Style::strong, "GPU metrics"), first.device.value_or(0)));
  Columns columns;
  for (const auto& line : lines) columns.measure(line);
  columns.align_left(2);
  columns.align_left(3);
  for (const auto& line : lines)
    out.line(&line == lines.data() ? out.styled(Style::faint, columns.set(line))
                                   : columns.set(line));
  if (missing.empty()) return;
  for (const std::string& line : wrap("Missing: " + join(missing, ", "), out.width - 2))
    out.line("  " + out.styled(Style::faint, line));
}

}  // namespace warpmeter::terminal
