// Saves and restores a launch's memory, so that the launch can be replayed.
//
// First the allocations that the kernel's arguments point into are saved. The instrumented kernel
// then runs as the program's launch, and marks each byte that it writes. The marked bytes are
// restored only if all of them were saved. Otherwise nothing is touched, and the instrumented
// kernel's output stands.
#pragma once

#include "collector/instrument/device_memory.h"
#include "collector/instrument/driver_calls.h"
#include "collector/instrument/instrumented_kernels.h"
#include "collector/instrument/restore_kernel.h"

namespace warpmeter::instrument {

// Create, use and destroy a Snapshot only with exclusive access to the GPU.
class Snapshot {
 public:
  // Saves the memory, and points the instrumented kernel's write map to the marks. Call it after
  // CounterReadback::begin, which clears that map. Throws Error, with the reason, on failure.
  Snapshot(const nvidia::LaunchDriver& driver, const InstrumentedKernel& instrumented,
           const LaunchCall& call);

  // Call it once the instrumented kernel has finished. Throws Error if it wrote an unsaved byte.
  void require_complete(const sass::InstructionCounts& counts) const;
  // Queues the restore kernel. This may be repeated. If it throws, memory is unchanged.
  void restore(const RestoreKernel& kernel) const;

  void context_ended(CUcontext context);

 private:
  using Region = RestoreKernel::Region;

  void add_allocation_at(CUdeviceptr address);
  void allocate();
  void save(const InstrumentedKernel& instrumented) const;
  [[nodiscard]] CUdeviceptr marks_of(std::uint64_t page) const;
  [[nodiscard]] bool has_unsaved_marks(std::uint64_t page) const;

  const nvidia::LaunchDriver& driver_;
  const StreamKey stream_;
  std::vector<Region> regions_;
  std::vector<std::uint64_t> pages_;  // the pages that the regions touch, sorted
  std::optional<DeviceMemory> memory_;
  CUdeviceptr marks_ = 0;  // the marks of `pages_`, in the same order
  CUdeviceptr table_ = 0;  // the copy of `regions_` in GPU memory
};

}  // namespace warpmeter::instrument
