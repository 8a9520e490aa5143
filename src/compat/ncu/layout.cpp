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

// Returns the scale that brings `magnitude` under 1,000. Only times, sizes and frequencies scale.
Scale scale_for(const std::string& unit, double magnitude) {
  const std::string base = unit.substr(0, unit.find('/'));
  Scale scale{unit};
  if (unit != "ns" && base != "byte" && base != "hz") return scale;
  for (const std::string_view prefix : split(unit == "ns" ? "us ms s" : "K M G T", ' ')) {
    if (magnitude < 1000 * scale.divisor) break;
    scale = {std::string(prefix) + (unit == "ns" ? "" : unit), 1000 * scale.divisor};
  }
  return scale;
}

// Prints a table with dashed rules. The first `left` columns are left-aligned.
void write_ruled(const Terminal& out, std::string_view indent, const std::vector<Words>& rows,
                 bool framed, std::size_t left = 1) {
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

// One launch, or in a summary all the launches of the same kernel, grid and block on one GPU.
using Group = std::vector<const Result*>;

class Page {
 public:
  Page(const Terminal& out, const report::Profile& profile, const Layout& layout)
      : out_(out), profile_(profile), layout_(layout) {}

  void write_text(const std::vector<Group>& groups) const {
    ProcessId last;
    for (const Group& group : groups) {
      const Result& first = *group.front();
      const Process& process = profile_[first.stream.process];
      if (std::exchange(last, process.id) != process.id)
        out_.line(sformat("[{}] {}@{}", process.pid, printable(process.name), this_host));
      write_title(group);
      for (std::size_t at = 0; at < first.metric_rows.size();) at = write_section(group, at);
      if (layout_.page == "details" && !layout_.summary) write_verdict(first);
    }
  }

  void write_details_csv(const std::vector<Group>& groups) const {
    const bool with_rules = !layout_.summary && std::ranges::any_of(groups, [](const Group& group) {
      return std::ranges::any_of(group.front()->metric_rows, [](const MetricRow& entry) {
        return entry.section != command_line_section;
      });
    });
    const Words rule_columns{"Rule Name", "Rule Type", "Rule Description", "Estimated Speedup Type",
                             "Estimated Speedup"};
    write_fields(launch_columns() + Words{"Section Name", "Metric Name", "Metric Unit"} +
                 value_columns() + (with_rules ? rule_columns : Words{}));
    for (std::size_t id = 0; const Group& group : groups) {
      const Words launch = launch_cells(group, id++);
      for (std::size_t at = 0; const MetricRow& entry : group.front()->metric_rows)
        write_fields(launch + Words{std::string(entry.section)} + cells(group, at++), with_rules);
      if (!with_rules) continue;
      for (const wording::VerdictItem& point : group.front()->verdict) {
        const bool fault = point.saving > 0;
        write_fields(launch + Words{"Verdict", "", "", "", std::string(point.topic),
                                    fault ? "OPT" : "INF", point.text, fault ? "global" : "",
                                    fault ? sformat("{:.2f}", 100 * point.saving) : ""});
      }
    }
  }

  // Each column has one unit, which its largest value determines.
  void write_raw_csv(const std::vector<Group>& groups) const {
    std::map<std::string, std::pair<std::string, double>> largest;
    for (const Group& group : groups) {
      for (const MetricRow& entry : group.front()->metric_rows) {
        auto& [unit, maximum] = largest[entry.metric];
        if (unit.empty()) unit = entry.unit;
        maximum = std::max(maximum, entry.value.value_or(0));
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
    const auto entry = std::ranges::find(result.metric_rows, metric, &MetricRow::metric);
    return entry != result.metric_rows.end() ? entry->value : std::nullopt;
  }

  [[nodiscard]] Scale scale(const std::string& unit, double magnitude) const {
    return scale_for(unit, layout_.scaled ? magnitude : 0);
  }

  [[nodiscard]] std::string number(std::optional<double> value, const Scale& scale) const {
    if (!value) return "n/a";
    const double shown = *value / scale.divisor;
    const bool is_integer = shown == std::trunc(shown) && !layout_.all_decimals && !layout_.summary;
    return sformat("{:.{}f}", shown, is_integer ? 0 : 2);
  }

  // Returns the name, unit and values of the metric row at index `at`.
  [[nodiscard]] Words cells(const Group& group, std::size_t at) const {
    const MetricRow& entry = group.front()->metric_rows[at];
    std::vector<double> values;
    for (const Result* result : group) {
      if (const auto value = value_in(*result, entry.metric)) values.push_back(*value);
    }
    std::array<std::optional<double>, 3> shown;
    if (!values.empty()) {
      shown = {std::ranges::min(values), std::ranges::max(values),
               std::reduce(values.begin(), values.end()) / static_cast<double>(values.size())};
    }
    const Scale row_scale = scale(entry.unit, shown.back().value_or(0));
    Words words{printable(layout_.labels ? entry.label : entry.metric), printable(row_scale.unit)};
    for (const auto& value : std::span(shown).first(layout_.summary ? 3 : 1))
      words.push_back(number(value, row_scale));
    return words;
  }

  [[nodiscard]] Words value_columns() const {
    return layout_.summary ? Words{"Minimum", "Maximum", "Average"} : Words{"Metric Value"};
  }

  [[nodiscard]] std::string name_of(const Shape& kernel) const {
    const StringId name = kernel.*layout_.kernel_name;
    return printable(profile_.text(name ? name : kernel.name));
  }

  [[nodiscard]] std::string capability(const Stream& stream) const {
    const Device device = profile_.device_of(stream);
    return sformat("{}.{}", device.compute_major, device.compute_minor);
  }

  [[nodiscard]] Words launch_columns() const {
    const Words identity{"Process ID", "Process Name", "Host Name", "Kernel Name"};
    const Words configuration{"Block Size", "Grid Size", "Device", "CC"};
    if (layout_.summary) return identity + configuration + Words{"Invocations"};
    return Words{"ID"} + identity + Words{"Context", "Stream"} + configuration;
  }

  [[nodiscard]] Words launch_cells(const Group& group, std::size_t id) const {
    const auto& [kernel, stream, metric_rows, verdict] = *group.front();
    const Process& process = profile_[stream.process];
    const Words identity{std::to_string(process.pid), process.name, std::string(this_host),
                         name_of(kernel)};
    const Words configuration{size_text(kernel.block), size_text(kernel.grid),
                              std::to_string(stream.device), capability(stream)};
    if (layout_.summary) return identity + configuration + Words{std::to_string(group.size())};
    return Words{std::to_string(id)} + identity +
           Words{std::to_string(stream.context), std::to_string(stream.number)} + configuration;
  }

  void write_fields(Words cells, bool trailing_comma = false) const {
    for (std::string& cell : cells) cell = terminal::quoted_field(cell);
    out_.line(join(cells, ",") + (trailing_comma ? "," : ""));
  }

  void write_title(const Group& group) const {
    const auto& [kernel, stream, metric_rows, verdict] = *group.front();
    std::string location = sformat("Device {}, CC {}", stream.device, capability(stream));
    location = layout_.summary
                   ? sformat("{}, Invocations {}", location, group.size())
                   : sformat("Context {}, Stream {}, {}", stream.context, stream.number, location);
    out_.line(sformat("  {} {}x{}, {}", name_of(kernel), size_text(kernel.grid),
                      size_text(kernel.block), location));
  }

  // Prints the section that begins at row `at`, and returns the row at which the next one begins.
  [[nodiscard]] std::size_t write_section(const Group& group, std::size_t at) const {
    const std::vector<MetricRow>& metric_rows = group.front()->metric_rows;
    const std::string_view section = metric_rows[at].section;
    std::vector<Words> rows{Words{"Metric Name", "Metric Unit"} + value_columns()};
    for (; at < metric_rows.size() && metric_rows[at].section == section; ++at)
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

  const Terminal& out_;
  const report::Profile& profile_;
  const Layout& layout_;
};

// The raw page lists each metric once, sorted by name and without sections.
void flatten(std::vector<MetricRow>& metric_rows) {
  std::ranges::stable_sort(metric_rows, {}, &MetricRow::metric);
  metric_rows.erase(std::ranges::unique(metric_rows, {}, &MetricRow::metric).begin(),
                    metric_rows.end());
  for (MetricRow& entry : metric_rows) entry.section = command_line_section;
}

}  // namespace

Layout Layout::of(CommandLine& line) {
  Layout layout{line.choice("--page", "details raw source all session"), line.has("--csv")};
  if (layout.page == "all" || layout.page == "session")
    line.note_unsupported("--page " + std::exchange(layout.page, "details"), "print that");
  layout.scaled = line.choice("--print-units", layout.csv ? "base auto" : "auto base") == "auto";
  layout.all_decimals = line.has("--print-fp");
  layout.labels = line.choice("--print-metric-name", "label name label-name") != "name" &&
                  layout.page == "details";
  const std::string summary = line.choice("--print-summary", "none per-kernel per-gpu per-nvtx");
  if (summary == "per-nvtx") line.note_unsupported("--print-summary per-nvtx", "print that");
  layout.summary = summary != "none";
  const std::string name = line.choice("--print-kernel-base", "demangled function mangled");
  if (name == "function") layout.kernel_name = &Shape::base_name;
  if (name == "mangled") layout.kernel_name = &Shape::mangled_name;
  return layout;
}

void write_results(const Terminal& out, const report::Profile& profile, std::vector<Result> results,
                   const Layout& layout) {
  std::vector<Group> groups;
  std::map<std::tuple<ProcessId, std::uint32_t, StringId, Dim3, Dim3>, std::size_t> group_index;
  for (Result& result : results) {
    if (layout.page == "raw") flatten(result.metric_rows);
    if (!layout.summary) group_index.clear();
    const auto& [kernel, stream, metric_rows, verdict] = result;
    const auto [entry, added] = group_index.try_emplace(
        {stream.process, stream.device, kernel.name, kernel.grid, kernel.block}, groups.size());
    if (added) groups.emplace_back();
    groups[entry->second].push_back(&result);
  }
  const Page page(out, profile, layout);
  if (!layout.csv) return page.write_text(groups);
  if (layout.page == "raw" && !layout.summary) return page.write_raw_csv(groups);
  page.write_details_csv(groups);
}

void write_section_list(const Terminal& out) {
  std::vector<Words> rows{{"Identifier", "Display Name", "Sets"}};
  for (const auto& [id, title, sets, entries] : all_sections())
    rows.push_back({std::string(id), std::string(title), std::string(sets)});
  write_ruled(out, "", rows, true, 3);
}

void write_metric_list(const Terminal& out) {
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
