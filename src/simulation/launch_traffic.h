// What a launch asks of L2 and DRAM besides its loads and stores. In a kernel of a few
// microseconds, that is most of the traffic.
#pragma once

#include "model/gpu_architectures.h"
#include "model/modelling.h"
#include "sass/access.h"

namespace warpmeter::simulation {

// The fetches of its code and its bank of parameters. The figures are from ncu's counters for the
// GPCs' instruction caches, on an H100. Every GPC reads every sector, however few blocks there are,
// and after a flush each partition of L2 misses it once.
inline ModelledAccess code_traffic(const ModelledLaunch& launch) {
  constexpr std::uint64_t parameter_bytes = 2560;
  constexpr std::uint64_t gpcs = 8;
  constexpr std::uint64_t partitions = 2;
  const std::uint64_t bytes = launch.code_bytes + parameter_bytes;
  const std::uint64_t sectors = bytes / sass::sector_bytes;
  ModelledAccess traffic;
  traffic.l2_lookups = gpcs * sectors;
  traffic.l2_misses = launch.l2_was_flushed ? partitions * sectors : 0;
  traffic.dram_bytes_read = launch.l2_was_flushed ? bytes : 0;
  return traffic;
}

// A launch ends with two fences, for the GPU's memory and for the host's. Each SM sends them to
// each slice of L2, which passes them on to the other partition. ncu counts them as hits, and as
// lts__t_sectors_op_membar. They are left out on GPUs where that has not been seen.
inline std::uint64_t closing_fence_sectors(const ModelledLaunch& launch) {
  constexpr std::uint64_t fences = 2;
  const GpuArchitecture* gpu = find_gpu_architecture(static_cast<int>(launch.architecture));
  if (gpu == nullptr || !gpu->memory || !gpu->memory->calibrated) return 0;
  const std::uint64_t slices = launch.dram_bus_bits / gpu->memory->bus_bits_per_slice;
  return fences * launch.sm_count * slices * gpu->memory->l2_partitions;
}

inline ModelledAccess launch_traffic(const ModelledLaunch& launch) {
  ModelledAccess traffic = code_traffic(launch);
  traffic.l2_lookups += closing_fence_sectors(launch);
  return traffic;
}

}  // namespace warpmeter::simulation
