// The GPU memory that a launch needs only for its passes: its snapshot, and the buffer that flushes
// L2.
#pragma once

#include <list>

#include "collector/instrument/device_memory.h"

namespace warpmeter::instrument {

// The caller must hold the lock of the GPU's gate.
class PassMemory {
 public:
  explicit PassMemory(const nvidia::LaunchDriver& driver) : driver_(driver) {}

  // The memory is valid until `release`. `context` must be current. `purpose` is a noun phrase for
  // the message of the Error that is thrown on failure.
  CUdeviceptr allocate(CUcontext context, std::size_t bytes, std::string_view purpose);

  // These two need an idle GPU. `release` may keep one small allocation for the next launch, since
  // allocating and freeing take longer than all the passes of a tiny kernel.
  void release();
  void free_all() { allocations_.clear(); }

  [[nodiscard]] bool is_empty() const { return allocations_.empty(); }
  void context_ended(CUcontext context);

 private:
  struct Allocation {
    DeviceMemory memory;
    CUcontext context = nullptr;
    std::size_t bytes = 0;
    bool is_in_use = true;
  };

  const nvidia::LaunchDriver& driver_;
  std::list<Allocation> allocations_;  // the latest first
};

}  // namespace warpmeter::instrument
