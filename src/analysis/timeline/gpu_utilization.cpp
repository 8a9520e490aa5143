#include "analysis/timeline/gpu_utilization.h"

#include <algorithm>
#include <deque>
#include <map>
#include <set>

#include "analysis/timeline/capture_windows.h"
#include "analysis/timeline/own_time.h"
#include "base/format.h"
#include "base/sort.h"

namespace warpmeter::analysis {
namespace {

using Intervals = std::deque<Interval>;

// Replaces the intervals with their union, ordered by start time.
void merge_overlapping(Intervals& intervals) {
  sort_by(intervals, &Interval::start);
  std::size_t kept = 0;
  for (const Interval& next : intervals) {
    if (kept == 0 || next.start > intervals[kept - 1].end) intervals[kept++] = next;
    intervals[kept - 1].end = std::max(intervals[kept - 1].end, next.end);
  }
  intervals.resize(kept);
}

Duration total_length(const Intervals& intervals) {
  Duration sum{};
  for (const Interval& interval : intervals) sum += interval.end - interval.start;
  return sum;
}

struct Gpu {
  GpuUtilization utilization;
  Intervals work;
  std::set<ProcessId> processes;
};

// Adds `more` to a union of intervals, and returns the new length.
Duration extend_union(Intervals& time, const auto& more) {
  const auto old_size = std::ssize(time);
  time.insert(time.end(), more.begin(), more.end());
  std::ranges::sort(time.begin() + old_size, time.end(), {}, &Interval::start);
  std::ranges::inplace_merge(time, time.begin() + old_size, {}, &Interval::start);
  merge_overlapping(time);
  return total_length(time);
}

void measure(Gpu& gpu, const std::vector<WindowEdge>& edges,
             const std::map<ProcessId, std::vector<Interval>>& own) {
  Intervals& time = gpu.work;
  if (time.empty()) return;
  merge_overlapping(time);
  gpu.utilization.busy = total_length(time);
  const auto windows = capture_windows(gpu.processes, edges, {time.front().start, time.back().end});
  Duration not_idle = gpu.utilization.busy;
  for (const auto& [process, intervals] : own) {
    if (gpu.processes.contains(process)) not_idle = extend_union(time, intervals);
  }
  gpu.utilization.idle = extend_union(time, windows) - not_idle;
}

}  // namespace

std::string gpu_key(const report::Profile& profile, const Stream& stream) {
  std::string uuid = profile.device_of(stream).uuid;
  if (!uuid.empty()) return uuid;
  return sformat("{:08}/{}", profile.part_of(stream.process), stream.device);
}

std::vector<GpuUtilization> gpu_utilization(const report::Profile& profile) {
  std::map<std::string, Gpu> by_uuid;
  std::unordered_map<StreamId, Gpu*> by_stream;
  profile.for_each_work([&]<class Work>(const Work& work) {
    Gpu*& gpu = by_stream[work.stream];
    if (gpu == nullptr) {
      const Stream& stream = profile[work.stream];
      const Device device = profile.device_of(stream);
      gpu = &by_uuid[gpu_key(profile, stream)];
      if (gpu->processes.empty()) gpu->utilization.device = device;
      gpu->processes.insert(stream.process);
    }
    if (work.placed()) gpu->work.push_back({work.start, work.end()});
    if constexpr (std::is_same_v<Work, Kernel>) {
      if (work.probed_duration && !work.duration)
        gpu->work.push_back({work.start, work.start + *work.probed_duration});
    }
    if (work.timing != Timing::exact) gpu->utilization.estimated = true;
  });

  const auto edges = profile.all<WindowEdge>();
  const auto own = own_times(profile);
  std::vector<GpuUtilization> results;
  for (auto& [uuid, gpu] : by_uuid) {
    measure(gpu, edges, own);
    results.push_back(gpu.utilization);
  }
  std::ranges::stable_sort(
      results, {}, [](const GpuUtilization& utilization) { return utilization.device.ordinal; });
  return results;
}

}  // namespace warpmeter::analysis
