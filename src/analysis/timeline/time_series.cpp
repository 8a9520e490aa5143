#include "analysis/timeline/time_series.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "analysis/timeline/kernel_activity.h"
#include "model/gpu_metrics.h"

namespace warpmeter::analysis {
namespace {

constexpr std::int64_t max_bins = 20'000;
constexpr Duration min_bin_width = std::chrono::microseconds(100);

// Spreads each amount evenly over its interval, and adds a sample for each bin's rate per second.
void fill_with_rates(TimeSeries& metric, const std::vector<std::pair<Interval, double>>& amounts,
                     Interval extent) {
  const Duration width = std::max(min_bin_width, extent.length() / max_bins);
  std::vector<double> bins(extent.length() / width + 1);
  for (const auto& [time, amount] : amounts) {
    for (std::int64_t bin = (time.start - extent.start) / width;
         extent.start + bin * width < time.end; ++bin) {
      const Instant from = extent.start + bin * width;
      const Duration inside = std::min(time.end, from + width) - std::max(time.start, from);
      bins[bin] += amount * to_seconds(inside) / to_seconds(time.length());
    }
  }
  metric.series.resolution = width.count();
  for (std::size_t bin = 0; bin <= bins.size(); ++bin) {
    const double value =
        std::round(bins[std::min(bin, bins.size() - 1)] / to_seconds(width) * 10) / 10;
    metric.samples.emplace_back(extent.start + static_cast<std::int64_t>(bin) * width, value);
  }
}

// Returns amounts whose rate is the percentage of time busy. Overlapping work is counted once.
std::vector<std::pair<Interval, double>> busy_times(std::vector<Interval> work) {
  std::ranges::sort(work, {}, &Interval::start);
  std::vector<std::pair<Interval, double>> amounts;
  Instant covered_until = Instant::min();
  for (Interval time : work) {
    time.start = std::max(time.start, covered_until);
    covered_until = std::max(covered_until, time.end);
    if (time.length() > Duration{}) amounts.emplace_back(time, 100 * to_seconds(time.length()));
  }
  return amounts;
}

// Calls `visit` with the placed work of the series' GPU, and returns the extent of that work.
Interval for_each_work_of(const Series& series, const report::Profile& profile, auto&& visit) {
  std::map<StreamId, bool> is_on_this_gpu;
  Interval extent{Instant::max(), Instant::min()};
  profile.for_each_work([&](const auto& operation) {
    const auto [entry, added] = is_on_this_gpu.try_emplace(operation.stream);
    if (added) entry->second = profile.device_of(profile[operation.stream]).uuid == series.uuid;
    if (!entry->second || !operation.placed()) return;
    extent = {std::min(extent.start, operation.start), std::max(extent.end, operation.end())};
    if (operation.end() > operation.start)
      visit(operation, Interval{operation.start, operation.end()});
  });
  return extent;
}

void fill_from_trace(TimeSeries& metric, const report::Profile& profile) {
  const std::string_view name = profile.text(metric.series.name);
  const auto directions =
      name == gpu_metric::pcie_in
          ? std::pair{CopyKind::host_to_device, CopyKind::unified_host_to_device}
          : std::pair{CopyKind::device_to_host, CopyKind::unified_device_to_host};
  std::vector<Interval> work;
  std::vector<std::pair<Interval, double>> copies;
  const Interval extent = for_each_work_of(
      metric.series, profile, [&]<class Work>(const Work& operation, Interval time) {
        if (name == gpu_metric::busy) work.push_back(time);
        if constexpr (std::is_same_v<Work, Copy>) {
          if (operation.kind == directions.first || operation.kind == directions.second)
            copies.emplace_back(time, static_cast<double>(operation.bytes));
        }
      });
  if (extent.start >= extent.end) return;
  if (name == gpu_metric::busy) return fill_with_rates(metric, busy_times(std::move(work)), extent);
  fill_with_rates(metric, copies, extent);
}

// A copy within the GPU reads and writes its bytes in DRAM. Any other copy, or a memset, does one.
template <class Transfer>
double dram_percent_of(const Transfer& transfer, const report::Profile& profile, Interval time) {
  const auto peak = profile.device_of(profile[transfer.stream]).bytes_per_second.value_or(0);
  auto bytes = static_cast<double>(transfer.bytes);
  if constexpr (std::is_same_v<Transfer, Copy>)
    bytes *= transfer.kind == CopyKind::device_to_device ? 2 : 1;
  return peak > 0
             ? std::min(100 * bytes / static_cast<double>(peak) / to_seconds(time.length()), 100.0)
             : 0;
}

// Kernels that run side by side add up, to at most 100%. A graph that was traced as a whole has no
// kernels to go by, and adds nothing.
void fill_from_model(TimeSeries& metric, const report::Profile& profile,
                     KernelActivities& activities) {
  const std::string_view name = profile.text(metric.series.name);
  double KernelActivity::* figure = &KernelActivity::sm_active;
  if (name == gpu_metric::occupancy) figure = &KernelActivity::occupancy;
  if (name == gpu_metric::tensor) figure = &KernelActivity::tensor;
  if (name == gpu_metric::dram) figure = &KernelActivity::dram;
  std::vector<std::pair<Interval, double>> amounts;
  const Interval extent = for_each_work_of(
      metric.series, profile, [&]<class Work>(const Work& operation, Interval time) {
        double percent = 0;
        if constexpr (std::is_same_v<Work, Kernel>) {
          percent = activities.of(operation).*figure;
        } else if constexpr (requires { operation.bytes; }) {
          if (name == gpu_metric::dram) percent = dram_percent_of(operation, profile, time);
        }
        if (percent > 0) amounts.emplace_back(time, percent * to_seconds(time.length()));
      });
  if (extent.start >= extent.end) return;
  fill_with_rates(metric, amounts, extent);
  for (auto& [time, percent] : metric.samples) percent = std::min(percent, 100.0);
}

// Estimates a series' resolution. dcgm-exporter does not publish its collection interval, but its
// values cannot change more often than that.
std::optional<std::int64_t> shortest_time_between_changes(const TimeSeries& metric) {
  std::optional<Duration> shortest;
  std::optional<Instant> changed;
  for (std::size_t at = 1; at < metric.samples.size(); ++at) {
    const auto& [time, value] = metric.samples[at];
    if (value == metric.samples[at - 1].second) continue;
    if (changed) shortest = std::min(shortest.value_or(Duration::max()), time - *changed);
    changed = time;
  }
  return shortest ? std::optional(shortest->count()) : std::nullopt;
}

}  // namespace

std::vector<TimeSeries> read_time_series(const report::Profile& profile) {
  std::map<Id<Series>, TimeSeries> by_id;
  profile.each<Series>([&](const Series& series) { by_id[series.id].series = series; });
  profile.each<Sample>([&](const Sample& sample) {
    by_id[sample.series].samples.emplace_back(sample.time, sample.value);
  });
  const auto devices = by_id.empty() ? std::vector<Device>{} : profile.all<Device>();
  std::optional<KernelActivities> activities;
  std::vector<TimeSeries> metrics;
  for (auto& [id, metric] : by_id) {
    Series& series = metric.series;
    std::ranges::sort(metric.samples);
    if (series.source == metric_source::trace) fill_from_trace(metric, profile);
    if (series.source == metric_source::modelled)
      fill_from_model(metric, profile, activities ? *activities : activities.emplace(profile));
    if (!series.resolution) series.resolution = shortest_time_between_changes(metric);
    if (const auto device_record = std::ranges::find(devices, series.uuid, &Device::uuid);
        device_record != devices.end() && !series.process && !series.uuid.empty()) {
      series.process = device_record->process;
      series.device = device_record->ordinal;
    }
    metrics.push_back(std::move(metric));
  }
  return metrics;
}

}  // namespace warpmeter::analysis
