// The sources of `run --gpu-metrics`, in order of preference, and the GPU metrics that analysis
// looks up by name.
#pragma once

#include <string_view>

namespace warpmeter {

namespace metric_source {
inline constexpr std::string_view pm = "pm-sampling";
inline constexpr std::string_view gpm = "gpm";
inline constexpr std::string_view dcgm = "dcgm";
inline constexpr std::string_view nvml = "nvml";
inline constexpr std::string_view trace = "trace";
inline constexpr std::string_view modelled = "modelled";
inline constexpr std::string_view nothing = "missing";

// Whether a series has no samples in its report, and is computed from the trace when it is read.
constexpr bool is_computed(std::string_view source) {
  return source == trace || source == modelled;
}
}  // namespace metric_source

namespace gpu_metric {
inline constexpr std::string_view sm_active = "SM Active";
inline constexpr std::string_view tensor = "Tensor Active";
inline constexpr std::string_view dram = "DRAM Bandwidth";
inline constexpr std::string_view occupancy = "SM Occupancy";
inline constexpr std::string_view busy = "GPU Busy";
inline constexpr std::string_view clock = "SM Clock";
inline constexpr std::string_view pcie_in = "PCIe RX";
inline constexpr std::string_view pcie_out = "PCIe TX";
}  // namespace gpu_metric

}  // namespace warpmeter
