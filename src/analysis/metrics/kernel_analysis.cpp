#include "analysis/metrics/kernel_analysis.h"

#include <algorithm>
#include <array>
#include <map>

namespace warpmeter::analysis {
namespace {

void add_measurements(std::vector<KernelAnalysis>& studies, const report::Profile& profile) {
  std::unordered_map<Id<CountedLaunch>, std::size_t> counted;
  for (std::size_t at = 0; at < studies.size(); ++at) counted[studies[at].id] = at;
  std::unordered_map<Id<MeasuredLaunch>, std::size_t> places;
  profile.each<MeasuredLaunch>([&](const MeasuredLaunch& launch) {
    if (!launch.time) return;  // another tool's
    const auto same = counted.find(launch.counted);
    places[launch.id] = same != counted.end() ? same->second : studies.size();
    if (same == counted.end()) {
      const CountedLaunch stub{.time = *launch.time,
                               .process = launch.process,
                               .correlation = launch.correlation,
                               .shape = launch.shape,
                               .problem = "that was not asked for"};
      studies.push_back({{stub, profile[launch.shape]}, false});
    }
    KernelAnalysis& study = studies[places[launch.id]];
    study.hardware_problem = launch.problem;
    study.mixes_launches = launch.launches > 1;
    if (!launch.duration) return;
    study.duration = static_cast<double>(launch.duration->count());
    study.timed_by = "hardware";
  });
  profile.each<Measurement>([&](const Measurement& measured) {
    if (const auto place = places.find(measured.launch); place != places.end()) {
      studies[place->second].hardware.push_back(
          {profile.text(measured.metric), profile.text(measured.unit), measured.value});
    }
  });
}

// The launches of one kernel and shape in one process.
struct Like {
  using Key = std::tuple<ProcessId, std::string_view, Dim3, Dim3, std::uint32_t>;

  static Key key_of(const report::Profile& profile, ProcessId process, const Shape& shape) {
    return {process, profile.text(shape.mangled_name), shape.grid, shape.block,
            shape.dynamic_shared};
  }

  std::vector<double> durations;
  std::optional<Kernel> any;
  std::map<std::uint32_t, std::optional<Kernel>> chosen;  // by correlation
};

std::map<Like::Key, Like> read_likes(const std::vector<KernelAnalysis>& studies,
                                     const report::Profile& profile) {
  std::map<Like::Key, Like> likes;
  for (const KernelAnalysis& study : studies)
    likes[Like::key_of(profile, study.process, study.kernel)].chosen[study.correlation];
  std::map<std::pair<StreamId, ShapeId>, Like*> by_id;
  profile.each<Kernel>([&](const Kernel& kernel) {
    const auto [entry, added] = by_id.try_emplace({kernel.stream, kernel.shape});
    if (added) {
      const auto found =
          likes.find(Like::key_of(profile, profile[kernel.stream].process, profile[kernel.shape]));
      if (found != likes.end()) entry->second = &found->second;
    }
    Like* like = entry->second;
    if (like == nullptr) return;
    like->any = kernel;
    if (kernel.duration) like->durations.push_back(static_cast<double>(kernel.duration->count()));
    if (const auto own = like->chosen.find(kernel.correlation); own != like->chosen.end())
      own->second = kernel;
  });
  for (auto& [key, like] : likes) std::ranges::sort(like.durations);
  return likes;
}

void add_timeline(std::vector<KernelAnalysis>& studies, const report::Profile& profile) {
  std::map<std::uint64_t, Duration> reruns;
  profile.each<Rerun>([&](const Rerun& rerun) {
    reruns[launch_id(rerun.process, rerun.correlation)] = rerun.duration;
  });
  auto likes = read_likes(studies, profile);
  for (KernelAnalysis& study : studies) {
    Like& like = likes[Like::key_of(profile, study.process, study.kernel)];
    const auto offer = [&](double duration, std::string_view source) {
      if (study.duration) return;
      study.duration = duration;
      study.timed_by = source;
    };
    if (const auto rerun = reruns.find(launch_id(study.process, study.correlation));
        rerun != reruns.end()) {
      offer(static_cast<double>(rerun->second.count()), "rerun");
    }
    if (!like.durations.empty()) offer(like.durations[like.durations.size() / 2], "others");
    for (const double duration : like.durations) study.same_shape_time += duration;
    const auto& itself = like.chosen[study.correlation];
    if (const auto& own = itself ? itself : like.any) {
      study.kernel = profile[own->shape];
      study.stream = own->stream;
      study.device = profile.device_of(profile[own->stream]);
    }
  }
}

}  // namespace

const KernelAnalysis::Value* KernelAnalysis::measured(std::string_view name) const {
  const auto found = std::ranges::find(hardware, name, &Value::name);
  return found != hardware.end() && found->value ? &*found : nullptr;
}

std::vector<std::string> KernelAnalysis::unseen_accesses() const {
  constexpr auto kinds = std::to_array<std::pair<std::string_view, std::string_view>>({
      {"TMA", "UBLKCP UBLKRED UTMALDG UTMAREDG UTMASTG"},
      {"textures", "TEX TLD TLD4 TXD"},
      {"surfaces", "SUATOM SULD SURED SUST"},
  });
  std::vector<std::string> found;
  for (const auto& [kind, names] : kinds) {
    if (sum(&OpcodeCount::enabled_threads, names) > 0) found.emplace_back(kind);
  }
  return found;
}

std::vector<KernelAnalysis> read_kernel_analyses(const report::Profile& profile) {
  std::vector<KernelAnalysis> studies;
  for (LaunchCounts& launch : read_launch_counts(profile)) studies.push_back({std::move(launch)});
  add_measurements(studies, profile);
  std::ranges::stable_sort(studies, {}, &KernelAnalysis::time);
  if (!studies.empty()) add_timeline(studies, profile);
  return studies;
}

}  // namespace warpmeter::analysis
