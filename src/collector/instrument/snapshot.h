// Undoes a launch, so that it can be run again to be timed or measured.
//
// The allocations that its arguments point into are saved first. Its twin then runs as the
// program's launch, and marks each byte that it writes. Only if all of those were saved are they
// put back. Otherwise nothing is touched, and the twin's results stand.
#pragma once

#include "collector/instrument/device_memory.h"
#include "collector/instrument/driver_calls.h"
#include "collector/instrument/instrumented_kernels.h"
#include "collector/instrument/restore_kernel.h"

namespace warpmeter::instrument {

// Make, use and destroy one only while the GPU is ours alone.
class Snapshot {
 public:
  // Saves the memory, and points the twin's write map to the marks. The twin's memory must have
  // been cleared. Throws Error, with the reason, if the launch could not be undone.
  Snapshot(const nvidia::LaunchDriver& driver, const InstrumentedKernel& twin,
           const LaunchCall& call);

  // Once the twin has finished. Throws Error unless all that it wrote had been saved.
  void require_complete(const sass::InstructionCounts& tally) const;
  // Queues the undoing. It may be repeated. If this throws, nothing is changed.
  void restore(const RestoreKernel& kernel) const;

  void context_ended(CUcontext context);

 private:
  using Region = RestoreKernel::Region;

  void include(CUdeviceptr address);
  void allocate();
  void save(const InstrumentedKernel& twin) const;
  [[nodiscard]] CUdeviceptr marks_of(std::uint64_t page) const;
  [[nodiscard]] bool has_unsaved_marks(std::uint64_t page) const;

  const nvidia::LaunchDriver& driver_;
  const StreamKey queue_;
  std::vector<Region> regions_;
  std::vector<std::uint64_t> pages_;  // that the regions touch, in order
  std::optional<DeviceMemory> memory_;
  CUdeviceptr marks_ = 0;  // of those pages, one after another
  CUdeviceptr table_ = 0;  // of the regions
};

}  // namespace warpmeter::instrument
