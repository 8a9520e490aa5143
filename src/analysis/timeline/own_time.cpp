#include "analysis/timeline/own_time.h"

#include "analysis/metrics/kernel_metrics.h"

namespace warpmeter::analysis {

std::map<ProcessId, std::vector<Interval>> own_times(const report::Profile& profile) {
  if (!has_kernel_metrics(profile)) return {};
  std::map<std::pair<ProcessId, std::uint32_t>, Interval> launches;
  const auto extend = [](Interval& known, Interval more) {
    known = {std::min(known.start, more.start), std::max(known.end, more.end)};
  };
  profile.each<Kernel>([&](const Kernel& kernel) {
    if (!kernel.probed_duration) return;
    const Interval time{kernel.start, kernel.start + *kernel.probed_duration};
    extend(launches.try_emplace({profile[kernel.stream].process, kernel.correlation}, time)
               .first->second,
           time);
  });
  profile.each<ApiCall>([&](const ApiCall& call) {
    const auto launch = launches.find({profile[call.thread].process, call.correlation});
    if (launch != launches.end()) extend(launch->second, {call.start, call.end()});
  });
  std::map<ProcessId, std::vector<Interval>> by_process;
  for (const auto& [launch, time] : launches) by_process[launch.first].push_back(time);
  return by_process;
}

}  // namespace warpmeter::analysis
