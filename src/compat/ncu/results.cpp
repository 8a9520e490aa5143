#include "compat/ncu/results.h"

#include <set>

#include "analysis/metrics/kernel_metrics.h"
#include "base/text.h"

namespace warpmeter::compat::ncu {
namespace {

// A section counts as recorded if the run requested all of its metrics. For a file from another
// tool, such as ncu's CSV, half of them are enough.
Contents recorded_contents(const report::Profile& profile) {
  const bool from_other_tool =
      std::ranges::none_of(profile.all<Run>(), &std::string::empty, &Run::tool);
  Words requested;
  profile.each<Run>([&](const Run& run) {
    for (const std::string_view name : split(run.metrics, ',')) requested.emplace_back(name);
  });
  if (requested.empty()) requested = analysis::measured_names(profile);
  Contents contents;
  std::set<std::string_view> shown;
  for (const Section& section : all_sections()) {
    const auto missing = std::ranges::count_if(section.entries, [&](const Entry& entry) {
      return std::ranges::count(requested, entry.metric) == 0;
    });
    if (missing > (from_other_tool ? std::ssize(section.entries) / 2 : 0)) continue;
    contents.sections.push_back(&section);
    for (const Entry& entry : section.entries) shown.insert(entry.metric);
  }
  std::ranges::copy_if(requested, std::back_inserter(contents.metrics),
                       [&](const std::string& name) { return !shown.contains(name); });
  return contents;
}

void add_section(Result& result, const Section& section,
                 const std::vector<analysis::MetricValue>& values) {
  for (const Entry& entry : section.entries) {
    const auto found = std::ranges::find(values, entry.metric, &analysis::MetricValue::metric);
    if (found == values.end()) continue;
    const std::string_view unit = entry.unit.empty() ? found->unit : entry.unit;
    result.metric_rows.push_back({section.title, std::string(entry.label), found->metric,
                                  std::string(unit == unitless ? "" : unit),
                                  analysis::numeric_value(found->value)});
  }
}

void add_command_line_metrics(Result& result, const Words& metrics,
                              std::vector<analysis::MetricValue> values) {
  std::ranges::stable_sort(values, {}, &analysis::MetricValue::metric);
  for (const auto& [metric, unit, value, source] : values) {
    if (!std::ranges::binary_search(metrics, metric.substr(0, metric.find('[')))) continue;
    result.metric_rows.push_back(
        {command_line_section, metric, metric, std::string(unit), analysis::numeric_value(value)});
  }
}

}  // namespace

std::vector<Result> results_of(const report::Profile& profile, Contents contents) {
  if (contents.empty()) {
    contents = recorded_contents(profile);
  } else if (!contents.metrics.empty()) {  // expand the names of sets
    const auto requests = analysis::parse_metrics(join(std::exchange(contents.metrics, {}), ","));
    for (const analysis::MetricRequest& request : requests)
      contents.metrics.push_back(request.spelling);
  }
  std::ranges::sort(contents.metrics);
  Contents all = contents;
  all.sections.push_back(&counted_section());
  analysis::MetricRequests requests;
  const std::string list = all.metric_list();
  for (const std::string_view name : split(list, ',')) {
    if (std::ranges::count(requests, name, &analysis::MetricRequest::spelling) == 0)
      requests.push_back({std::string(name), analysis::find_metric(name)});
  }

  std::vector<Result> results;
  const auto analyses = analysis::read_kernel_analyses(profile);
  for (const auto& launch : analysis::launch_metrics(profile, analyses, requests)) {
    Result& result = results.emplace_back(Result{launch.kernel, launch.stream});
    add_command_line_metrics(result, contents.metrics, launch.values);
    for (const Section* section : contents.sections) add_section(result, *section, launch.values);
    if (launch.analysis == nullptr || contents.sections.empty()) continue;
    if (!launch.analysis->hardware_problem.empty() && launch.analysis->has_accesses())
      add_section(result, counted_section(), launch.values);
    result.verdict =
        wording::describe_verdict(profile, analysis::verdict_on(profile, *launch.analysis));
  }
  return results;
}

}  // namespace warpmeter::compat::ncu
