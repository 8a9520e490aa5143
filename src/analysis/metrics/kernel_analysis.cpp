#include "analysis/metrics/kernel_analysis.h"

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "simulation/launch_traffic.h"

namespace warpmeter::analysis {
namespace {

std::vector<KernelAnalysis> analyses_of(std::vector<LaunchCounts> launches) {
  std::vector<KernelAnalysis> analyses;
  analyses.reserve(launches.size());
  for (LaunchCounts& launch : launches) analyses.push_back({std::move(launch)});
  return analyses;
}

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

void add_model_results(std::vector<KernelAnalysis>& analyses, const report::Profile& profile) {
  std::unordered_map<Id<CountedLaunch>, KernelAnalysis*> by_id;
  for (KernelAnalysis& analysis : analyses) by_id[analysis.id] = &analysis;
  profile.each<ModelledLaunch>([&](const ModelledLaunch& model) {
    if (KernelAnalysis* analysis = by_id[model.launch]) analysis->model = model;
  });
  profile.each<ModelledAccess>([&](const ModelledAccess& access) {
    const auto kind = parse_access_kind(profile.text(access.space), profile.text(access.action));
    KernelAnalysis* analysis = by_id[access.launch];
    if (analysis != nullptr && kind) analysis->traffic.push_back({access, *kind});
  });
  profile.each<LineTime>([&](const LineTime& time) {
    KernelAnalysis* analysis = by_id[time.launch];
    if (analysis != nullptr && static_cast<std::size_t>(time.wait) < wait_kinds)
      analysis->line_times.push_back(time);
  });
  profile.each<Residency>([&](const Residency& residency) {
    KernelAnalysis* analysis = by_id[residency.launch];
    if (analysis != nullptr && residency.slots > 0 && residency.active_cycles > 0 &&
        residency.longest_cycles > 0)
      analysis->residency = residency;
  });
}

// The global timer ticks every 32 ns from Hopper on, and every microsecond before.
std::optional<double> own_clock_hz(const KernelAnalysis& analysis) {
  constexpr int min_ticks = 50;
  const Duration tick{analysis.device.compute_major >= 9 ? 32 : 1024};
  const auto& timed = analysis.residency;
  if (!timed || timed->active_time <= min_ticks * tick * timed->active_sms) return std::nullopt;
  return static_cast<double>(timed->active_cycles) / to_seconds(timed->active_time);
}

void add_clocks(std::vector<KernelAnalysis>& analyses) {
  std::map<std::pair<ProcessId, std::uint32_t>, std::vector<double>> by_gpu;
  for (KernelAnalysis& analysis : analyses) {
    analysis.timed_clock_hz = own_clock_hz(analysis);
    if (analysis.timed_clock_hz)
      by_gpu[{analysis.process, analysis.device.ordinal}].push_back(*analysis.timed_clock_hz);
  }
  for (auto& [gpu, clocks] : by_gpu) std::ranges::sort(clocks);
  for (KernelAnalysis& analysis : analyses) {
    const std::vector<double>& clocks = by_gpu[{analysis.process, analysis.device.ordinal}];
    if (!analysis.timed_clock_hz && !clocks.empty())
      analysis.timed_clock_hz = clocks[clocks.size() / 2];
  }
}

// A selected launch is recorded with no registers or hash, so its variant is that of the timeline's
// kernel with the same correlation id. In a graph that may be several, and it is then unknown.
class LaunchKeys {
 public:
  using Key = std::tuple<ProcessId, std::string_view, Dim3, Dim3, std::uint32_t, StringId>;

  LaunchKeys(const std::vector<KernelAnalysis>& analyses, const report::Profile& profile)
      : profile_(profile) {
    if (!profile.has_variants()) return;
    std::set<std::uint32_t> selected;
    for (const KernelAnalysis& analysis : analyses) selected.insert(analysis.correlation);
    profile.each<Kernel>([&](const Kernel& kernel) {
      if (!selected.contains(kernel.correlation)) return;
      const Shape& shape = profile[kernel.shape];
      const Key key = key_of(profile[kernel.stream].process, shape, {});
      variants_[{key, kernel.correlation}].insert(variant_of(shape));
    });
  }

  [[nodiscard]] Key of(const Kernel& kernel) const {
    const Shape& shape = profile_[kernel.shape];
    return key_of(profile_[kernel.stream].process, shape, variant_of(shape));
  }

  [[nodiscard]] Key of(const KernelAnalysis& launch) const {
    const auto found =
        variants_.find({key_of(launch.process, launch.kernel, {}), launch.correlation});
    const bool is_known = found != variants_.end() && found->second.size() == 1;
    return key_of(launch.process, launch.kernel, is_known ? *found->second.begin() : StringId{});
  }

 private:
  [[nodiscard]] Key key_of(ProcessId process, const Shape& shape, StringId variant) const {
    return {
        process, profile_.text(shape.mangled_name), shape.grid, shape.block, shape.dynamic_shared,
        variant};
  }

