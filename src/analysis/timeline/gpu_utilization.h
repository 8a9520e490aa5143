// How much of the time each GPU had work from the profiled processes.
#pragma once

#include "report/profile.h"

namespace warpmeter::analysis {

// Covers the time from a GPU's first work to its last. Overlapping work is counted once. A gap is
// not counted as idle while no capture window was open, or while warpmeter was measuring a launch.
struct GpuUtilization {
  Device device;
  Duration busy{};
  Duration idle{};
  bool estimated = false;  // some of the work had unreliable timestamps, or none
};

// Returns a key that is equal for all streams of one physical GPU. Without UUIDs, different reports
// are assumed to have used different GPUs.
std::string gpu_key(const report::Profile& profile, const Stream& stream);

std::vector<GpuUtilization> gpu_utilization(const report::Profile& profile);

}  // namespace warpmeter::analysis
