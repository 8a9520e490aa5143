#include "view/metrics.h"

#include <algorithm>

#include "base/format.h"
#include "base/text.h"
#include "base/units.h"
#include "model/names.h"
#include "view/columns.h"
#include "view/tables.h"

namespace warpmeter::view {
namespace {

using analysis::LaunchMetrics;
using analysis::Requests;

constexpr std::size_t summary_lines = 36;
constexpr std::size_t summary_opcodes = 8;

std::string extent_text(Extent extent) {
  if (extent.y == 1 && extent.z == 1) return std::to_string(extent.x);
  if (extent.z == 1) return sformat("({}, {})", extent.x, extent.y);
  return sformat("({}, {}, {})", extent.x, extent.y, extent.z);
}

void write_launch(const Terminal& out, const report::Profile& profile, const LaunchMetrics& launch,
                  std::size_t number) {
  const Shape& kernel = launch.kernel;
  std::string shape =
      sformat("launch {}{}", number, launch.source.ends_with("part") ? ", in part" : "");
  if (kernel.grid.x > 0) {
    shape.insert(0, sformat("<<<{}, {}>>>  ", extent_text(kernel.grid), extent_text(kernel.block)));
  }
  const std::size_t room = std::max(out.width, shape.size() + 23) - shape.size() - 3;
  const std::string name = printable(short_name(profile.text(kernel.name), room));
  out.line(sformat("  {} {}", elide(name, room), out.styled(Style::faint, shape)));
  if (!launch.problem.empty())
    return out.line("    Not counted: " + printable(launch.problem) + ".");

  std::vector<std::vector<std::string>> lines;
  Columns columns;
  for (const auto& [metric, unit, value] : launch.readings) {
    const std::string figure = group_digits(number_in(value));
    const bool names_unit =
        launch.source == analysis::from_hardware && !unit.empty() && unit != "%";
    columns.measure(lines.emplace_back(std::vector<std::string>{
        figure.empty() ? "-" : figure + (unit == "%" ? "%" : ""),
        printable(names_unit ? sformat("{} ({})", metric, unit) : metric)}));
  }
  if (!lines.empty()) columns.align_left(1);
  for (const auto& line : lines) out.line("  " + columns.set(line));
}

}  // namespace

void write_metrics(const Terminal& out, const report::Profile& profile, const Requests& requests) {
  for (std::size_t number = 0; const auto& launch : analysis::launch_metrics(profile, requests)) {
    write_launch(out, profile, launch, number++);
  }
}

void write_top_metrics(const Terminal& out, const report::Profile& profile) {
  const Requests requests = analysis::requested_metrics(profile);
  const auto launches = analysis::launch_metrics(profile, requests, summary_opcodes);
  std::vector<std::size_t> counted;
  std::size_t measured = 0;
  for (std::size_t number = 0; number < launches.size(); ++number) {
    if (launches[number].source == analysis::from_hardware) {
      ++measured;
    } else if (launches[number].problem.empty()) {
      counted.push_back(number);
    }
  }
  const std::string title = out.styled(Style::strong, "Kernel metrics");
  if (measured > 0) {
    out.line(sformat("\n{}  {} with hardware counters; `warpmeter stats` prints them", title,
                     count_of(measured, "launch", "launches")));
  }
  if (measured == launches.size()) return;
  std::ranges::stable_sort(counted, std::greater{}, [&](auto at) { return launches[at].work; });

  const std::size_t missing = launches.size() - measured - counted.size();
  out.line(sformat("\n{}  {} counted, and so not timed{}", title,
                   count_of(counted.size(), "launch", "launches"),
                   missing > 0 ? sformat("; {} left alone", format_count(missing)) : ""));
  const std::size_t shown =
      std::min(counted.size(), std::max<std::size_t>(summary_lines / (requests.size() + 1), 1));
  for (const std::size_t number : std::span(counted).first(shown)) {
    write_launch(out, profile, launches[number], number);
  }
  if (shown < counted.size()) {
    out.line(out.styled(Style::faint, sformat("  and {} more, with fewer instructions",
                                              format_count(counted.size() - shown))));
  }
}

}  // namespace warpmeter::view
