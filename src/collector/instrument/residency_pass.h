// The replay in which probes time the warps of a launch. See sass/residency.h.
#pragma once

#include "collector/instrument/driver_calls.h"
#include "collector/instrument/state.h"

namespace warpmeter::instrument {

// Create, use and destroy it only with exclusive access to the GPU. Each function but `launch`
// throws Error, with the reason, on failure.
class ResidencyPass {
 public:
  // Loads the probed kernel if necessary, and queues the work that must precede it.
  ResidencyPass(GpuState& gpu, const std::shared_ptr<Kernel>& kernel, const StreamKey& stream);
  ResidencyPass(const ResidencyPass&) = delete;
  ResidencyPass& operator=(const ResidencyPass&) = delete;
  ~ResidencyPass() { probed_->claimed = false; }

  [[nodiscard]] CUresult launch(LaunchCall call) const;
  // Waits for the launch.
  [[nodiscard]] Residency result(const Launch& launch) const;

 private:
  ResidencyPass(GpuState& gpu, std::shared_ptr<InstrumentedKernel> probed)
      : gpu_(gpu), driver_(gpu.process.driver), probed_(std::move(probed)) {}

  GpuState& gpu_;
  const nvidia::LaunchDriver& driver_;
  const std::shared_ptr<InstrumentedKernel> probed_;
};

}  // namespace warpmeter::instrument
