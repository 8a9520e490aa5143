#include "analysis/failures/failures.h"

#include <algorithm>

#include "analysis/timeline/capture_windows.h"

namespace warpmeter::analysis {
namespace {

bool has_failure(const Failures& found, ProcessId process) {
  return std::ranges::count(found.failures, process, &Failure::process) > 0;
}

bool exited_cleanly(const Profile& profile, ProcessId process) {
  const auto end = end_of_run(profile, process);
  return end && !end->signal && end->exit_code == 0;
}

void add_faults(const Profile& profile, Failures& found) {
  std::optional<std::map<ProcessId, PendingStreams>> pending;
  for (const FailedCalls& calls : found.calls) {
    if (!is_gpu_fault(calls.first.result) || has_failure(found, calls.process)) continue;
    if (!pending) pending = pending_work(profile);
    GpuFault fault{calls.first};
    // After the last window, the work that it left unfinished is no likelier than any other.
    if (calls.first.start <= capture_windows({calls.process}, profile.all<WindowEdge>()).back().end)
      fault.candidates = (*pending)[calls.process].first_kernels;
    found.failures.push_back({calls.process, calls.first.end(), std::move(fault)});
  }
}

// A call that failed does not say which GPU it asked, so that is known only if there is just one.
std::optional<MemoryUse> memory_asked_for(const FailedAllocation& request,
                                          const std::vector<MemoryUse>& uses) {
  const auto space = space_of(request.process, request.memory, request.device);
  const auto matches = [&](const MemoryUse& use) {
    return space ? use.space == *space : use.space.process == request.process && use.space.gpu();
  };
  if (std::ranges::count_if(uses, matches) != 1) return std::nullopt;
  return *std::ranges::find_if(uses, matches);
}

void add_refusals(const Profile& profile, Failures& found) {
  for (const auto& [process, refusals] : find_refusals(profile, found.calls)) {
    if (refusals.is_fatal && !has_failure(found, process)) {
      found.failures.push_back(
          {process, refusals.last.time, OutOfMemory{refusals.last, refusals.launches_after}});
    } else {
      found.survived.push_back(refusals);
    }
  }
  std::optional<std::vector<MemoryUse>> uses;
  for (Failure& failure : found.failures) {
    auto* shortage = std::get_if<OutOfMemory>(&failure.cause);
    if (shortage == nullptr) continue;
    if (!uses) uses = memory_use(profile, CallSites(profile), found.times());
    shortage->memory = memory_asked_for(shortage->request, *uses);
  }
}

}  // namespace

FailureTimes Failures::times() const {
  FailureTimes moments;
  for (const Failure& failure : failures) {
    if (!std::holds_alternative<Hang>(failure.cause)) moments[failure.process] = failure.time;
  }
  return moments;
}

bool Failures::explains_unfinished_work(ProcessId process) const {
  return std::ranges::any_of(failures, [&](const Failure& failure) {
    return failure.process == process && !std::holds_alternative<OutOfMemory>(failure.cause);
  });
}

Failures find_failures(const Profile& profile) {
  Failures found{.calls = failed_calls(profile)};
  add_faults(profile, found);
  const bool all_faulted = found.failures.size() >= profile.all<CudaUse>().size();
  add_refusals(profile, found);
  std::ranges::stable_sort(found.failures, {}, &Failure::time);
  // A program may exit while a kernel that it never meant to end is still running.
  for (auto& [process, hang] : find_hangs(profile)) {
    if (!has_failure(found, process) && !exited_cleanly(profile, process))
      found.failures.push_back({process, hang.time.start, std::move(hang)});
  }
  // A program that checks no errors exits with 0 after a fault.
  found.ended_run = std::ranges::any_of(found.failures, [&](const Failure& failure) {
    return !exited_cleanly(profile, failure.process) ||
           (all_faulted && std::holds_alternative<GpuFault>(failure.cause));
  });
  return found;
}

}  // namespace warpmeter::analysis
