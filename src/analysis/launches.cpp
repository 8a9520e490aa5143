#include "analysis/launches.h"

#include <algorithm>

namespace warpmeter::analysis {
namespace {

constexpr auto id_of = [](const Launch& launch) {
  return (std::uint64_t{launch.process.value} << 32U) | launch.correlation;
};

void sort_by(Launches& launches, auto key) {
  if (!std::ranges::is_sorted(launches, {}, key)) std::ranges::sort(launches, {}, key);
}

// Folds each run of equal ids into its first member.
void merge_equal(Launches& launches) {
  std::size_t kept = 0;
  for (const Launch& launch : launches) {
    if (kept == 0 || id_of(launches[kept - 1]) != id_of(launch)) launches[kept++] = launch;
    Launch& merged = launches[kept - 1];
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
  const std::uint64_t id = id_of({process, correlation});
  const auto found = std::ranges::lower_bound(launches, id, {}, id_of);
  return found != launches.end() && id_of(*found) == id ? &*found : nullptr;
}

Launches read_launches(const report::Profile& profile) {
  Launches launches;
  profile.each_work([&](const GpuWork& work) {
    if (work.correlation == 0) return;
    Launch& launch = launches.emplace_back(Launch{profile[work.stream].process, work.correlation});
    if (!work.duration) return;
    launch.gpu_start = work.start;
    launch.gpu_end = work.end();
  });
  sort_by_id(launches);
  merge_equal(launches);
  profile.each<Call>([&](const Call& call) {
    Launch* launch = find_launch(launches, profile[call.thread].process, call.correlation);
    if (launch == nullptr || (launch->thread && call.api == Api::driver)) return;
    launch->thread = launch->owner = call.thread;
    launch->call = call.name;
    launch->called = call.start;
  });
  std::erase_if(launches, [](const Launch& launch) { return !launch.thread; });
  return launches;
}

}  // namespace warpmeter::analysis
