#include "collector/instrument/residency_pass.h"

namespace warpmeter::instrument {

// The delegation makes the destructor release the claim if the body throws.
ResidencyPass::ResidencyPass(GpuState& gpu, const std::shared_ptr<Kernel>& kernel,
                             const StreamKey& stream)
    : ResidencyPass(gpu, gpu.instrumented_kernels.claim_for_residency(kernel, stream)) {
  probed_->refresh_constants(driver_);
  driver_.check(driver_.set_async(probed_->counters, 0, probed_->memory_bytes(), stream.handle),
                "clear its residency table");
}

CUresult ResidencyPass::launch(LaunchCall call) const {
  call.launch.function = probed_->function;
  return relaunch(driver_, call, probed_->stream.handle);
}

Residency ResidencyPass::result(const Launch& launch) const {
  namespace residency = sass::residency;
  gpu_.idle_barrier.await_own_work(probed_->stream.handle);
  Residency sum;
  gpu_.process.readback.read_memory(
      *probed_, probed_->counters, residency::table_bytes, [&](std::span<std::byte> table) {
        sum = residency::summarize(
            {reinterpret_cast<const residency::Slot*>(table.data()), residency::slots},
            launch.blocks() * launch.warps_per_block());
      });
  return sum;
}

}  // namespace warpmeter::instrument
