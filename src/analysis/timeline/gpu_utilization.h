// How much of the time each GPU had work from the profiled processes.
#pragma once

#include "report/profile.h"

namespace warpmeter::analysis {

// Between a GPU's first work and its last. Overlapping work counts once, and time when no capture
// window was open counts as neither.
struct GpuUtilization {
  Device device;
  Duration busy{};
  Duration idle{};
  bool estimated = false;  // some of its work had doubtful times, or none
};

// Equal for the streams of one GPU. Without UUIDs, each report is taken to have its own GPUs.
std::string gpu_key(const report::Profile& profile, const Stream& stream);

std::vector<GpuUtilization> gpu_utilization(const report::Profile& profile);

}  // namespace warpmeter::analysis
