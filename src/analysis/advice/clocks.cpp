// A GPU that slowed down: seen in its clock if that was sampled, or else in its kernels' times.

#include <algorithm>

#include "analysis/advice/rules.h"
#include "analysis/statistics.h"
#include "base/format.h"
#include "base/units.h"
#include "model/gpu_metrics.h"

namespace warpmeter::advice {
namespace {

constexpr double least_slowdown = 0.07;

// An idle GPU lowers its clock too, so only the clock under kernels counts.
void weigh_clock(const Profile& profile, const Activity& activity,
                 const analysis::TimeSeries& counter, Findings& findings) {
  const auto& samples = counter.samples;
  const auto device = counter.series.device;
  const auto each_kernel = [&](auto&& visit) {
    auto sample = samples.begin();
    for (const Work& work : activity.work) {
      if (work.kind != Work::Kind::kernel || work.probed || profile[work.stream].device != device)
        continue;
      const Instant middle = work.start + (work.end - work.start) / 2;
      while (sample + 1 != samples.end() && sample[1].first <= middle) ++sample;
      if (sample->first <= middle && middle <= samples.back().first && sample->second > 0)
        visit(work, sample->second);
    }
  };
  double peak = 0;
  double time = 0;
  double cycles = 0;
  each_kernel([&](const Work& kernel, double clock) {
    peak = std::max(peak, clock);
    time += kernel.length();
    cycles += kernel.length() * clock;
  });
  if (cycles >= (1 - least_slowdown) * peak * time) return;
  Finding finding{
      .rule = "throttling",
      .summary = "The GPU's clock fell while it worked.",
      .evidence = {sformat("kernels ran at {:.0f} MHz on average, and at {:.0f} MHz at best",
                           cycles / time / 1e6, peak / 1e6)}};
  each_kernel([&](const Work& kernel, double clock) {
    activity.charge(finding, kernel.start, (1 - clock / peak) * kernel.length());
  });
  findings.push_back(std::move(finding));
}

// Throttling slows all kernels. One that slows down alone was more likely given more to do.
void weigh_drift(const Activity& activity, Findings& findings) {
  constexpr std::int64_t fewest = 10;
  if (!activity.repeats || activity.steady.length() < std::chrono::seconds(1)) return;
  const Duration quarter = activity.steady.length() / 4;
  struct Times {
    analysis::Samples early;
    analysis::Samples late;
    double total = 0;
    double count = 0;
  };
  std::map<ShapeId, Times> shapes;
  for (const Work& work : activity.work) {
    if (work.kind != Work::Kind::kernel || work.probed || work.start < activity.steady.start)
      continue;
    Times& times = shapes[work.shape()];
    times.total += work.length();
    ++times.count;
    if (work.start < activity.steady.start + quarter) times.early.add(work.end - work.start);
    if (work.start > activity.steady.end - quarter) times.late.add(work.end - work.start);
  }
  double total = 0;
  double slowed = 0;
  double lost = 0;
  std::uint64_t kernels = 0;
  for (auto& [shape, times] : shapes) {
    total += times.total;
    const auto early = std::move(times.early).summarize();
    const auto late = std::move(times.late).summarize();
    if (std::min(early.count, late.count) < fewest ||
        early.median >= (1 - least_slowdown) * late.median)
      continue;
    slowed += times.total;
    lost += times.total - times.count * early.median;
    ++kernels;
  }
  if (kernels < 2 || slowed < 0.75 * total) return;
  findings.push_back(
      {.rule = "throttling",
       .saving = lost,
       .summary = "The same kernels took longer as the run went on, as they do on a GPU that is "
                  "throttled.",
       .evidence = {
           sformat("{} kernels, with {:.0f}% of the time, were slower in the last quarter than in "
                   "the first",
                   kernels, 100 * slowed / total),
           "the clock was not sampled, so growing inputs or a shared GPU may be the cause"}});
}

}  // namespace

std::map<ProcessId, Clocks> read_clocks(const Profile& profile) {
  std::map<ProcessId, Clocks> clocks;
  const auto is_clock = [&](const Series& series) {
    return profile.text(series.name) == gpu_metric::clock ||
           profile.text(series.name) == "GPC Clock Frequency";
  };
  if (std::ranges::none_of(profile.all<Series>(), is_clock)) return clocks;
  for (analysis::TimeSeries& counter : analysis::read_time_series(profile)) {
    if (is_clock(counter.series) && !counter.samples.empty())
      clocks[counter.series.process].push_back(std::move(counter));
  }
  return clocks;
}

void find_throttling(const Profile& profile, const Activity& activity, const Clocks& clocks,
                     Findings& findings) {
  for (const analysis::TimeSeries& samples : clocks)
    weigh_clock(profile, activity, samples, findings);
  if (clocks.empty()) weigh_drift(activity, findings);
}

}  // namespace warpmeter::advice
