#include "analysis/timeline/kernel_activity.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "analysis/metrics/occupancy.h"
#include "analysis/metrics/speed_of_light.h"
#include "base/text.h"
#include "sass/address_trace.h"

namespace warpmeter::analysis {
namespace {

// The means over training steps on an H100 and an H200, for kernels that fill the GPU.
constexpr double usual_tensor_percent = 65;
constexpr double highest_dram_percent = 80;
constexpr double usual_occupancy_share = 0.85;
constexpr double usual_peak_gigabytes_per_second_per_sm = 25;  // if the GPU's is not known
// The SMs are idle for about this long at the two ends of a kernel.
constexpr Duration ramp = std::chrono::microseconds(2);

// Kernels of one kind move about as many bytes for each SM, unless DRAM holds them back.
struct KernelKind {
  std::string_view marks;  // any of these parts of a name
  double gigabytes_per_second_per_sm = 0;
  bool uses_tensor_cores = false;
  double idle_blocks = 0;
};

// The first match counts. The names are those of cuBLAS, cuDNN, CUTLASS, PyTorch and Inductor.
constexpr auto kernel_kinds = std::to_array<KernelKind>({
    {"nvjet xmma tensorop wmma s1688 h1688 s16816 h16816 i8816 flash_ fmha sdpa triton_tem_", 10,
     true},
    // Each tensor has a block of its own, and biases give theirs next to nothing to do.
    {"multi_tensor_apply", 30, false, 40},
    {"vectorized_elementwise fused_dropout softmax_warp triton_poi_", 27},
    {"unrolled_elementwise layer_norm GammaBeta nchwToNhwc nhwcToNchw", 14},
    {"batch_norm_backward_kernel batch_norm_collect_statistics_kernel pool_backward convolve sgemm",
     3.5},
    {"depthwise", 2},
});
constexpr KernelKind other_kernels{"", 11};

const KernelKind& kind_of(std::string_view name) {
  const auto* found = std::ranges::find_if(kernel_kinds, [&](const KernelKind& kind) {
    return std::ranges::any_of(split(kind.marks, ' '),
                               [&](std::string_view mark) { return contains(name, mark); });
  });
  return found != kernel_kinds.end() ? *found : other_kernels;
}

// The share of a kernel's time for which its SMs are busy. An SM with one block fewer than others
// ends sooner. That is in proportion if blocks take turns, and not at all if they run side by side
// at full speed, so this takes the middle.
double balance_of(double blocks_per_sm) {
  if (blocks_per_sm <= 1) return 1;
  return (1 + blocks_per_sm / std::ceil(blocks_per_sm)) / 2;
}

// As if each line that the launch uses came from DRAM once.
double dram_percent_if_cold(const KernelAnalysis& launch) {
  const double bytes =
      launch.modelled(&ModelledAccess::footprint) * sass::address_trace::line_bytes;
  const auto peak = peak_byte_rates(launch).dram;
  return peak && launch.duration ? 100 * bytes / *peak / (*launch.duration / 1e9) : 0;
}

}  // namespace

KernelActivity activity_from_shape(const Shape& shape, const Device& device,
                                   std::string_view name) {
  const KernelKind& kind = kind_of(name);
  const double blocks = shape.grid.size();
  const double busy_blocks = std::max(blocks - kind.idle_blocks, blocks / 4);
  const double blocks_per_sm = device.sm_count > 0 ? busy_blocks / device.sm_count : 1;
  const double sms = std::min(blocks_per_sm, 1.0);
  const double balance = balance_of(blocks_per_sm);
  KernelActivity activity{.sm_active = 100 * sms * balance};
  if (const auto occupancy = occupancy_of(shape, device)) {
    const double waves = occupancy->waves.value_or(1) * busy_blocks / std::max(blocks, 1.0);
    activity.occupancy = occupancy->percent * std::min(waves, usual_occupancy_share) * balance;
  }
  if (kind.uses_tensor_cores) activity.tensor = usual_tensor_percent * sms;
  const double peak =
      device.bytes_per_second > 0U && device.sm_count > 0
          ? static_cast<double>(device.bytes_per_second.value_or(0)) / 1e9 / device.sm_count
          : usual_peak_gigabytes_per_second_per_sm;
  activity.dram =
      std::min(100 * sms * kind.gigabytes_per_second_per_sm / peak, highest_dram_percent);
  return activity;
}

KernelActivities::KernelActivities(const report::Profile& profile) : profile_(profile) {
  for (const KernelAnalysis& launch : read_kernel_analyses(profile)) {
    const auto modelled = speed_of_light(launch);
    if (!modelled) continue;
    Modelled& known = modelled_[launch.kernel.id];
    known.dram = modelled->loads[Unit::dram].value();
    // The model finds in L2 any data that fits there. After other kernels, it may well be gone.
    if (known.dram == 0) {
      known.dram.reset();
      known.most_dram = dram_percent_if_cold(launch);
    }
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
          known.tensor.value_or(share * usual.tensor),
          known.dram.value_or(std::min(share * usual.dram, known.most_dram))};
}

}  // namespace warpmeter::analysis