  [[nodiscard]] StringId variant_of(const Shape& shape) const {
    const StringId variant = profile_.variant_name_id(shape);
    return variant != shape.name ? variant : StringId{};
  }

  const report::Profile& profile_;
  std::map<std::pair<Key, std::uint32_t>, std::set<StringId>> variants_;
};

// The timeline's launches of one kernel, variant and shape in one process.
struct LaunchGroup {
  // A persistent kernel has one shape for inputs of any size.
  [[nodiscard]] bool varies() const {
    const std::size_t tenth = durations.size() / 10;
    return durations[durations.size() - 1 - tenth] > 1.25 * durations[tenth] + 2000;
  }

  std::vector<double> durations;  // of the launches that ran undisturbed, sorted
  double total = 0;               // of all the launches that have a duration
  std::optional<Kernel> any;
  std::map<std::uint32_t, std::optional<Kernel>> selected;  // by correlation id
};

std::map<LaunchKeys::Key, LaunchGroup> read_launch_groups(
    const std::vector<KernelAnalysis>& analyses, const report::Profile& profile,
    const LaunchKeys& keys) {
  std::map<LaunchKeys::Key, LaunchGroup> groups;
  for (const KernelAnalysis& analysis : analyses)
    groups[keys.of(analysis)].selected[analysis.correlation];
  std::map<std::pair<StreamId, ShapeId>, LaunchGroup*> by_id;
  profile.each<Kernel>([&](const Kernel& kernel) {
    const auto [entry, added] = by_id.try_emplace({kernel.stream, kernel.shape});
    if (added) {
      const auto found = groups.find(keys.of(kernel));
      if (found != groups.end()) entry->second = &found->second;
    }
    LaunchGroup* group = entry->second;
    if (group == nullptr) return;
    group->any = kernel;
    if (kernel.duration) {
      const auto duration = static_cast<double>(kernel.duration->count());
      group->total += duration;
      if (kernel.timing != Timing::probed) group->durations.push_back(duration);
    }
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
  const LaunchKeys keys(analyses, profile);
  auto groups = read_launch_groups(analyses, profile, keys);
  for (KernelAnalysis& analysis : analyses) {
    LaunchGroup& group = groups[keys.of(analysis)];
    const auto use_if_untimed = [&](double duration, TimedBy source) {
      if (analysis.duration || analysis.includes_children) return;
      analysis.duration = duration;
      analysis.timed_by = source;
    };
    if (const auto replay = replays.find(launch_id(analysis.process, analysis.correlation));
        replay != replays.end()) {
      use_if_untimed(static_cast<double>(replay->second.count()), TimedBy::replay);
    }
    if (!group.durations.empty())
      use_if_untimed(group.durations[group.durations.size() / 2], TimedBy::other_launches);
    analysis.is_duration_doubtful = analysis.timed_by == TimedBy::other_launches && group.varies();
    analysis.same_shape_time = group.total;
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

double KernelAnalysis::modelled(TrafficField field, AccessKinds kinds) const {
  const bool is_whole_launch = model && kinds == global_and_local_accesses;
  double total =
      is_whole_launch ? static_cast<double>(simulation::launch_traffic(*model).*field) : 0;
  for (const Traffic& access : traffic) {
    if (kinds.contains(access.kind)) total += static_cast<double>(access.*field);
  }
  return total;
}

double KernelAnalysis::unprobed_wavefronts() const {
  double total = 0;
  for (const Opcode& opcode : opcodes)
    total += static_cast<double>(opcode.warps) * simulation::unprobed_wavefronts(opcode.kind());
  return total;
}

std::optional<simulation::SmRates> KernelAnalysis::sm_rates() const {
  if (device.sm_count == 0) return std::nullopt;
  return simulation::sm_rates(static_cast<int>(10 * device.compute_major + device.compute_minor),
                              device.name);
}

std::vector<std::string> KernelAnalysis::uncounted_accesses() const {
  std::vector<std::string> found;
  if (modelled(&ModelledAccess::bulk_bytes) == 0 && executed(sass::bulk_copy_opcodes))
    found.emplace_back("TMA");
  if (executed("TEX TEXS TLD TLD4 TLD4S TLDS TXD")) found.emplace_back("textures");
  if (executed("SUATOM SULD SURED SUST")) found.emplace_back("surfaces");
  return found;
}

std::vector<KernelAnalysis> read_kernel_analyses(const report::Profile& profile) {
  std::vector<KernelAnalysis> analyses = analyses_of(read_launch_counts(profile));
  add_model_results(analyses, profile);
  add_measurements(analyses, profile);
  if (!std::ranges::is_sorted(analyses, {}, &KernelAnalysis::time))
    std::ranges::stable_sort(analyses, {}, &KernelAnalysis::time);
  if (!analyses.empty()) add_timeline(analyses, profile);
  add_clocks(analyses);
  return analyses;
}

}  // namespace warpmeter::analysis
