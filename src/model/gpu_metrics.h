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
inline constexpr std::string_view nothing = "missing";
}  // namespace metric_source

namespace gpu_metric {
inline constexpr std::string_view busy = "GPU Busy";
inline constexpr std::string_view clock = "SM Clock";
inline constexpr std::string_view pcie_in = "PCIe RX";
inline constexpr std::string_view pcie_out = "PCIe TX";
}  // namespace gpu_metric

}  // namespace warpmeter
