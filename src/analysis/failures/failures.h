// Why a run died: a fault on the GPU, a lack of memory, or a hang.
#pragma once

#include <variant>

#include "analysis/failures/cuda_errors.h"
#include "analysis/failures/hangs.h"
#include "analysis/failures/refusals.h"
#include "analysis/memory/memory_use.h"

namespace warpmeter::analysis {

struct GpuFault {
  static constexpr std::string_view id = "gpu-fault";

  ApiCall call;                         // the first to report it
  std::vector<PendingWork> candidates;  // the first unfinished kernel of each stream

  [[nodiscard]] FaultKind kind() const { return static_cast<FaultKind>(call.result); }
};

struct OutOfMemory {
  static constexpr std::string_view id = "out-of-memory";

  FailedAllocation request;
  std::int64_t launches_after = 0;
  std::optional<MemoryUse> memory;  // Its end is the moment of the request.
};

struct Failure {
  ProcessId process;
  Instant time;
  std::variant<GpuFault, OutOfMemory, Hang> cause;

  [[nodiscard]] std::string_view id() const {
    return std::visit([](const auto& each) { return each.id; }, cause);
  }
};

struct Failures {
  // At most one for each process. Hangs come last, since the other ranks wait for one that died.
  std::vector<Failure> failures;
  std::vector<FailedCalls> calls;
  std::vector<Refusals> survived;  // of the processes that did not die of them
  // False if there is no failure, or if the run got over it and exited with status 0.
  bool ended_run = false;

  // Returns the moments of the faults and of the fatal requests for memory.
  [[nodiscard]] FailureTimes times() const;
  // Whether a fault or a hang is the reason why this process has unfinished work.
  [[nodiscard]] bool explains_unfinished_work(ProcessId process) const;
};

// The result points into the profile, which must outlive it.
Failures find_failures(const Profile& profile);

}  // namespace warpmeter::analysis
