#include "analysis/metrics/kernel_metrics.h"

#include <algorithm>
#include <map>

#include "base/format.h"

namespace warpmeter::analysis {
namespace {

bool can_compute(const Metric& metric, const KernelAnalysis& launch) {
  if (metric.basis == Basis::instructions || metric.basis == Basis::model)
    return launch.problem.empty();
  return metric.basis == Basis::accesses ? launch.has_accesses() : metric.basis != Basis::hardware;
}

ValueSource source_of(const Metric& metric, const KernelAnalysis& launch, bool is_timed) {
  if (metric.basis == Basis::model) return is_timed ? ValueSource::timed : ValueSource::modelled;
  if (launch.regrouped && !launch.lower_bound && metric.is_counted() && !metric.is_per_thread())
    return ValueSource::counted_regrouped;
  if (!launch.lower_bound || metric.basis == Basis::shape || metric.name == duration_metric)
    return metric.source();
  return metric.is_counted() ? ValueSource::counted_in_part : ValueSource::derived_in_part;
}

void add_computed(std::vector<MetricValue>& values, const KernelAnalysis& launch,
                  const MetricRequest& request, std::size_t max_parts) {
  const Metric& metric = *request.metric;
  ComputedValues computed = metric.formula(launch);
  computed.resize(std::min(computed.size(), max_parts));
  for (auto& [part, value, unit, is_timed] : computed) {
    const ValueSource source =
        numeric_value(value) ? source_of(metric, launch, is_timed) : ValueSource::missing;
    values.push_back({part.empty() ? request.spelling : sformat("{}[{}]", request.spelling, part),
                      unit.empty() ? metric.unit : unit, std::move(value), source});
  }
}

// CUPTI gives rates with more digits than are significant.
Cell measured_cell(double value) {
  if (std::abs(value) >= 1e4 || value == std::trunc(value)) return exact_cell(std::round(value));
  return Decimal{value, std::abs(value) < 1 ? 4 : 2};
}

// Adds the launches that ncu or nvprof measured. Their values satisfy a request under either tool's
// name for the metric.
void add_imported_launches(std::vector<LaunchMetrics>& launches, const report::Profile& profile,
                           const MetricRequests& requests) {
  std::map<std::string_view, std::string_view> by_name;
  std::map<const Metric*, std::string_view> by_metric;
  for (const MetricRequest& request : requests) {
    by_name[request.spelling] = request.spelling;
    if (request.metric != nullptr) by_metric[request.metric] = request.spelling;
  }
  std::unordered_map<Id<MeasuredLaunch>, std::size_t> index_of;
  std::map<std::pair<ProcessId, ShapeId>, Stream> streams;
  profile.each<MeasuredLaunch>([&](const MeasuredLaunch& launch) {
    if (launch.time) return;
    if (index_of.empty()) {
      profile.each<Kernel>([&](const Kernel& kernel) {
        const Stream& stream = profile[kernel.stream];
        streams.try_emplace({stream.process, kernel.shape}, stream);
      });
    }
    index_of[launch.id] = launches.size();
    launches.push_back({.kernel = profile[launch.shape],
                        .stream = streams[{launch.process, launch.shape}],
                        .times = launch.launches});
    launches.back().stream.process = launch.process;
  });
  profile.each<Measurement>([&](const Measurement& measured) {
    const std::string_view full_name = profile.text(measured.metric);
    const std::string_view name = without_min_max_suffix(full_name);
    const auto [entry, added] = by_name.try_emplace(name);
    if (added) entry->second = by_metric[find_metric(name)];
    const auto index = index_of.find(measured.launch);
    if (entry->second.empty() || index == index_of.end()) return;
    launches[index->second].values.push_back(
        {sformat("{}{}", entry->second, full_name.substr(name.size())), profile.text(measured.unit),
         measured.value ? exact_cell(*measured.value) : Cell{},
         measured.value ? ValueSource::hardware : ValueSource::missing});
  });
  for (const auto& [id, index] : index_of) {
    LaunchMetrics& launch = launches[index];
    if (!launch.values.empty()) continue;
    launch.problem = "the tool did not measure these metrics";
    for (const MetricRequest& request : requests) launch.values.push_back({request.spelling});
  }
}

}  // namespace

std::vector<MetricValue> metric_values_of(const KernelAnalysis& launch,
                                          const MetricRequests& requests, std::size_t max_parts) {
  std::vector<MetricValue> values;
  for (const MetricRequest& request : requests) {
    const Metric* metric = request.metric;
    const std::string_view unit = metric != nullptr ? metric->unit : "";
    const KernelAnalysis::Value* measured =
        metric != nullptr ? measured_value(launch, *metric) : launch.measured(request.spelling);
    if (measured != nullptr) {
      values.push_back(
          {request.spelling, metric != nullptr ? unit : measured->unit,
           measured_cell(measured->value.value_or(0)),
           launch.mixes_launches ? ValueSource::hardware_mixed : ValueSource::hardware});
    } else if (metric == nullptr || !can_compute(*metric, launch)) {
      values.push_back({request.spelling, unit});
    } else {
      add_computed(values, launch, request, max_parts);
    }
  }
  return values;
}

bool has_kernel_metrics(const report::Profile& profile) {
  return !profile.all<CountedLaunch>().empty() || !profile.all<MeasuredLaunch>().empty();
}

std::vector<LaunchMetrics> launch_metrics(const report::Profile& profile,
                                          const std::vector<KernelAnalysis>& analyses,
                                          const MetricRequests& requests, std::size_t max_parts) {
  std::vector<LaunchMetrics> launches;
  for (const KernelAnalysis& analysis : analyses) {
    LaunchMetrics& launch =
        launches.emplace_back(LaunchMetrics{analysis.kernel,
                                            &analysis,
                                            {},
                                            metric_values_of(analysis, requests, max_parts),
                                            profile[analysis.stream]});
    launch.stream.process = analysis.process;
    if (std::ranges::none_of(launch.values, [](const MetricValue& value) {
          return value.source != ValueSource::missing;
        })) {
      launch.problem = analysis.tried_counting ? analysis.problem : analysis.hardware_problem;
    }
  }
  add_imported_launches(launches, profile, requests);
  return launches;
}

Table kernel_metrics(const report::Profile& profile, const MetricRequests& requests) {
  std::vector<LaunchMetrics> launches =
      launch_metrics(profile, read_kernel_analyses(profile), requests);
  // The analyses were temporaries, and the rows do not need them.
  for (LaunchMetrics& launch : launches) launch.analysis = nullptr;
  std::vector<std::size_t> first_rows{0};
  for (const auto& launch : launches)
    first_rows.push_back(first_rows.back() + launch.values.size());
  const auto row = [&profile, first_rows, all = std::move(launches)](std::size_t index) -> Row {
    const std::int64_t number =
        std::ranges::upper_bound(first_rows, index) - first_rows.begin() - 1;
    const LaunchMetrics& launch = all[number];
    const auto& [metric, unit, value, source] = launch.values[index - first_rows[number]];
    return {number,
            std::string(profile.text(launch.kernel.name)),
            std::string(profile.text(launch.kernel.mangled_name)),
            metric,
            std::string(unit),
            value,
            std::string(label(source))};
  };
  return {{"Launch", "Kernel", "Mangled Name", "Metric", "Unit", "Value", "Source"},
          first_rows.back(),
          row};
}

}  // namespace warpmeter::analysis
