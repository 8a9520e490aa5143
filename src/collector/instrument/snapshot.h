// Saves and restores a launch's memory, so that the launch can be replayed.
//
// First the allocations that the kernel's arguments point into are saved. The instrumented kernel
// then runs as the program's launch, and marks each byte that it writes. The marked bytes are
// restored only if all of them were saved. Otherwise nothing is touched, and the instrumented
// kernel's output stands.
#pragma once

#include "collector/instrument/counter_readback.h"
#include "collector/instrument/driver_calls.h"
#include "collector/instrument/pass_memory.h"
#include "collector/instrument/replay_kernels.h"

namespace warpmeter::instrument {

// Create and use a Snapshot only with exclusive access to the GPU.
class Snapshot {
 public:
  // Saves the memory, and points the instrumented kernel's write map to the marks. Call it after
  // CounterReadback::begin, which clears that map. Throws Error, with the reason, on failure.
  Snapshot(const nvidia::LaunchDriver& driver, PassMemory& memory,
           const InstrumentedKernel& instrumented, const LaunchCall& call);

  // Call it once the instrumented kernel has finished. Throws Error if it wrote an unsaved byte.
  void require_complete(const sass::InstructionCounts& counts, CounterReadback& readback) const;
  // Queues the restore kernel. This may be repeated. If it throws, memory is unchanged.
  void restore(const ReplayKernels& kernels) const;

 private:
  using Region = ReplayKernels::Region;

  void add_allocation_at(CUdeviceptr address);
  void allocate(PassMemory& memory);
  void save() const;
  void upload_write_map() const;
  [[nodiscard]] CUdeviceptr marks_of(std::uint64_t page) const;
  [[nodiscard]] bool is_saved_whole(std::uint64_t page) const;
  void require_marks_saved(std::uint64_t page, std::span<sass::write_map::Word> words) const;

  const nvidia::LaunchDriver& driver_;
  const InstrumentedKernel& instrumented_;
  const StreamKey stream_;
  std::vector<Region> regions_;
  std::vector<std::uint64_t> pages_;  // the pages that the regions touch, sorted
  CUdeviceptr marks_ = 0;             // the marks of `pages_`, in the same order
  CUdeviceptr table_ = 0;             // the copy of `regions_` in GPU memory
};

}  // namespace warpmeter::instrument
