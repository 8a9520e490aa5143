#include "analysis/metrics/launch_counts.h"

#include <algorithm>
#include <map>

#include "base/format.h"
#include "base/text.h"
#include "base/units.h"

namespace warpmeter::analysis {
namespace {

// "3 launches (add, scale)"
std::string describe(const std::vector<std::string>& kernels) {
  constexpr std::size_t most_names = 3;
  std::vector<std::string> names;
  for (const std::string& kernel : kernels) {
    if (std::ranges::count(names, kernel) > 0) continue;
    names.push_back(names.size() < most_names ? kernel : "...");
    if (names.size() > most_names) break;
  }
  return sformat("{} ({})", pluralize(kernels.size(), "launch", "launches"), join(names, ", "));
}

}  // namespace

std::uint64_t LaunchCounts::sum(Measure measure, std::string_view names) const {
  const std::vector<std::string_view> wanted = split(names, ' ');
  std::uint64_t total = 0;
  for (const Opcode& opcode : opcodes) {
    if (names.empty() || std::ranges::count(wanted, opcode.name) > 0) total += opcode.*measure;
  }
  return total;
}

std::uint64_t LaunchCounts::sum(std::uint64_t AccessCount::* measure,
                                std::string_view kinds) const {
  std::uint64_t total = 0;
  for (const Access& access : accesses) {
    if (is_listed(access.space_name, kinds) && is_listed(access.action_name, kinds))
      total += access.*measure;
  }
  return total;
}

std::vector<LaunchCounts> read_launch_counts(const report::Profile& profile) {
  std::vector<LaunchCounts> launches;
  profile.each<CountedLaunch>(
      [&](const CountedLaunch& launch) { launches.push_back({launch, profile[launch.shape]}); });
  std::ranges::stable_sort(launches, {}, &LaunchCounts::time);

  std::unordered_map<Id<CountedLaunch>, LaunchCounts*> by_id;
  for (LaunchCounts& launch : launches) by_id[launch.id] = &launch;
  profile.each<OpcodeCount>([&](const OpcodeCount& count) {
    if (LaunchCounts* launch = by_id[count.launch]) {
      launch->opcodes.push_back({count, profile.text(count.opcode), profile.text(count.input)});
    }
  });
  profile.each<AccessCount>([&](const AccessCount& count) {
    if (LaunchCounts* launch = by_id[count.launch]) {
      launch->accesses.push_back({count, profile.text(count.space), profile.text(count.action)});
    }
  });
  for (LaunchCounts& launch : launches) {
    std::ranges::stable_sort(launch.opcodes, std::greater{}, &OpcodeCount::warps);
    if (launch.problem.empty() && (launch.opcodes.size() != launch.opcode_rows ||
                                   launch.accesses.size() != launch.access_rows.value_or(0))) {
      launch.problem = "some of its counts were lost";
    }
  }
  return launches;
}

std::vector<Notice> counting_notices(const report::Profile& profile) {
  std::map<std::string, std::vector<std::string>> missing;
  std::vector<std::string> partial;
  const std::vector<LaunchCounts> launches = read_launch_counts(profile);
  for (const LaunchCounts& launch : launches) {
    const std::string name(profile.text(launch.kernel.base_name));
    if (!launch.problem.empty()) missing[launch.problem].push_back(name);
    if (launch.problem.empty() && launch.lower_bound) partial.push_back(name);
  }

  std::vector<Notice> notices;
  notices.reserve(missing.size());
  for (const auto& [problem, kernels] : missing) {
    notices.push_back(make_notice(cause::not_counted,
                                  sformat("{}: {}.", describe(kernels), problem), kernels.size()));
  }
  if (!partial.empty()) {
    notices.push_back(make_notice(cause::counted_in_part, describe(partial) + ".", partial.size()));
  }
  std::map<std::string, std::vector<std::string>> unmeasured;
  const auto measured = profile.all<MeasuredLaunch>();
  for (const MeasuredLaunch& launch : measured) {
    if (!launch.problem.empty())
      unmeasured[launch.problem].emplace_back(profile.text(profile[launch.shape].base_name));
  }
  for (const auto& [problem, kernels] : unmeasured) {
    notices.push_back(make_notice(cause::no_hardware_counters,
                                  sformat("{}: {}.", describe(kernels), problem), kernels.size()));
  }
  const auto asked = [](const Run& run) { return !run.metrics.empty(); };
  // Any other notice explains it better.
  if (launches.empty() && measured.empty() && std::ranges::any_of(profile.all<Run>(), asked) &&
      profile.all<Notice>().empty()) {
    notices.push_back(make_notice(cause::no_launch_chosen, ""));
  }
  return notices;
}

}  // namespace warpmeter::analysis
