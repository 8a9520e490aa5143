#include "analysis/timeline/gpu_metrics.h"

#include <algorithm>

#include "analysis/timeline/ranges.h"
#include "model/gpu_metrics.h"

namespace warpmeter::analysis {
namespace {

// The sampler repeats a figure each second, so a longer silence is a time with no data.
constexpr Duration longest_hold = std::chrono::seconds(3);

// Ranges of one name may overlap, and that time counts once.
GpuMetricSummary summary_over(const TimeSeries& counter, std::string range,
                              std::span<const Interval> times) {
  GpuMetricSummary summary{counter.series, std::move(range), {}, 0, HUGE_VAL, -HUGE_VAL};
  const auto& samples = counter.samples;
  const bool has_gaps =
      !counter.series.source.empty() && counter.series.source != metric_source::trace;
  Instant done = Instant::min();
  for (const Interval time : times) {
    const Instant start = std::max(time.start, done);
    done = std::max(done, time.end);
    auto next = std::ranges::upper_bound(samples, start, {}, &std::pair<Instant, double>::first);
    if (next == samples.begin() && next != samples.end()) ++next;
    for (; next != samples.end() && next[-1].first < time.end; ++next) {
      const auto& [from, value] = next[-1];
      const Instant until = has_gaps ? std::min(next->first, from + longest_hold) : next->first;
      const Duration length = std::min(until, time.end) - std::max(from, start);
      if (length <= Duration{}) continue;
      summary.covered += length;
      summary.mean += value * to_seconds(length);
      summary.least = std::min(summary.least, value);
      summary.most = std::max(summary.most, value);
    }
  }
  if (summary.covered > Duration{}) summary.mean /= to_seconds(summary.covered);
  return summary;
}

Interval working_time(const report::Profile& profile) {
  Interval whole{latest_instant, earliest_instant};
  profile.for_each_work([&](const GpuWork& work) {
    if (work.placed()) whole = {std::min(whole.start, work.start), std::max(whole.end, work.end())};
  });
  return whole.start < whole.end ? whole : Interval{earliest_instant, latest_instant};
}

}  // namespace

std::vector<GpuMetricSummary> summarize_gpu_metrics(const report::Profile& profile, bool by_range) {
  const std::vector<TimeSeries> counters = read_time_series(profile);
  std::vector<GpuMetricSummary> summaries;
  if (counters.empty()) return summaries;
  const std::array whole{working_time(profile)};
  summaries.reserve(counters.size());
  for (const TimeSeries& counter : counters) summaries.push_back(summary_over(counter, "", whole));
  if (!by_range) return summaries;

  Ranges ranges(profile);
  Launches launches = read_launches(profile);
  ranges.follow_autograd(profile, launches);
  for (auto& [name, times] : std::move(ranges).times_on_gpu(std::move(launches))) {
    std::ranges::sort(times, {}, &Interval::start);
    for (const TimeSeries& counter : counters) {
      GpuMetricSummary summary = summary_over(counter, name.qualified(), times);
      if (summary.covered > Duration{}) summaries.push_back(std::move(summary));
    }
  }
  return summaries;
}

Table gpu_metrics(const report::Profile& profile) {
  std::vector<Row> rows;
  for (const auto& [series, range, covered, mean, least, most] :
       summarize_gpu_metrics(profile, true)) {
    const auto figure = [known = covered > Duration{}](double value) {
      return known ? Decimal{value, std::abs(value) < 1e4 ? 1 : 0} : Cell{};
    };
    rows.push_back({series.device ? std::int64_t{*series.device} : Cell{},
                    std::string(profile.text(series.name)), std::string(profile.text(series.unit)),
                    figure(mean), figure(least), figure(most),
                    covered > Duration{} ? covered.count() : Cell{},
                    series.source.empty() ? "imported" : series.source,
                    series.resolution ? *series.resolution : Cell{}, range});
  }
  return table_of({"GPU", "Metric", "Unit", "Avg", "Min", "Max", "Time (ns)", "Source",
                   "Resolution (ns)", "Range"},
                  std::move(rows));
}

}  // namespace warpmeter::analysis
