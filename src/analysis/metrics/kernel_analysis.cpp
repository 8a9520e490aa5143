#include "analysis/metrics/kernel_analysis.h"

#include <algorithm>
#include <array>
#include <map>

namespace warpmeter::analysis {
namespace {

void add_measurements(std::vector<KernelAnalysis>& analyses, const report::Profile& profile) {
  std::unordered_map<Id<CountedLaunch>, std::size_t> counted;
  for (std::size_t at = 0; at < analyses.size(); ++at) counted[analyses[at].id] = at;
  std::unordered_map<Id<MeasuredLaunch>, std::size_t> index_of;
  profile.each<MeasuredLaunch>([&](const MeasuredLaunch& launch) {
    if (!launch.time) return;  // measured by another tool
    const auto same = counted.find(launch.counted);
    index_of[launch.id] = same != counted.end() ? same->second : analyses.size();
    if (same == counted.end()) {
      const CountedLaunch placeholder{.time = *launch.time,
                                      .process = launch.process,
                                      .correlation = launch.correlation,
                                      .shape = launch.shape,
                                      .problem = "counting was not requested"};
      analyses.push_back({{placeholder, profile[launch.shape]}, false});
    }
    KernelAnalysis& analysis = analyses[index_of[launch.id]];
    analysis.hardware_problem = launch.problem;
    analysis.mixes_launches = launch.launches > 1;
    if (!launch.duration) return;
    analysis.duration = static_cast<double>(launch.duration->count());
    analysis.timed_by = TimedBy::hardware;
  });
  profile.each<Measurement>([&](const Measurement& measured) {
    if (const auto index = index_of.find(measured.launch); index != index_of.end()) {
      analyses[index->second].hardware.push_back(
          {profile.text(measured.metric), profile.text(measured.unit), measured.value});
    }
  });
}

// The timeline's launches of one kernel and shape in one process.
struct LaunchGroup {
  using Key = std::tuple<ProcessId, std::string_view, Dim3, Dim3, std::uint32_t>;

  static Key key_of(const report::Profile& profile, ProcessId process, const Shape& shape) {
    return {process, profile.text(shape.mangled_name), shape.grid, shape.block,
            shape.dynamic_shared};
  }

  std::vector<double> durations;  // sorted
  std::optional<Kernel> any;
  std::map<std::uint32_t, std::optional<Kernel>> selected;  // by correlation id
};

std::map<LaunchGroup::Key, LaunchGroup> read_launch_groups(
    const std::vector<KernelAnalysis>& analyses, const report::Profile& profile) {
  std::map<LaunchGroup::Key, LaunchGroup> groups;
  for (const KernelAnalysis& analysis : analyses)
    groups[LaunchGroup::key_of(profile, analysis.process, analysis.kernel)]
        .selected[analysis.correlation];
  std::map<std::pair<StreamId, ShapeId>, LaunchGroup*> by_id;
  profile.each<Kernel>([&](const Kernel& kernel) {
    const auto [entry, added] = by_id.try_emplace({kernel.stream, kernel.shape});
    if (added) {
      const auto found = groups.find(
          LaunchGroup::key_of(profile, profile[kernel.stream].process, profile[kernel.shape]));
      if (found != groups.end()) entry->second = &found->second;
    }
    LaunchGroup* group = entry->second;
    if (group == nullptr) return;
    group->any = kernel;
    if (kernel.duration) group->durations.push_back(static_cast<double>(kernel.duration->count()));
    if (const auto selected = group->selected.find(kernel.correlation);
        selected != group->selected.end())
      selected->second = kernel;
  });
  for (auto& [key, group] : groups) std::ranges::sort(group.durations);
  return groups;
}

void add_timeline(std::vector<KernelAnalysis>& analyses, const report::Profile& profile) {
  std::map<std::uint64_t, Duration> replays;
  profile.each<Rerun>([&](const Rerun& rerun) {
    replays[launch_id(rerun.process, rerun.correlation)] = rerun.duration;
  });
  auto groups = read_launch_groups(analyses, profile);
  for (KernelAnalysis& analysis : analyses) {
    LaunchGroup& group = groups[LaunchGroup::key_of(profile, analysis.process, analysis.kernel)];
    const auto use_if_untimed = [&](double duration, TimedBy source) {
      if (analysis.duration) return;
      analysis.duration = duration;
      analysis.timed_by = source;
    };
    if (const auto replay = replays.find(launch_id(analysis.process, analysis.correlation));
        replay != replays.end()) {
      use_if_untimed(static_cast<double>(replay->second.count()), TimedBy::replay);
    }
    if (!group.durations.empty())
      use_if_untimed(group.durations[group.durations.size() / 2], TimedBy::other_launches);
    for (const double duration : group.durations) analysis.same_shape_time += duration;
    // If the launch itself is not in the timeline, another launch of its group has the same shape.
    const auto& itself = group.selected[analysis.correlation];
    if (const auto& kernel = itself ? itself : group.any) {
      analysis.kernel = profile[kernel->shape];
      analysis.stream = kernel->stream;
      analysis.device = profile.device_of(profile[kernel->stream]);
    }
  }
}

}  // namespace

std::string_view label(TimedBy timed_by) {
  return std::array{"hardware", "rerun", "others"}.at(static_cast<std::size_t>(timed_by));
}

const KernelAnalysis::Value* KernelAnalysis::measured(std::string_view ncu_name) const {
  const auto found = std::ranges::find(hardware, ncu_name, &Value::name);
  return found != hardware.end() && found->value ? &*found : nullptr;
}

std::vector<std::string> KernelAnalysis::uncounted_accesses() const {
  std::vector<std::string> found;
  if (executed("UBLKCP UBLKRED UTMALDG UTMAREDG UTMASTG")) found.emplace_back("TMA");
  if (executed("TEX TLD TLD4 TXD")) found.emplace_back("textures");
  if (executed("SUATOM SULD SURED SUST")) found.emplace_back("surfaces");
  return found;
}

std::vector<KernelAnalysis> read_kernel_analyses(const report::Profile& profile) {
  std::vector<KernelAnalysis> analyses;
  for (LaunchCounts& launch : read_launch_counts(profile)) analyses.push_back({std::move(launch)});
  add_measurements(analyses, profile);
  std::ranges::stable_sort(analyses, {}, &KernelAnalysis::time);
  if (!analyses.empty()) add_timeline(analyses, profile);
  return analyses;
}

}  // namespace warpmeter::analysis
