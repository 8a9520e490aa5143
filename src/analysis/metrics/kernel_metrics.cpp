#include "analysis/metrics/kernel_metrics.h"

#include <algorithm>
#include <map>

#include "base/format.h"

namespace warpmeter::analysis {
namespace {

bool can_compute(const Metric& metric, const KernelAnalysis& launch) {
  if (metric.basis == Basis::instructions) return launch.problem.empty();
  return metric.basis == Basis::accesses ? launch.has_accesses() : metric.compute != nullptr;
}

std::string_view source_of(const Metric& metric, const KernelAnalysis& launch) {
  if (!launch.lower_bound || metric.basis == Basis::shape || metric.name == "duration")
    return metric.source();
  return metric.is_counted() ? "counted-in-part" : "derived-in-part";
}

// Hardware gives rates with more digits than it has measured.
Cell measured_cell(double value) {
  if (std::abs(value) >= 1e4 || value == std::trunc(value)) return exact_cell(std::round(value));
  return Decimal{value, std::abs(value) < 1 ? 4 : 2};
}

// A tool's figure answers a request under its own name, or under the other tool's.
void add_foreign(std::vector<LaunchMetrics>& launches, const report::Profile& profile,
                 const MetricRequests& requests) {
  std::map<std::string_view, std::string_view> by_name;
  std::map<const Metric*, std::string_view> by_metric;
  for (const auto& [spelling, metric, from_set] : requests) {
    by_name[spelling] = spelling;
    if (metric != nullptr) by_metric[metric] = spelling;
  }
  std::unordered_map<Id<MeasuredLaunch>, std::size_t> places;
  std::map<std::pair<ProcessId, ShapeId>, Stream> streams;
  profile.each<MeasuredLaunch>([&](const MeasuredLaunch& launch) {
    if (launch.time) return;
    if (places.empty()) {
      profile.each<Kernel>([&](const Kernel& kernel) {
        const Stream& stream = profile[kernel.stream];
        streams.try_emplace({stream.process, kernel.shape}, stream);
      });
    }
    places[launch.id] = launches.size();
    launches.push_back({.kernel = profile[launch.shape],
                        .stream = streams[{launch.process, launch.shape}],
                        .times = launch.launches});
    launches.back().stream.process = launch.process;
  });
  profile.each<Measurement>([&](const Measurement& measured) {
    const std::string_view whole = profile.text(measured.metric);
    const std::string_view name = without_part(whole);
    const auto [entry, added] = by_name.try_emplace(name);
    if (added) entry->second = by_metric[find_metric(name)];
    const auto place = places.find(measured.launch);
    if (entry->second.empty() || place == places.end()) return;
    launches[place->second].readings.push_back(
        {sformat("{}{}", entry->second, whole.substr(name.size())), profile.text(measured.unit),
         measured.value ? exact_cell(*measured.value) : Cell{}, from_hardware});
  });
  for (const auto& [id, place] : places) {
    LaunchMetrics& launch = launches[place];
    if (!launch.readings.empty()) continue;
    launch.problem = "the tool did not measure these metrics";
    for (const MetricRequest& request : requests) launch.readings.push_back({request.spelling});
  }
}

}  // namespace

std::vector<MetricValue> metric_values_of(const KernelAnalysis& launch,
                                          const MetricRequests& requests, std::size_t most_parts) {
  std::vector<MetricValue> readings;
  for (const MetricRequest& request : requests) {
    const Metric* metric = request.metric;
    const std::string_view unit = metric != nullptr ? metric->unit : "";
    if (const KernelAnalysis::Value* measured = launch.measured(request.hardware_name())) {
      readings.push_back({request.spelling, metric != nullptr ? unit : measured->unit,
                          measured_cell(measured->value.value_or(0)),
                          launch.mixes_launches ? from_mixed_passes : from_hardware});
    } else if (metric == nullptr || !can_compute(*metric, launch)) {
      readings.push_back({request.spelling, unit});
    } else {
      Figures figures = metric->compute(launch, metric->operands);
      figures.resize(std::min(figures.size(), most_parts));
      for (auto& [part, value, own_unit] : figures) {
        readings.push_back(
            {part.empty() ? request.spelling : sformat("{}[{}]", request.spelling, part),
             own_unit.empty() ? unit : own_unit, std::move(value), source_of(*metric, launch)});
      }
    }
  }
  return readings;
}

bool has_kernel_metrics(const report::Profile& profile) {
  return !profile.all<CountedLaunch>().empty() || !profile.all<MeasuredLaunch>().empty();
}

std::vector<LaunchMetrics> launch_metrics(const report::Profile& profile,
                                          const std::vector<KernelAnalysis>& studies,
                                          const MetricRequests& requests, std::size_t most_parts) {
  std::vector<LaunchMetrics> launches;
  for (const KernelAnalysis& study : studies) {
    LaunchMetrics& launch =
        launches.emplace_back(LaunchMetrics{study.kernel,
                                            &study,
                                            {},
                                            metric_values_of(study, requests, most_parts),
                                            profile[study.stream]});
    launch.stream.process = study.process;
    if (std::ranges::none_of(launch.readings, [](const MetricValue& reading) {
          return numeric_value(reading.value).has_value();
        })) {
      launch.problem = study.tried_counting ? study.problem : study.hardware_problem;
    }
  }
  add_foreign(launches, profile, requests);
  return launches;
}

Table kernel_metrics(const report::Profile& profile, const MetricRequests& requests) {
  std::vector<LaunchMetrics> launches =
      launch_metrics(profile, read_kernel_analyses(profile), requests);
  for (LaunchMetrics& launch : launches) launch.study = nullptr;
  std::vector<std::size_t> first_rows{0};
  for (const auto& launch : launches)
    first_rows.push_back(first_rows.back() + launch.readings.size());
  const auto row = [&profile, first_rows, all = std::move(launches)](std::size_t index) -> Row {
    const std::int64_t number =
        std::ranges::upper_bound(first_rows, index) - first_rows.begin() - 1;
    const LaunchMetrics& launch = all[number];
    const auto& [metric, unit, value, source] = launch.readings[index - first_rows[number]];
    return {number,
            std::string(profile.text(launch.kernel.name)),
            std::string(profile.text(launch.kernel.mangled_name)),
            metric,
            std::string(unit),
            value,
            std::string(numeric_value(value) ? source : "missing")};
  };
  return {{"Launch", "Kernel", "Mangled Name", "Metric", "Unit", "Value", "Source"},
          first_rows.back(),
          row};
}

}  // namespace warpmeter::analysis
