#include "analysis/timeline/launches.h"

#include <algorithm>

#include "analysis/statistics.h"
#include "base/sort.h"

namespace warpmeter::analysis {
namespace {

constexpr auto id_of = [](const Launch& launch) {
  return launch_id(launch.process, launch.correlation);
};

// Merges consecutive launches with the same id, such as the nodes of one graph launch.
void merge_equal_ids(Launches& launches) {
  std::size_t kept = 0;
  for (const Launch& launch : launches) {
    if (kept == 0 || id_of(launches[kept - 1]) != id_of(launch)) {
      launches[kept++] = launch;
      continue;
    }
    Launch& merged = launches[kept - 1];
    merged.gpu_time = Duration{saturating_add(merged.gpu_time.count(), launch.gpu_time.count())};
    merged.gpu_start = std::min(merged.gpu_start, launch.gpu_start);
    merged.gpu_end = std::max(merged.gpu_end, launch.gpu_end);
  }
  launches.resize(kept);
}

}  // namespace

void sort_by_id(Launches& launches) { sort_by(launches, id_of); }

void sort_by_owner_and_time(Launches& launches) {
  sort_by(launches, [](const Launch& launch) { return std::pair(launch.owner, launch.called); });
}

Launch* find_launch(Launches& launches, ProcessId process, std::uint32_t correlation) {
  const std::uint64_t id = launch_id(process, correlation);
  const auto found = std::ranges::lower_bound(launches, id, {}, id_of);
  return found != launches.end() && id_of(*found) == id ? &*found : nullptr;
}

Launches read_launches(const report::Profile& profile) {
  Launches launches;
  profile.for_each_work([&](const GpuWork& work) {
    if (work.correlation == 0) return;
    Launch& launch = launches.emplace_back(Launch{profile[work.stream].process, work.correlation});
    if (!work.duration) return;
    launch.gpu_start = work.start;
    launch.gpu_end = work.end();
    launch.gpu_time = *work.duration;
  });
  sort_by_id(launches);
  merge_equal_ids(launches);
  auto next = launches.begin();
  profile.each<ApiCall>([&](const ApiCall& call) {
    // Calls are mostly in id order, so advancing by one usually avoids the binary search.
    const std::uint64_t id = launch_id(profile[call.thread].process, call.correlation);
    if (next != launches.end() && id_of(*next) < id) ++next;
    const bool at_lower_bound = (next == launches.end() || id_of(*next) >= id) &&
                                (next == launches.begin() || id_of(next[-1]) < id);
    if (!at_lower_bound) next = std::ranges::lower_bound(launches, id, {}, id_of);
    if (next == launches.end() || id_of(*next) != id) return;
    // A runtime call is preferred to a driver call with the same correlation id.
    if (next->thread && call.api == Api::driver) return;
    next->thread = next->owner = call.thread;
    next->call = call.name;
    next->called = call.start;
  });
  std::erase_if(launches, [](const Launch& each) { return !each.thread; });
  return launches;
}

}  // namespace warpmeter::analysis
