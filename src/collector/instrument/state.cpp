#include "collector/instrument/state.h"

namespace warpmeter::instrument {

GpuState::GpuState(ProcessState& process, CUdevice ordinal)
    : shared(process),
      device(ordinal),
      idle(shared.driver, gate, shared.waiting, shared.captures),
      kernels(shared.driver, shared.modules, shared.selection, shared.settings),
      twins(shared.driver, kernels, idle, shared.own_activity, shared.settings,
            shared.cupti.library.path()),
      restore_kernel(shared.driver, shared.own_activity),
      meter(shared.cupti, device, shared.settings.hardware_metrics, shared.serialize_kernels) {}

std::unique_lock<CallGate> GpuState::lock() {
  std::unique_lock held(gate);
  const std::uint64_t generation = shared.modules.generation();
  if (std::exchange(generation_, generation) == generation) return held;
  kernels.forget_unloaded();
  for (CUcontext context : shared.modules.ended_after(contexts_ended_)) {
    ++contexts_ended_;
    shared.readings.context_ended(context);
    twins.context_ended(context);
    restore_kernel.context_ended(context);
    idle.context_ended(context);
    for (Snapshot& snapshot : stranded) snapshot.context_ended(context);
  }
  return held;
}

bool GpuState::holds_memory() const {
  return twins.any_loaded() || restore_kernel.is_loaded() || !stranded.empty();
}

// It is done on a thread of ours, since the program's may have another GPU's context or none, and
// since what we free would otherwise get the correlation id of the program's allocation.
bool GpuState::make_room(std::optional<std::size_t> bytes) {
  if (!holds_memory()) return true;
  bool has_room = true;
  run_on_own_thread([&] {
    const RelaxedCapture relaxed(shared.driver);
    try {
      shared.driver.set_context(idle.any_context());
      const std::size_t free = free_memory(shared.driver);
      const std::size_t left = free - std::min<std::size_t>(free, bytes_being_allocated);
      if (bytes && *bytes < left && left - *bytes >= memory_reserve) return;
      // We hold less than the reserve, so a larger shortfall is not our doing.
      has_room = !bytes || *bytes < left || *bytes - left > memory_reserve;
      idle.await();
      stranded.clear();
      twins.release_all();
      restore_kernel.unload_all();
      has_room = true;
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): `has_room` tells
    }
  }).get();
  return has_room;
}

}  // namespace warpmeter::instrument
