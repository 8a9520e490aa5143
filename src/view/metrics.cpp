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

using analysis::Counted;
using analysis::Requests;

constexpr std::size_t summary_lines = 36;
constexpr std::size_t summary_opcodes = 8;

std::string extent_text(Extent extent) {
  if (extent.y == 1 && extent.z == 1) return std::to_string(extent.x);
  if (extent.z == 1) return sformat("({}, {})", extent.x, extent.y);
  return sformat("({}, {}, {})", extent.x, extent.y, extent.z);
}

void write_heading(const Terminal& out, const report::Profile& profile, const Counted& launch,
                   std::size_t number) {
  const std::string shape =
      sformat("<<<{}, {}>>>  launch {}{}", extent_text(launch.kernel.grid),
              extent_text(launch.kernel.block), number, launch.lower_bound ? ", in part" : "");
  const std::size_t room = std::max(out.width, shape.size() + 23) - shape.size() - 3;
  const std::string name = printable(short_name(profile.text(launch.kernel.name), room));
  out.line(sformat("  {} {}", elide(name, room), out.styled(Style::faint, shape)));
}

void write_figures(const Terminal& out, const Counted& launch, const Requests& requests,
                   std::size_t most_parts) {
  if (!launch.problem.empty())
    return out.line("    Not counted: " + printable(launch.problem) + ".");
  std::vector<std::vector<std::string>> lines;
  Columns columns;
  for (const auto& [spelling, metric] : requests) {
    analysis::Figures figures = figures_of(*metric, launch);
    figures.resize(std::min(figures.size(), most_parts));
    for (const auto& [part, value] : figures) {
      const std::string number = group_digits(number_in(value));
      const bool percent = metric->unit == "%" && !number.empty();
      columns.measure(lines.emplace_back(std::vector<std::string>{
          number.empty() ? "-" : number + (percent ? "%" : ""),
          printable(part.empty() ? spelling : sformat("{}[{}]", spelling, part))}));
    }
  }
  if (!lines.empty()) columns.align_left(1);
  for (const auto& line : lines) out.line("  " + columns.set(line));
}

}  // namespace

void write_metrics(const Terminal& out, const report::Profile& profile, const Requests& requests) {
  for (std::size_t number = 0; const Counted& launch : analysis::read_counted(profile)) {
    write_heading(out, profile, launch, number++);
    write_figures(out, launch, requests, launch.opcodes.size());
  }
}

void write_top_metrics(const Terminal& out, const report::Profile& profile) {
  const std::vector<Counted> launches = analysis::read_counted(profile);
  if (launches.empty()) return;
  std::vector<std::pair<std::uint64_t, std::size_t>> by_work;
  for (std::size_t number = 0; number < launches.size(); ++number) {
    if (!launches[number].problem.empty()) continue;
    by_work.emplace_back(launches[number].sum(&OpcodeCount::warps), number);
  }
  std::ranges::stable_sort(by_work, std::greater{}, [](const auto& entry) { return entry.first; });

  const std::size_t missing = launches.size() - by_work.size();
  out.line();
  out.line(sformat("{}  {} counted, and so not timed{}",
                   out.styled(Style::strong, "Kernel metrics"),
                   count_of(by_work.size(), "launch", "launches"),
                   missing > 0 ? sformat("; {} left alone", format_count(missing)) : ""));
  const Requests requests = analysis::requested_metrics(profile);
  const std::size_t shown =
      std::min(by_work.size(), std::max<std::size_t>(summary_lines / (requests.size() + 1), 1));
  for (const auto& [work, number] : std::span(by_work).first(shown)) {
    write_heading(out, profile, launches[number], number);
    write_figures(out, launches[number], requests, summary_opcodes);
  }
  if (shown < by_work.size()) {
    out.line(out.styled(Style::faint, sformat("  and {} more, with fewer instructions",
                                              format_count(by_work.size() - shown))));
  }
}

}  // namespace warpmeter::view
