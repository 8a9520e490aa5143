#include "analysis/compare/comparison.h"

#include <array>
#include <bit>
#include <map>

#include "analysis/timeline/ranges.h"
#include "base/format.h"

namespace warpmeter::analysis {
namespace {

// What chance does to a kind of figure, beyond what a run's own launches show.
struct Chance {
  double between_runs = 0;  // a share of the figure: clocks and placement differ from run to run
  double alone = 0;         // the deviation supposed of a single sample, as a share
  double jitter = 0;        // and in nanoseconds
};
constexpr Chance on_gpu{0.02, 0.01, 300};
constexpr Chance on_host{0.05, 0.05, 10'000};
constexpr double deviations = 3;

enum class Good : std::uint8_t { less, more, unknown };

struct Estimate {
  std::optional<double> value;
  double variance = 0;
  double least_noise = 0;  // a share
  std::string_view unit = "ns";
  Good good = Good::less;
};

using Estimates = std::map<std::tuple<Topic, std::string, std::string>, Estimate>;

double square(double number) { return number * number; }

// A handful of samples may lie close together by luck.
double variance_of_one(const Statistics& time, double deviation, Chance chance) {
  const double supposed = chance.alone * time.mean + chance.jitter;
  return square(time.measured < 5 ? std::max(deviation, supposed) : deviation);
}

// Launches with no duration are taken to be like the others of their group.
void add_to_total(Estimate& total, const Statistics& time) {
  total.least_noise = on_gpu.between_runs;
  if (time.measured == 0) return;
  const auto count = static_cast<double>(time.count);
  total.value = total.value.value_or(0) + count * time.mean;
  total.variance += square(count) * variance_of_one(time, time.deviation, on_gpu) /
                    static_cast<double>(time.measured);
}

// The spread is taken within each shape, or big and small launches would pass for noise.
void estimate_kernels(const Profile& profile, Estimates& estimates) {
  std::unordered_map<ShapeId, Samples> shapes;
  profile.each<Kernel>([&](const Kernel& kernel) { shapes[kernel.shape].add(kernel.duration); });
  for (auto& [shape, samples] : shapes) {
    const Statistics time = std::move(samples).summarize();
    for (const std::string_view name : {all_kernels, profile.text(profile[shape].name)}) {
      add_to_total(estimates[{Topic::kernel, std::string(name), "time"}], time);
    }
  }
}

// Likewise within each power of two of their size.
void estimate_copies(const Profile& profile, Estimates& estimates) {
  std::map<std::pair<CopyKind, std::uint64_t>, Samples> sizes;
  profile.each<Copy>(
      [&](const Copy& copy) { sizes[{copy.kind, std::bit_width(copy.bytes)}].add(copy.duration); });
  for (auto& [key, samples] : sizes) {
    Estimate& total = estimates[{Topic::copy, operation_name(key.first), "time"}];
    add_to_total(total, std::move(samples).summarize());
    total.least_noise = on_host.between_runs;  // the host's memory takes part
  }
}

// A range's first instance is often far slower than the rest, so these are medians.
Estimate median_of(const Statistics& time, Chance chance) {
  if (time.measured == 0) return {};
  // For a normal distribution: the deviation by the middle half, and the median's by the mean's.
  const double variance = variance_of_one(time, time.middle_half / 1.349, chance) * 1.571;
  return {time.median, variance / static_cast<double>(time.measured), chance.between_runs};
}

void estimate_ranges(const Profile& profile, Estimates& estimates) {
  Ranges ranges(profile);
  for (const RangeTotal& range : ranges.totals()) {
    estimates.try_emplace({Topic::range, range.name, "median on host"},
                          median_of(range.time, on_host));
  }
  for (const Projection& range : work_by_range(profile, std::move(ranges))) {
    estimates.try_emplace({Topic::range, range.name, "median GPU work"},
                          median_of(range.work, on_gpu));
  }
}

// The mean over a kernel's launches. Counts have no noise; what hardware measured has.
void estimate_metrics(const Profile& profile, const MetricRequests& requests,
                      Estimates& estimates) {
  std::map<Estimate*, double> launches;
  const std::vector<KernelAnalysis> studies = read_kernel_analyses(profile);
  for (const LaunchMetrics& launch : launch_metrics(profile, studies, requests)) {
    for (const auto& [metric, unit, cell, source] : launch.readings) {
      const Metric* known = find_metric(metric);
      const bool counted = launch.study != nullptr && !source.starts_with(from_hardware) &&
                           (known == nullptr || known->basis < Basis::time);
      // One of ncu's labels may stand for a rate and for a share.
      const std::string name =
          launch.study != nullptr || unit.empty() ? metric : sformat("{} ({})", metric, unit);
      Estimate& mean =
          estimates[{Topic::metric, std::string(profile.text(launch.kernel.name)), name}];
      mean.unit = unit;
      mean.least_noise = counted ? 0 : on_gpu.between_runs;
      mean.good = unit == "%" ? Good::more : Good::less;
      if (!counted || (known != nullptr && !known->is_counted())) mean.good = Good::unknown;
      const auto value = numeric_value(cell);
      if (!value) continue;
      mean.value = mean.value.value_or(0) + *value;
      ++launches[&mean];
    }
  }
  for (const auto& [mean, count] : launches) *mean->value /= count;
}

Estimates estimate(const Profile& profile, const std::vector<Topic>& topics,
                   const MetricRequests& metrics) {
  Estimates estimates;
  const auto wanted = [&](Topic topic) {
    return topics.empty() || std::ranges::count(topics, topic) > 0;
  };
  if (wanted(Topic::kernel)) estimate_kernels(profile, estimates);
  if (wanted(Topic::copy)) estimate_copies(profile, estimates);
  if (wanted(Topic::range)) estimate_ranges(profile, estimates);
  if (wanted(Topic::metric)) estimate_metrics(profile, metrics, estimates);
  return estimates;
}

MetricRequests asked_of_either(const Profile& before, const Profile& after) {
  MetricRequests requests = requested_metrics(before);
  for (const MetricRequest& request : requested_metrics(after)) {
    const auto same = [&](const MetricRequest& other) {
      return other.spelling == request.spelling ||
             (other.metric != nullptr && other.metric == request.metric);
    };
    if (std::ranges::none_of(requests, same)) requests.push_back(request);
  }
  return requests;
}

void judge(Change& change, const Estimate& before, const Estimate& after) {
  change.after = after.value;
  change.verdict = ChangeKind::unmeasured;
  if (!before.value || !after.value) return;
  const double difference = *after.value - *before.value;
  change.noise =
      std::max(deviations * std::sqrt(before.variance + after.variance),
               std::max(before.least_noise, after.least_noise) * std::abs(*before.value));
  if (std::abs(difference) <= change.noise + 1e-12 * std::abs(*before.value)) {
    change.verdict = ChangeKind::same;
  } else if (before.good == Good::unknown) {
    change.verdict = ChangeKind::changed;
  } else {
    change.verdict =
        (difference > 0) == (before.good == Good::less) ? ChangeKind::worse : ChangeKind::better;
  }
}

}  // namespace

std::string_view label(Topic topic) {
  return std::array{"kernel", "copy", "range", "metric"}.at(static_cast<std::size_t>(topic));
}

std::string_view label(ChangeKind verdict) {
  return std::array{"worse", "better", "changed", "added", "removed", "unmeasured", "same"}.at(
      static_cast<std::size_t>(verdict));
}

std::optional<double> Change::percent() const {
  if (!before || !after) return std::nullopt;
  if (*before == *after) return 0;
  const double change = 100 * (*after - *before) / std::abs(*before);
  return std::isfinite(change) ? std::optional(change) : std::nullopt;
}

bool Change::names_kernel() const {
  return (topic == Topic::kernel || topic == Topic::metric) && name != all_kernels;
}

bool Change::is_worse_than(double limit_percent) const {
  return verdict == ChangeKind::worse && (!percent() || std::abs(*percent()) > limit_percent);
}

std::vector<Change> compare(const Profile& before, const Profile& after,
                            const std::vector<Topic>& topics, MetricRequests metrics) {
  if (metrics.empty()) metrics = asked_of_either(before, after);
  std::vector<Change> changes;
  const auto add = [&](const Estimates::value_type& entry, ChangeKind verdict) -> Change& {
    const auto& [topic, name, measure] = entry.first;
    return changes.emplace_back(
        Change{topic, name, measure, std::string(entry.second.unit), {}, {}, 0, verdict});
  };
  Estimates later = estimate(after, topics, metrics);
  for (const auto& entry : estimate(before, topics, metrics)) {
    Change& change = add(entry, ChangeKind::removed);
    change.before = entry.second.value;
    if (const auto match = later.extract(entry.first)) judge(change, entry.second, match.mapped());
  }
  for (const auto& entry : later) add(entry, ChangeKind::added).after = entry.second.value;
  std::ranges::stable_sort(changes, {}, [](const Change& change) {
    const double size = change.topic == Topic::metric
                            ? change.percent().value_or(0)
                            : change.after.value_or(0) - change.before.value_or(0);
    return std::tuple(change.topic, change.name != all_kernels, -std::abs(size));
  });
  return changes;
}

Table comparison_table(const std::vector<Change>& changes) {
  std::vector<Row> rows;
  for (const Change& change : changes) {
    const auto figure = [&](std::optional<double> value) {
      return value ? exact_cell(change.unit == "ns" ? std::round(*value) : *value) : Cell{};
    };
    const auto percent = change.percent();
    const bool has_noise = percent && change.before != 0;
    rows.push_back({std::string(label(change.topic)), std::string(label(change.verdict)),
                    figure(change.before), figure(change.after),
                    percent ? Decimal{*percent, 2} : Cell{},
                    has_noise ? Decimal{100 * change.noise / std::abs(*change.before), 2} : Cell{},
                    change.unit, change.measure, change.name});
  }
  return table_of(
      {"Kind", "Verdict", "Old", "New", "Change (%)", "Noise (%)", "Unit", "Measure", "Name"},
      std::move(rows));
}

}  // namespace warpmeter::analysis
