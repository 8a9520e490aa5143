#include "collector/instrument/pass_memory.h"

#include "base/units.h"

namespace warpmeter::instrument {

// Half of the free memory is left to other processes, whose allocations cannot be blocked.
CUdeviceptr PassMemory::allocate(CUcontext context, std::size_t bytes, std::string_view purpose) {
  for (Allocation& kept : allocations_) {
    if (kept.context == context && kept.bytes >= bytes && !std::exchange(kept.is_in_use, true))
      return kept.memory.address();
  }
  if (bytes > require_memory_reserve(driver_) / 2) {
    throw Error("{} would take {}, over half of the GPU's free memory", purpose,
                format_bytes(static_cast<double>(bytes)));
  }
  allocations_.push_front({DeviceMemory(driver_, bytes, purpose), context, bytes});
  return allocations_.front().memory.address();
}

void PassMemory::release() {
  constexpr std::size_t most_kept_bytes = std::size_t{16} << 20U;
  bool has_kept = false;
  allocations_.remove_if([&](Allocation& allocation) {
    allocation.is_in_use = false;
    return allocation.bytes > most_kept_bytes || std::exchange(has_kept, true);
  });
}

void PassMemory::context_ended(CUcontext context) {
  allocations_.remove_if([&](Allocation& allocation) {
    if (allocation.context == context) allocation.memory.forget();
    return allocation.context == context;
  });
}

}  // namespace warpmeter::instrument
