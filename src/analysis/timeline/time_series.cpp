#include "analysis/timeline/time_series.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "model/gpu_metrics.h"

namespace warpmeter::analysis {
namespace {

constexpr std::int64_t most_bins = 20'000;
constexpr Duration shortest_bin = std::chrono::microseconds(100);

// Spreads each amount evenly over its time.
void fill(TimeSeries& counter, const std::vector<std::pair<Interval, double>>& amounts,
          Interval whole) {
  const Duration width = std::max(shortest_bin, whole.length() / most_bins);
  std::vector<double> bins(whole.length() / width + 1);
  for (const auto& [time, amount] : amounts) {
    for (std::int64_t bin = (time.start - whole.start) / width;
         whole.start + bin * width < time.end; ++bin) {
      const Instant from = whole.start + bin * width;
      const Duration inside = std::min(time.end, from + width) - std::max(time.start, from);
      bins[bin] += amount * to_seconds(inside) / to_seconds(time.length());
    }
  }
  counter.series.resolution = width.count();
  for (std::size_t bin = 0; bin <= bins.size(); ++bin) {
    const double value =
        std::round(bins[std::min(bin, bins.size() - 1)] / to_seconds(width) * 10) / 10;
    counter.samples.emplace_back(whole.start + static_cast<std::int64_t>(bin) * width, value);
  }
}

// Work that overlaps counts once.
std::vector<std::pair<Interval, double>> busy_times(std::vector<Interval> work) {
  std::ranges::sort(work, {}, &Interval::start);
  std::vector<std::pair<Interval, double>> amounts;
  Instant done = Instant::min();
  for (Interval time : work) {
    time.start = std::max(time.start, done);
    done = std::max(done, time.end);
    if (time.length() > Duration{}) amounts.emplace_back(time, 100 * to_seconds(time.length()));
  }
  return amounts;
}

void fill_from_trace(TimeSeries& counter, const report::Profile& profile) {
  const std::string_view name = profile.text(counter.series.name);
  const auto directions =
      name == gpu_metric::pcie_in
          ? std::pair{CopyKind::host_to_device, CopyKind::unified_host_to_device}
          : std::pair{CopyKind::device_to_host, CopyKind::unified_device_to_host};
  std::map<StreamId, bool> ours;
  std::vector<Interval> work;
  std::vector<std::pair<Interval, double>> copies;
  Interval whole{Instant::max(), Instant::min()};
  profile.for_each_work([&]<class Work>(const Work& piece) {
    const auto [entry, added] = ours.try_emplace(piece.stream);
    if (added) entry->second = profile.device_of(profile[piece.stream]).uuid == counter.series.uuid;
    if (!entry->second || !piece.placed()) return;
    whole = {std::min(whole.start, piece.start), std::max(whole.end, piece.end())};
    if (name == gpu_metric::busy) work.push_back({piece.start, piece.end()});
    if constexpr (std::is_same_v<Work, Copy>) {
      if (piece.kind == directions.first || piece.kind == directions.second)
        copies.push_back({{piece.start, piece.end()}, static_cast<double>(piece.bytes)});
    }
  });
  std::erase_if(copies, [](const auto& copy) { return copy.first.length() <= Duration{}; });
  if (whole.start >= whole.end) return;
  if (name == gpu_metric::busy) return fill(counter, busy_times(std::move(work)), whole);
  fill(counter, copies, whole);
}

// An exporter does not say how often it collects, but its figures change no more often than that.
std::optional<std::int64_t> shortest_change(const TimeSeries& counter) {
  std::optional<Duration> shortest;
  std::optional<Instant> changed;
  for (std::size_t at = 1; at < counter.samples.size(); ++at) {
    const auto& [time, value] = counter.samples[at];
    if (value == counter.samples[at - 1].second) continue;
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
  std::vector<TimeSeries> counters;
  for (auto& [id, counter] : by_id) {
    Series& series = counter.series;
    std::ranges::sort(counter.samples);
    if (series.source == metric_source::trace) fill_from_trace(counter, profile);
    if (!series.resolution) series.resolution = shortest_change(counter);
    if (const auto user = std::ranges::find(devices, series.uuid, &Device::uuid);
        user != devices.end() && !series.process && !series.uuid.empty()) {
      series.process = user->process;
      series.device = user->ordinal;
    }
    counters.push_back(std::move(counter));
  }
  return counters;
}

}  // namespace warpmeter::analysis
