#include "analysis/timeline/kernel_activity.h"

#include <algorithm>

#include "analysis/metrics/occupancy.h"
#include "analysis/metrics/speed_of_light.h"
#include "base/text.h"

namespace warpmeter::analysis {
namespace {

// The means over a transformer's training step on an H100, for kernels that fill the GPU.
constexpr double usual_tensor_percent = 70;
constexpr double usual_tensor_kernel_dram_percent = 33;
constexpr double usual_dram_percent = 75;
constexpr double usual_occupancy_share = 0.85;
constexpr double occupancy_to_saturate_dram = 40;
// The SMs are idle for about this long at the two ends of a kernel.
constexpr Duration ramp = std::chrono::microseconds(2);

// The marks of tensor-core kernels in the names that cuBLAS, cuDNN, CUTLASS and PyTorch give.
constexpr std::string_view tensor_kernel_marks =
    "nvjet xmma tensorop wmma s1688 h1688 s16816 h16816 i8816 flash_ fmha sdpa triton_tem_";

bool has_tensor_name(std::string_view name) {
  return std::ranges::any_of(split(tensor_kernel_marks, ' '),
                             [&](std::string_view mark) { return contains(name, mark); });
}

KernelActivity activity_from_shape(const Shape& shape, const Device& device,
                                   std::string_view name) {
  const double sms = device.sm_count > 0 ? std::min(shape.grid.size() / device.sm_count, 1.0) : 1;
  KernelActivity activity{.sm_active = 100 * sms};
  if (const auto occupancy = occupancy_of(shape, device))
    activity.occupancy =
        occupancy->percent * std::min(occupancy->waves.value_or(1), 1.0) * usual_occupancy_share;
  if (has_tensor_name(name)) {
    activity.tensor = usual_tensor_percent * sms;
    activity.dram = usual_tensor_kernel_dram_percent * sms;
  } else {
    activity.dram =
        usual_dram_percent * std::min(activity.occupancy / occupancy_to_saturate_dram, 1.0);
  }
  return activity;
}

}  // namespace

KernelActivities::KernelActivities(const report::Profile& profile) : profile_(profile) {
  for (const KernelAnalysis& launch : read_kernel_analyses(profile)) {
    const auto modelled = speed_of_light(launch);
    if (!modelled) continue;
    Modelled& known = modelled_[launch.kernel.id];
    known.dram = modelled->loads[Unit::dram].value();
    if (modelled->loads[Unit::compute].value())
      known.tensor = std::min(
          100 * modelled->pipes[simulation::Pipe::tensor] / modelled->elapsed_cycles, 100.0);
    const auto warps = achieved_warps(launch);
    if (!launch.residency || !warps) continue;
    known.sm_active = 100 * modelled->active_cycles / modelled->elapsed_cycles;
    known.occupancy = *known.sm_active * *warps * sass::warp_size /
                      launch.sm_rates().value().architecture->limits.threads;
  }
}

KernelActivity KernelActivities::of(const Kernel& kernel) {
  const auto [entry, added] = from_shape_.try_emplace({kernel.shape, kernel.stream});
  if (added) {
    const Shape& shape = profile_[kernel.shape];
    entry->second = activity_from_shape(shape, profile_.device_of(profile_[kernel.stream]),
                                        profile_.text(shape.name));
  }
  const double seconds = to_seconds(kernel.duration.value_or(Duration{}));
  const double share = seconds / (seconds + to_seconds(ramp));
  const KernelActivity& usual = entry->second;
  const Modelled& known = modelled_[kernel.shape];
  return {known.sm_active.value_or(share * usual.sm_active),
          known.occupancy.value_or(share * usual.occupancy),
          known.tensor.value_or(share * usual.tensor), known.dram.value_or(share * usual.dram)};
}

}  // namespace warpmeter::analysis
