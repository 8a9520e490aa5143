#include "analysis/metrics/occupancy.h"

#include <cuda_occupancy.h>

#include <algorithm>
#include <array>
#include <map>

#include "analysis/statistics.h"
#include "base/text.h"

namespace warpmeter::analysis {
namespace {

// What an SM holds, from the CUDA C++ Programming Guide's table of compute capabilities.
struct SmLimits {
  std::uint32_t capability = 0;
  int threads = 0;
  std::size_t shared_kib = 0;
  std::uint32_t rules = capability;  // one that allocates alike, and that CUDA 11.8's header knows
};

constexpr auto sm_limits = std::to_array<SmLimits>({
    {50, 2048, 64},
    {52, 2048, 96},
    {60, 2048, 64},
    {61, 2048, 96},
    {70, 2048, 96},
    {75, 1024, 64},
    {80, 2048, 164},
    {86, 1536, 100},
    {87, 1536, 164},
    {89, 1536, 100},
    {90, 2048, 228},
    {100, 2048, 228, 90},
    {103, 2048, 228, 90},
    {120, 1536, 100, 89},
});

cudaOccDeviceProp properties_of(const SmLimits& limits) {
  cudaOccDeviceProp gpu;
  gpu.computeMajor = static_cast<int>(limits.rules / 10);
  gpu.computeMinor = static_cast<int>(limits.rules % 10);
  gpu.maxThreadsPerBlock = 1024;
  gpu.maxThreadsPerMultiprocessor = limits.threads;
  gpu.regsPerBlock = gpu.regsPerMultiprocessor = 65'536;
  gpu.warpSize = 32;
  gpu.numSms = 1;
  gpu.sharedMemPerBlock = 49'152;
  gpu.sharedMemPerMultiprocessor = limits.shared_kib * 1024;
  gpu.reservedSharedMemPerBlock = limits.capability >= 80 ? 1024 : 0;
  gpu.sharedMemPerBlockOptin = gpu.sharedMemPerMultiprocessor - gpu.reservedSharedMemPerBlock;
  return gpu;
}

}  // namespace

std::optional<Occupancy> occupancy_of(const Shape& shape, const Device& device) {
  const auto* limits = std::ranges::find(
      sm_limits, device.compute_major * 10 + device.compute_minor, &SmLimits::capability);
  const double threads = shape.block.size();
  if (limits == sm_limits.end() || threads == 0 || threads > 1024 || shape.registers == 0 ||
      shape.registers > 255)
    return std::nullopt;

  // Some tools give only the sum of the two kinds of shared memory.
  const std::size_t shared = shape.shared();
  const cudaOccDeviceProp gpu = properties_of(*limits);
  const cudaOccDeviceState state;
  cudaOccFuncAttributes kernel;
  kernel.maxThreadsPerBlock = gpu.maxThreadsPerBlock;
  kernel.numRegs = static_cast<int>(shape.registers);
  kernel.shmemLimitConfig = FUNC_SHMEM_LIMIT_OPTIN;
  kernel.maxDynamicSharedSizeBytes = shared;
  cudaOccResult result{};
  if (cudaOccMaxActiveBlocksPerMultiprocessor(
          &result, &gpu, &kernel, &state, static_cast<int>(threads), shared) != CUDA_OCC_SUCCESS ||
      result.activeBlocksPerMultiprocessor == 0) {
    return std::nullopt;
  }

  const double blocks = result.activeBlocksPerMultiprocessor;
  const double warps = blocks * std::ceil(threads / 32);
  Occupancy occupancy{.percent = 100 * warps * 32 / limits->threads, .warps = warps};
  std::vector<std::string> causes;
  if ((result.limitingFactors & OCC_LIMIT_REGISTERS) != 0) causes.emplace_back("registers");
  if ((result.limitingFactors & OCC_LIMIT_SHARED_MEMORY) != 0) causes.emplace_back("shared memory");
  if ((result.limitingFactors & (OCC_LIMIT_WARPS | OCC_LIMIT_BLOCKS)) != 0)
    causes.emplace_back("block size");
  if (occupancy.percent < 100) occupancy.limited_by = join(causes, " and ");
  if (device.sm_count > 0) occupancy.waves = shape.grid.size() / (blocks * device.sm_count);
  occupancy.by_registers = result.blockLimitRegs;
  occupancy.by_shared_memory =
      std::min(result.blockLimitSharedMem, shared == 0 ? result.blockLimitBlocks : INT_MAX);
  occupancy.by_warps = result.blockLimitWarps;
  occupancy.by_blocks = result.blockLimitBlocks;
  return occupancy;
}

std::vector<ShapeSummary> summarize_shapes(const report::Profile& profile) {
  std::map<std::tuple<std::string_view, Shape, std::string>, ShapeSummary> groups;
  std::map<std::pair<ShapeId, StreamId>, ShapeSummary*> by_id;
  profile.each<Kernel>([&](const Kernel& kernel) {
    ShapeSummary*& use = by_id[{kernel.shape, kernel.stream}];
    if (use == nullptr) {
      const Shape& shape = profile[kernel.shape];
      const Device device = profile.device_of(profile[kernel.stream]);
      Shape figures = shape;  // ids differ between reports
      figures.id = {};
      figures.mangled_name = figures.name = figures.base_name = {};
      use = &groups[{profile.text(shape.name), figures, device.name}];
      if (use->launches == 0) *use = {.shape = shape, .occupancy = occupancy_of(shape, device)};
    }
    ++use->launches;
    if (kernel.duration)
      use->time = saturating_add(use->time.value_or(0), kernel.duration->count());
  });
  std::vector<ShapeSummary> uses;
  uses.reserve(groups.size());
  for (auto& [key, use] : groups) uses.push_back(std::move(use));
  std::ranges::stable_sort(uses, std::greater{}, &ShapeSummary::time);
  return uses;
}

Table kernel_occupancy(const report::Profile& profile) {
  const auto unless_zero = [](double number) { return number != 0 ? exact_cell(number) : Cell{}; };
  std::vector<Row> rows;
  for (const auto& [shape, launches, time, occupancy] : summarize_shapes(profile)) {
    rows.push_back({time ? Cell{*time} : Cell{}, launches, unless_zero(shape.grid.size()),
                    unless_zero(shape.block.size()), unless_zero(shape.registers), shape.shared(),
                    occupancy ? Decimal{occupancy->percent, 2} : Cell{},
                    occupancy && occupancy->waves ? Decimal{*occupancy->waves, 2} : Cell{},
                    occupancy ? occupancy->limited_by : Cell{},
                    std::string(profile.text(shape.name))});
  }
  return table_of({"Total Time (ns)", "Instances", "Blocks", "Threads", "Reg/Trd", "Shared (B)",
                   "Occupancy (%)", "Waves", "Limited By", "Name"},
                  std::move(rows));
}

}  // namespace warpmeter::analysis
