#include "run/metric_plan.h"

#include <algorithm>
#include <set>

#include "base/text.h"

namespace warpmeter::run {
namespace {

using analysis::Basis;
using analysis::MetricRequest;

// Which of the requested metrics go to the hardware counters.
enum class HardwareUse : std::uint8_t { none, where_preferred, wherever_possible };

HardwareUse hardware_use_for(const analysis::MetricRequests& requests, CounterMode mode) {
  if (mode == CounterMode::hardware) return HardwareUse::wherever_possible;
  if (mode == CounterMode::software) return HardwareUse::none;
  return std::ranges::any_of(requests, &MetricRequest::prefers_hardware)
             ? HardwareUse::where_preferred
             : HardwareUse::none;
}

bool comes_from_hardware(const MetricRequest& request, HardwareUse use) {
  switch (use) {
    case HardwareUse::none:
      return false;
    case HardwareUse::where_preferred:
      // The range profiler also times each launch that it measures.
      return request.prefers_hardware() || request.metric->name == analysis::duration_metric;
    case HardwareUse::wherever_possible:
      return request.needs_hardware() || request.metric->is_in_hardware();
  }
  return false;
}

}  // namespace

void plan_metric_collection(const analysis::MetricRequests& requests, CounterMode mode,
                            capture::Settings& settings) {
  const HardwareUse use = hardware_use_for(requests, mode);
  Words from_hardware;
  std::set<Basis> from_probes;
  for (const MetricRequest& request : requests) {
    if (comes_from_hardware(request, use)) {
      if (std::ranges::count(from_hardware, request.hardware_name()) == 0)
        from_hardware.emplace_back(request.hardware_name());
    } else if (request.metric->basis != Basis::shape) {  // the shape comes with every launch
      from_probes.insert(request.metric->basis);
    }
  }

  settings.hardware_metrics = join(from_hardware, ",");
  settings.fall_back_to_probes = mode != CounterMode::hardware;
  // Where hardware counters fail, the model stands in for them. The verdict on accesses needs it
  // too, to tell which of them matter.
  settings.modelled = from_probes.contains(Basis::model) || from_probes.contains(Basis::accesses) ||
                      (settings.fall_back_to_probes && !from_hardware.empty());
  if (from_hardware.empty()) {
    settings.probes = true;
    settings.timed = from_probes.contains(Basis::time) || from_probes.contains(Basis::model);
  } else {
    settings.probes = !from_probes.empty();
    settings.timed = true;
  }
  // Timing a counted launch means replaying it, and the access probes record what to restore.
  settings.accesses = settings.timed || from_probes.contains(Basis::accesses);
}

}  // namespace warpmeter::run
