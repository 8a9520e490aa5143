#include "analysis/timeline/gpu_utilization.h"

#include <algorithm>
#include <deque>
#include <map>
#include <set>

#include "base/format.h"
#include "base/sort.h"

namespace warpmeter::analysis {
namespace {

using Intervals = std::deque<Interval>;

// Leaves the same times covered, in order and with no overlap.
void unite(Intervals& intervals) {
  sort_by(intervals, &Interval::start);
  std::size_t kept = 0;
  for (const Interval& next : intervals) {
    if (kept == 0 || next.start > intervals[kept - 1].end) intervals[kept++] = next;
    intervals[kept - 1].end = std::max(intervals[kept - 1].end, next.end);
  }
  intervals.resize(kept);
}

Duration length(const Intervals& intervals) {
  Duration sum{};
  for (const Interval& interval : intervals) sum += interval.end - interval.start;
  return sum;
}

struct Gpu {
  GpuUtilization use;
  Intervals work;
  std::set<ProcessId> processes;
};

// When any of `processes` was recording, within `whole`. One that marks no windows always was.
Intervals windows_of(const std::set<ProcessId>& processes, const std::vector<WindowEdge>& edges,
                     Interval whole) {
  Intervals windows;
  std::map<ProcessId, std::size_t> latest;
  for (const WindowEdge& edge : edges) {
    if (!processes.contains(edge.process)) continue;
    const Instant time = std::clamp(edge.time, whole.start, whole.end);
    if (edge.opened) {
      latest[edge.process] = windows.size();
      windows.push_back({time, whole.end});
    } else if (const auto open = latest.find(edge.process); open != latest.end()) {
      windows[open->second].end = std::max(time, windows[open->second].start);
    }
  }
  return latest.size() == processes.size() ? windows : Intervals{whole};
}

void measure(Gpu& gpu, const std::vector<WindowEdge>& edges) {
  Intervals& time = gpu.work;
  if (time.empty()) return;
  unite(time);
  gpu.use.busy = length(time);
  const Intervals windows = windows_of(gpu.processes, edges, {time.front().start, time.back().end});
  const auto work_size = std::ssize(time);
  time.insert(time.end(), windows.begin(), windows.end());
  std::ranges::sort(time.begin() + work_size, time.end(), {}, &Interval::start);
  std::ranges::inplace_merge(time, time.begin() + work_size, {}, &Interval::start);
  unite(time);
  gpu.use.idle = length(time) - gpu.use.busy;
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
      if (gpu->processes.empty()) gpu->use.device = device;
      gpu->processes.insert(stream.process);
    }
    if (work.placed()) gpu->work.push_back({work.start, work.end()});
    if constexpr (std::is_same_v<Work, Kernel>) {
      if (work.probed_duration)
        gpu->work.push_back({work.start, work.start + *work.probed_duration});
    }
    if (work.timing != Timing::exact) gpu->use.estimated = true;
  });

  const auto edges = profile.all<WindowEdge>();
  std::vector<GpuUtilization> uses;
  for (auto& [uuid, gpu] : by_uuid) {
    measure(gpu, edges);
    uses.push_back(gpu.use);
  }
  std::ranges::stable_sort(uses, {}, [](const GpuUtilization& use) { return use.device.ordinal; });
  return uses;
}

}  // namespace warpmeter::analysis
