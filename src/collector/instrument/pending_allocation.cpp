#include "collector/instrument/pending_allocation.h"

namespace warpmeter::instrument {
namespace {

using namespace std::chrono_literals;

// How long an allocation that needs warpmeter's memory waits for a chance to free that memory.
constexpr Duration make_room_timeout = 1s;

}  // namespace

PendingAllocation::~PendingAllocation() {
  for (GpuState* gpu : gpus_) gpu->bytes_being_allocated -= bytes_.value_or(0);
}

CallGate::Admission PendingAllocation::make_room_on(GpuState& gpu) {
  auto lock = gpu.lock();
  const MonotonicTime deadline = monotonic_now() + make_room_timeout;
  while (!timed_out_ && !gpu.make_room(bytes_)) {
    timed_out_ = monotonic_now() > deadline;
    lock.unlock();
    std::this_thread::sleep_for(1ms);
    lock = gpu.lock();
  }
  gpu.bytes_being_allocated += bytes_.value_or(0);
  gpus_.push_back(&gpu);
  return gpu.gate.admit();
}

}  // namespace warpmeter::instrument
