#include "collector/activity/activity.h"

#include "model/records.h"

namespace warpmeter::collector {
namespace {

Dim3 to_dim3(auto x, auto y, auto z) {
  return {static_cast<std::uint32_t>(x), static_cast<std::uint32_t>(y),
          static_cast<std::uint32_t>(z)};
}

}  // namespace

std::string_view kernel_name(const nvidia::KernelRecord& record) {
  return record.name != nullptr ? record.name : "(unnamed kernel)";
}

Shape kernel_shape(const nvidia::KernelRecord& record) {
  return {.grid = to_dim3(record.gridX, record.gridY, record.gridZ),
          .block = to_dim3(record.blockX, record.blockY, record.blockZ),
          .cluster = to_dim3(record.clusterX, record.clusterY, record.clusterZ),
          .registers = record.registersPerThread,
          .static_shared = static_cast<std::uint32_t>(record.staticSharedMemory),
          .dynamic_shared = static_cast<std::uint32_t>(record.dynamicSharedMemory),
          .local_per_thread = record.localMemoryPerThread};
}

std::optional<Instant> TimestampConverter::instant_of(std::uint64_t timestamp) const {
  Instant time;
  const auto elapsed = timestamp - static_cast<std::uint64_t>(origin_.count());
  if (timestamp == 0 || !field_from_integer(static_cast<std::int64_t>(elapsed), time))
    return std::nullopt;
  return time;
}

}  // namespace warpmeter::collector
