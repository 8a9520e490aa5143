// Ties each rank's collectives to the NCCL kernels that ran them.
#pragma once

#include "report/profile.h"

namespace warpmeter::analysis {

struct CollectiveCall : Collective {
  enum class State : std::uint8_t {
    no_kernel,  // it was captured into a graph, needed none, or its launch was not recorded
    finished,
    kernel_unfinished,
    not_returned,  // the thread was still in the call, or in the ncclGroupEnd that follows it
  };

  ProcessId process;
  State state = State::no_kernel;
  // The calls of a group have the same value: the start of the call that launches their kernels.
  Instant submitted;
  // Set only if the call has its kernels to itself, and they were timed.
  std::optional<Interval> on_gpu;
};

// Returns the calls in order of time.
std::vector<CollectiveCall> read_collective_calls(const report::Profile& profile);

}  // namespace warpmeter::analysis
