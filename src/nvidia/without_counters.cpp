// Stubs for builds against headers older than CUDA 12.6, such as Debian 12's, which declare neither
// the range profiler nor PM sampling.

#if !WARPMETER_COUNTERS

#include "nvidia/pm_sampler.h"
#include "nvidia/range_profiler.h"

namespace warpmeter::nvidia {

constexpr const char* newer_build = "a warpmeter built with the headers of CUDA 12.6 or later";

std::unique_ptr<RangeProfiler> RangeProfiler::open(const Cupti&, CUcontext, CUdevice,
                                                   const std::vector<std::string>&, Ranges) {
  throw Error("{} {}", too_old_prefix, newer_build);
}

std::unique_ptr<PmSampler> PmSampler::open(const Cupti&, CUdevice,
                                           std::span<const MetricAlternatives>, Duration) {
  throw Error("{} {}", too_old_prefix, newer_build);
}

}  // namespace warpmeter::nvidia

#endif
