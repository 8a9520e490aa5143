#include "compat/ncu/layout.h"

#include <array>
#include <numeric>

#include "analysis/metrics/metrics.h"
#include "base/format.h"
#include "base/text.h"
#include "terminal/tables.h"

namespace warpmeter::compat::ncu {
namespace {

// ncu's name for the machine that it runs on.
constexpr std::string_view this_host = "127.0.0.1";

struct Scale {
  std::string unit;
  double divisor = 1;
};

// The one that leaves this magnitude under 1,000, for times, sizes and frequencies.
Scale scale_for(const std::string& unit, double magnitude) {
  const std::string base = unit.substr(0, unit.find('/'));
  Scale scale{unit};
  if (unit != "ns" && base != "byte" && base != "hz") return scale;
  for (const std::string_view step : split(unit == "ns" ? "us ms s" : "K M G T", ' ')) {
    if (magnitude < 1000 * scale.divisor) break;
    scale = {std::string(step) + (unit == "ns" ? "" : unit), 1000 * scale.divisor};
  }
  return scale;
}

// The first `left` columns are flush left.
void write_ruled(const terminal::Terminal& out, std::string_view indent,
                 const std::vector<Words>& rows, bool framed, std::size_t left = 1) {
  Words rule(rows.front().size());
  for (const Words& row : rows) {
    for (std::size_t at = 0; at < row.size(); ++at)
      rule[at].resize(std::max(rule[at].size(), display_width(row[at])), '-');
  }
  const auto write = [&](Words cells) {
    for (std::size_t at = 0; at < cells.size(); ++at)
      cells[at].insert(at < left ? cells[at].size() : 0, rule[at].size() - display_width(cells[at]),
                       ' ');
    out.line(sformat("{}{}", indent, join(cells, " ")));
  };
  if (framed) write(rule);
  write(rows.front());
  write(rule);
  std::ranges::for_each(std::span(rows).subspan(1), write);
  if (framed) write(rule);
}

Words operator+(Words first, const Words& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

std::string size_text(Dim3 size) { return sformat("({}, {}, {})", size.x, size.y, size.z); }

// One launch, or in a summary all those of a kernel and shape.
using Group = std::vector<const Result*>;

class Page {
 public:
  Page(const terminal::Terminal& out, const report::Profile& profile, const Layout& layout)
      : out_(out), profile_(profile), layout_(layout) {}

  void write_text(const std::vector<Group>& groups) const {
    ProcessId last;
    for (const Group& group : groups) {
      const Result& first = *group.front();
      const Process& process = profile_[first.stream.process];
      if (std::exchange(last, process.id) != process.id)
        out_.line(sformat("[{}] {}@{}", process.pid, printable(process.name), this_host));
      write_title(group);
      for (std::size_t at = 0; at < first.figures.size();) at = write_section(group, at);
      if (layout_.page == "details" && !layout_.summary) write_verdict(first);
    }
  }

  void write_details_csv(const std::vector<Group>& groups) const {
    const bool with_rules = !layout_.summary && std::ranges::any_of(groups, [](const Group& group) {
      return std::ranges::any_of(group.front()->figures, [](const Figure& figure) {
        return figure.section != named_section;
      });
    });
    const Words rule_columns{"Rule Name", "Rule Type", "Rule Description", "Estimated Speedup Type",
                             "Estimated Speedup"};
    write_fields(launch_columns() + Words{"Section Name", "Metric Name", "Metric Unit"} +
                 value_columns() + (with_rules ? rule_columns : Words{}));
    for (std::size_t id = 0; const Group& group : groups) {
      const Words launch = launch_cells(group, id++);
      for (std::size_t at = 0; const Figure& figure : group.front()->figures)
        write_fields(launch + Words{std::string(figure.section)} + cells(group, at++), with_rules);
      if (!with_rules) continue;
      for (const wording::VerdictItem& point : group.front()->verdict) {
        const bool fault = point.saving > 0;
        write_fields(launch + Words{"Verdict", "", "", "", std::string(point.topic),
                                    fault ? "OPT" : "INF", point.text, fault ? "global" : "",
                                    fault ? sformat("{:.2f}", 100 * point.saving) : ""});
      }
    }
  }

  // A column has one unit, so its largest figure chooses that.
  void write_raw_csv(const std::vector<Group>& groups) const {
    std::map<std::string, std::pair<std::string, double>> largest;
    for (const Group& group : groups) {
      for (const Figure& figure : group.front()->figures) {
        auto& [unit, most] = largest[figure.metric];
        if (unit.empty()) unit = figure.unit;
        most = std::max(most, figure.value.value_or(0));
      }
    }
    Words heading = launch_columns();
    Words units(heading.size());
    for (const auto& [metric, column] : largest) {
      heading.push_back(metric);
      units.push_back(scale(column.first, column.second).unit);
    }
    write_fields(heading);
    write_fields(units);
    for (std::size_t id = 0; const Group& group : groups) {
      Words row = launch_cells(group, id++);
      for (const auto& [metric, column] : largest)
        row.push_back(number(value_in(*group.front(), metric), scale(column.first, column.second)));
      write_fields(row);
    }
  }

 private:
  static std::optional<double> value_in(const Result& result, const std::string& metric) {
    const auto figure = std::ranges::find(result.figures, metric, &Figure::metric);
    return figure != result.figures.end() ? figure->value : std::nullopt;
  }

  [[nodiscard]] Scale scale(const std::string& unit, double magnitude) const {
    return scale_for(unit, layout_.scaled ? magnitude : 0);
  }

  [[nodiscard]] std::string number(std::optional<double> value, const Scale& scale) const {
    if (!value) return "n/a";
    const double shown = *value / scale.divisor;
    const bool whole = shown == std::trunc(shown) && !layout_.all_decimals && !layout_.summary;
    return sformat("{:.{}f}", shown, whole ? 0 : 2);
  }

  // A figure's name, unit and values.
  [[nodiscard]] Words cells(const Group& group, std::size_t at) const {
    const Figure& figure = group.front()->figures[at];
    std::vector<double> values;
    for (const Result* result : group) {
      if (const auto value = value_in(*result, figure.metric)) values.push_back(*value);
    }
    std::array<std::optional<double>, 3> shown;
    if (!values.empty()) {
      shown = {std::ranges::min(values), std::ranges::max(values),
               std::reduce(values.begin(), values.end()) / static_cast<double>(values.size())};
    }
    const Scale chosen = scale(figure.unit, shown.back().value_or(0));
    Words words{printable(layout_.labels ? figure.label : figure.metric), printable(chosen.unit)};
    for (const auto& value : std::span(shown).first(layout_.summary ? 3 : 1))
      words.push_back(number(value, chosen));
    return words;
  }

  [[nodiscard]] Words value_columns() const {
    return layout_.summary ? Words{"Minimum", "Maximum", "Average"} : Words{"Metric Value"};
  }

  [[nodiscard]] std::string name_of(const Shape& kernel) const {
    const StringId chosen = kernel.*layout_.kernel_name;
    return printable(profile_.text(chosen ? chosen : kernel.name));
  }

  [[nodiscard]] std::string capability(const Stream& stream) const {
    const Device device = profile_.device_of(stream);
    return sformat("{}.{}", device.compute_major, device.compute_minor);
  }

  [[nodiscard]] Words launch_columns() const {
    const Words who{"Process ID", "Process Name", "Host Name", "Kernel Name"};
    const Words what{"Block Size", "Grid Size", "Device", "CC"};
    if (layout_.summary) return who + what + Words{"Invocations"};
    return Words{"ID"} + who + Words{"Context", "Stream"} + what;
  }

  [[nodiscard]] Words launch_cells(const Group& group, std::size_t id) const {
    const auto& [kernel, stream, figures, verdict] = *group.front();
    const Process& process = profile_[stream.process];
    const Words who{std::to_string(process.pid), process.name, std::string(this_host),
                    name_of(kernel)};
    const Words what{size_text(kernel.block), size_text(kernel.grid), std::to_string(stream.device),
                     capability(stream)};
    if (layout_.summary) return who + what + Words{std::to_string(group.size())};
    return Words{std::to_string(id)} + who +
           Words{std::to_string(stream.context), std::to_string(stream.number)} + what;
  }

  void write_fields(Words cells, bool last_comma = false) const {
    for (std::string& cell : cells) cell = terminal::quoted_field(cell);
    out_.line(join(cells, ",") + (last_comma ? "," : ""));
  }

  void write_title(const Group& group) const {
    const auto& [kernel, stream, figures, verdict] = *group.front();
    std::string place = sformat("Device {}, CC {}", stream.device, capability(stream));
    place = layout_.summary
                ? sformat("{}, Invocations {}", place, group.size())
                : sformat("Context {}, Stream {}, {}", stream.context, stream.number, place);
    out_.line(sformat("  {} {}x{}, {}", name_of(kernel), size_text(kernel.grid),
                      size_text(kernel.block), place));
  }

  // Gives where the next begins.
  [[nodiscard]] std::size_t write_section(const Group& group, std::size_t at) const {
    const std::vector<Figure>& figures = group.front()->figures;
    const std::string_view section = figures[at].section;
    std::vector<Words> rows{Words{"Metric Name", "Metric Unit"} + value_columns()};
    for (; at < figures.size() && figures[at].section == section; ++at)
      rows.push_back(cells(group, at));
    const bool details = layout_.page == "details";
    if (details) out_.line(sformat("    Section: {}", section));
    write_ruled(out_, details ? "    " : "  ", rows, details);
    out_.line();
    return at;
  }

  void write_verdict(const Result& result) const {
    constexpr std::size_t width = 110;
    for (const wording::VerdictItem& point : result.verdict) {
      Words lines = wrap(point.text, width);
      if (point.saving > 0)
        lines.insert(lines.begin(), sformat("Est. Speedup: {:.2f}%", 100 * point.saving));
      for (std::string_view type = point.saving > 0 ? "OPT" : "INF";
           const std::string& line : lines)
        out_.line(sformat("    {:6}{}", std::exchange(type, ""), line));
      out_.line();
    }
  }

  const terminal::Terminal& out_;
  const report::Profile& profile_;
  const Layout& layout_;
};

// The raw page has each metric once, by name.
void flatten(std::vector<Figure>& figures) {
  std::ranges::stable_sort(figures, {}, &Figure::metric);
  figures.erase(std::ranges::unique(figures, {}, &Figure::metric).begin(), figures.end());
  for (Figure& figure : figures) figure.section = named_section;
}

}  // namespace

Layout Layout::of(CommandLine& line) {
  Layout layout{line.choice("--page", "details raw source all session"), line.has("--csv")};
  if (layout.page == "all" || layout.page == "session")
    line.lack("--page " + std::exchange(layout.page, "details"), "print that");
  layout.scaled = line.choice("--print-units", layout.csv ? "base auto" : "auto base") == "auto";
  layout.all_decimals = line.has("--print-fp");
  layout.labels = line.choice("--print-metric-name", "label name label-name") != "name" &&
                  layout.page == "details";
  const std::string summary = line.choice("--print-summary", "none per-kernel per-gpu per-nvtx");
  if (summary == "per-nvtx") line.lack("--print-summary per-nvtx", "print that");
  layout.summary = summary != "none";
  const std::string name = line.choice("--print-kernel-base", "demangled function mangled");
  if (name == "function") layout.kernel_name = &Shape::base_name;
  if (name == "mangled") layout.kernel_name = &Shape::mangled_name;
  return layout;
}

void write_results(const terminal::Terminal& out, const report::Profile& profile,
                   std::vector<Result> results, const Layout& layout) {
  std::vector<Group> groups;
  std::map<std::tuple<ProcessId, std::uint32_t, StringId, Dim3, Dim3>, std::size_t> places;
  for (Result& result : results) {
    if (layout.page == "raw") flatten(result.figures);
    if (!layout.summary) places.clear();
    const auto& [kernel, stream, figures, verdict] = result;
    const auto [place, added] = places.try_emplace(
        {stream.process, stream.device, kernel.name, kernel.grid, kernel.block}, groups.size());
    if (added) groups.emplace_back();
    groups[place->second].push_back(&result);
  }
  const Page page(out, profile, layout);
  if (!layout.csv) return page.write_text(groups);
  if (layout.page == "raw" && !layout.summary) return page.write_raw_csv(groups);
  page.write_details_csv(groups);
}

void write_section_list(const terminal::Terminal& out) {
  std::vector<Words> rows{{"Identifier", "Display Name", "Sets"}};
  for (const auto& [id, title, sets, entries] : all_sections())
    rows.push_back({std::string(id), std::string(title), std::string(sets)});
  write_ruled(out, "", rows, true, 3);
}

void write_metric_list(const terminal::Terminal& out) {
  std::vector<Words> rows{{"Metric Name", "Metric Type", "Metric Unit", "Metric Description"}};
  for (const analysis::Metric& metric : analysis::all_metrics()) {
    if (metric.ncu_name.empty()) continue;
    rows.push_back({std::string(metric.ncu_name), std::string(label(metric.source())),
                    std::string(metric.unit), std::string(metric.meaning)});
  }
  std::ranges::sort(std::span(rows).subspan(1));
  write_ruled(out, "", rows, true, 4);
}

}  // namespace warpmeter::compat::ncu
