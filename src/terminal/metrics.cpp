#include "terminal/metrics.h"

#include <algorithm>
#include <utility>

#include "analysis/metrics/verdict.h"
#include "base/format.h"
#include "base/text.h"
#include "base/units.h"
#include "model/names.h"
#include "terminal/columns.h"
#include "terminal/tables.h"

namespace warpmeter::terminal {
namespace {

using analysis::LaunchMetrics;
using analysis::MetricRequests;

constexpr std::size_t summary_lines = 36;
constexpr std::size_t summary_opcodes = 8;

std::string extent_text(Dim3 extent) {
  if (extent.y == 1 && extent.z == 1) return std::to_string(extent.x);
  if (extent.z == 1) return sformat("({}, {})", extent.x, extent.y);
  return sformat("({}, {}, {})", extent.x, extent.y, extent.z);
}

void write_readings(const Terminal& out, std::span<const analysis::MetricValue> readings,
                    bool zeros) {
  std::vector<std::vector<std::string>> lines;
  Columns columns;
  for (const analysis::MetricValue& reading : readings) {
    if (!zeros && analysis::numeric_value(reading.value).value_or(0) == 0) continue;
    const auto& [metric, unit, value, source] = reading;
    const std::string figure = group_digits(format_number(value));
    std::vector<std::string> notes;
    if (!figure.empty() && !source.starts_with("counted")) {
      if (!unit.empty() && unit != "%") notes.emplace_back(printable(unit));
      notes.emplace_back(source);
    }
    columns.measure(lines.emplace_back(std::vector<std::string>{
        figure.empty() ? "-" : figure + (unit == "%" ? "%" : ""),
        printable(metric) +
            (notes.empty() ? "" : out.styled(Style::faint, sformat(" ({})", join(notes, ", "))))}));
  }
  if (!lines.empty()) columns.align_left(1);
  for (const auto& line : lines) out.line("  " + columns.set(line));
}

void write_launch(const Terminal& out, const report::Profile& profile, const LaunchMetrics& launch,
                  std::size_t number, bool zeros) {
  write_launch_title(out, profile, launch.kernel, number,
                     launch.study != nullptr && launch.study->lower_bound);
  if (!launch.problem.empty()) return out.line("    Missing: " + printable(launch.problem) + ".");
  write_readings(out, launch.readings, zeros);
  if (launch.study == nullptr) return;
  for (const analysis::Point& point : analysis::verdict_on(profile, *launch.study)) {
    const Style style = point.saving > 0 ? Style::warning : Style::plain;
    for (std::string_view mark = "- "; const std::string& line : wrap(point.text, out.width - 6)) {
      out.line(sformat("    {}{}", std::exchange(mark, "  "), out.styled(style, line)));
    }
  }
}

// The launches with the most time come first, or with the most instructions if none was timed.
std::pair<double, std::uint64_t> weight_of(const analysis::KernelAnalysis& launch) {
  return {launch.access_rows || !launch.hardware.empty()
              ? std::max(launch.same_shape_time, launch.duration.value_or(0))
              : 0,
          launch.sum(&OpcodeCount::warps)};
}

std::string headline(const std::vector<analysis::KernelAnalysis>& studies) {
  std::size_t counted = 0;
  std::size_t measured = 0;
  std::size_t neither = 0;
  for (const analysis::KernelAnalysis& study : studies) {
    counted += study.problem.empty() ? 1 : 0;
    measured += study.hardware.empty() ? 0 : 1;
    neither += !study.problem.empty() && study.hardware.empty() ? 1 : 0;
  }
  std::vector<std::string> parts;
  if (counted > 0 || measured == 0)
    parts.push_back(pluralize(counted, "launch", "launches") + " counted, and so not timed above");
  if (measured > 0)
    parts.push_back(pluralize(measured, "launch", "launches") + " measured with hardware counters");
  if (neither > 0) parts.push_back(format_count(neither) + " left alone");
  return join(parts, "; ");
}

}  // namespace

void write_launch_title(const Terminal& out, const report::Profile& profile, const Shape& kernel,
                        std::size_t number, bool in_part) {
  std::string shape = sformat("launch {}{}", number, in_part ? ", in part" : "");
  if (kernel.grid.x > 0) {
    shape.insert(0, sformat("<<<{}, {}>>>  ", extent_text(kernel.grid), extent_text(kernel.block)));
  }
  const std::size_t room = std::max(out.width, shape.size() + 23) - shape.size() - 3;
  const std::string name = printable(short_name(profile.text(kernel.name), room));
  out.line(sformat("  {} {}", elide(name, room), out.styled(Style::faint, shape)));
}

void write_metrics(const Terminal& out, const report::Profile& profile,
                   const MetricRequests& requests) {
  const auto studies = analysis::read_kernel_analyses(profile);
  for (std::size_t number = 0;
       const auto& launch : analysis::launch_metrics(profile, studies, requests)) {
    write_launch(out, profile, launch, number++, true);
  }
}

void write_top_metrics(const Terminal& out, const report::Profile& profile) {
  const MetricRequests asked = analysis::requested_metrics(profile);
  const MetricRequests requests = analysis::key_metrics_of(asked, summary_lines / 2);
  const auto studies = analysis::read_kernel_analyses(profile);
  const auto launches = analysis::launch_metrics(profile, studies, requests, summary_opcodes);
  const std::string title = out.styled(Style::strong, "Kernel metrics");
  if (launches.size() > studies.size()) {
    out.line(sformat("\n{}  {} with hardware counters; `warpmeter stats` prints them", title,
                     pluralize(launches.size() - studies.size(), "launch", "launches")));
  }
  if (studies.empty()) return;
  out.line(sformat("\n{}  {}", title, headline(studies)));

  std::vector<std::size_t> known;
  for (std::size_t number = 0; number < studies.size(); ++number) {
    if (launches[number].problem.empty()) known.push_back(number);
  }
  std::ranges::stable_sort(known, std::greater{}, [&](auto at) { return weight_of(studies[at]); });
  const std::size_t shown =
      std::min(known.size(), std::max<std::size_t>(summary_lines / (requests.size() + 1), 2));
  for (const std::size_t number : std::span(known).first(shown))
    write_launch(out, profile, launches[number], number, requests.size() == asked.size());
  std::vector<std::string> rest;
  if (shown < known.size())
    rest.push_back(pluralize(known.size() - shown, "smaller launch", "smaller launches"));
  if (requests.size() < asked.size())
    rest.push_back(pluralize(asked.size() - requests.size(), "more metric"));
  if (!rest.empty())
    out.line(
        out.styled(Style::faint, sformat("  `warpmeter stats` also has {}", join(rest, " and "))));
}

}  // namespace warpmeter::terminal
