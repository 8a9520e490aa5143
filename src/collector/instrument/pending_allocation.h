// One of the program's allocation calls, from its entry callback to its exit callback. GPU memory
// that warpmeter holds must never be the reason why such a call fails.
#pragma once

#include "collector/instrument/state.h"

namespace warpmeter::instrument {

class PendingAllocation {
 public:
  // `bytes` is nullopt if the call's parameters do not give the size.
  explicit PendingAllocation(std::optional<std::size_t> bytes) : bytes_(bytes) {}
  PendingAllocation(const PendingAllocation&) = delete;
  PendingAllocation& operator=(const PendingAllocation&) = delete;
  ~PendingAllocation();

  // Frees warpmeter's memory on `gpu` if the allocation may need it, and then admits the call.
  [[nodiscard]] CallGate::Admission make_room_on(GpuState& gpu);
  // Returns whether some GPU stayed busy for so long that memory which is needed was not freed.
  [[nodiscard]] bool timed_out() const { return timed_out_; }

 private:
  const std::optional<std::size_t> bytes_;
  std::vector<GpuState*> gpus_;
  bool timed_out_ = false;
};

}  // namespace warpmeter::instrument
