#include "analysis/overview.h"

namespace warpmeter::analysis {

Overview overview_of(const Profile& profile) {
  Overview overview{.runs = profile.all<Run>(),
                    .ends = profile.all<RunEnd>(),
                    .cuda_processes = profile.all<CudaUse>().size(),
                    .gpus = gpu_use(profile),
                    .kernels = kernel_totals(profile),
                    .transfers = transfer_totals(profile),
                    .calls = call_totals(profile)};
  if (Ranges ranges(profile); !ranges.empty()) {
    overview.ranges = ranges.totals();
    Launches launches = read_launches(profile);
    ranges.follow_autograd(profile, launches);
    overview.projections = std::move(ranges).project(std::move(launches));
  }
  return overview;
}

}  // namespace warpmeter::analysis
