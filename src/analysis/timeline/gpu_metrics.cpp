#include "analysis/timeline/gpu_metrics.h"

#include <algorithm>

#include "analysis/timeline/ranges.h"
#include "model/gpu_metrics.h"

namespace warpmeter::analysis {
namespace {

// The sampler repeats an unchanged value every second, so a gap longer than this has no data.
constexpr Duration max_sample_age = std::chrono::seconds(3);

// `intervals` must be ordered by start time. Ranges of one name may overlap, and the overlap is
// counted once.
GpuMetricSummary summary_over(const TimeSeries& metric, std::string range,
                              std::span<const Interval> intervals) {
  GpuMetricSummary summary{metric.series, std::move(range), {}, 0, HUGE_VAL, -HUGE_VAL};
  const auto& samples = metric.samples;
  const bool has_gaps =
      !metric.series.source.empty() && !metric_source::is_computed(metric.series.source);
  Instant covered_until = Instant::min();
  for (const Interval time : intervals) {
    const Instant start = std::max(time.start, covered_until);
    covered_until = std::max(covered_until, time.end);
    auto next = std::ranges::upper_bound(samples, start, {}, &std::pair<Instant, double>::first);
    if (next == samples.begin() && next != samples.end()) ++next;
    for (; next != samples.end() && next[-1].first < time.end; ++next) {
      const auto& [from, value] = next[-1];
      const Instant until = has_gaps ? std::min(next->first, from + max_sample_age) : next->first;
      const Duration length = std::min(until, time.end) - std::max(from, start);
      if (length <= Duration{}) continue;
      summary.covered += length;
      summary.mean += value * to_seconds(length);
      summary.min = std::min(summary.min, value);
      summary.max = std::max(summary.max, value);
    }
  }
  if (summary.covered > Duration{}) summary.mean /= to_seconds(summary.covered);
  return summary;
}

Interval span_of_gpu_work(const report::Profile& profile) {
  Interval work_span{latest_instant, earliest_instant};
  profile.for_each_work([&](const GpuWork& work) {
    if (work.placed())
      work_span = {std::min(work_span.start, work.start), std::max(work_span.end, work.end())};
  });
  return work_span.start < work_span.end ? work_span : Interval{earliest_instant, latest_instant};
}

}  // namespace

std::vector<GpuMetricSummary> summarize_gpu_metrics(const report::Profile& profile, bool by_range) {
  const std::vector<TimeSeries> metrics = read_time_series(profile);
  std::vector<GpuMetricSummary> summaries;
  if (metrics.empty()) return summaries;
  const std::array work_span{span_of_gpu_work(profile)};
  summaries.reserve(metrics.size());
  for (const TimeSeries& metric : metrics) summaries.push_back(summary_over(metric, "", work_span));
  if (!by_range) return summaries;

  Ranges ranges(profile);
  Launches launches = read_launches(profile);
  ranges.follow_autograd(profile, launches);
  for (auto& [name, intervals] : std::move(ranges).times_on_gpu(std::move(launches))) {
    std::ranges::sort(intervals, {}, &Interval::start);
    for (const TimeSeries& metric : metrics) {
      GpuMetricSummary summary = summary_over(metric, name.qualified(), intervals);
      if (summary.covered > Duration{}) summaries.push_back(std::move(summary));
    }
  }
  return summaries;
}

Table gpu_metrics(const report::Profile& profile) {
  std::vector<Row> rows;
  for (const auto& [series, range, covered, mean, min, max] :
       summarize_gpu_metrics(profile, true)) {
    const auto value_cell = [known = covered > Duration{}](double value) {
      return known ? Decimal{value, std::abs(value) < 1e4 ? 1 : 0} : Cell{};
    };
    rows.push_back({series.device ? std::int64_t{*series.device} : Cell{},
                    std::string(profile.text(series.name)), std::string(profile.text(series.unit)),
                    value_cell(mean), value_cell(min), value_cell(max),
                    covered > Duration{} ? covered.count() : Cell{},
                    series.source.empty() ? "imported" : series.source,
                    series.resolution ? *series.resolution : Cell{}, range});
  }
  return table_of({"GPU", "Metric", "Unit", "Avg", "Min", "Max", "Time (ns)", "Source",
                   "Resolution (ns)", "Range"},
                  std::move(rows));
}

}  // namespace warpmeter::analysis
