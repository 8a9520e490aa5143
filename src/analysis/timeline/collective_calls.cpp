#include "analysis/timeline/collective_calls.h"

#include <algorithm>
#include <map>

#include "analysis/timeline/communicators.h"
#include "base/sort.h"
#include "model/names.h"

namespace warpmeter::analysis {
namespace {

using CallState = CollectiveCall::State;

struct NcclLaunch {
  Kernel kernel;
  Instant called;
};

struct NcclThread {
  std::map<Instant, CollectiveCall*> calls;
  std::vector<NvtxEvent> ranges;
  std::vector<NcclLaunch> launches;
};

void assign_kernels(std::span<CollectiveCall* const> calls, std::span<const NcclLaunch> launches) {
  Interval time{Instant::max(), Instant::min()};
  bool is_timed = calls.size() == 1;
  CallState state = CallState::finished;
  for (const auto& [kernel, called] : launches) {
    time = {std::min(time.start, kernel.start), std::max(time.end, kernel.end())};
    is_timed = is_timed && kernel.placed();
    if (kernel.timing == Timing::unfinished) state = CallState::kernel_unfinished;
  }
  for (CollectiveCall* call : calls) {
    call->state = state;
    if (is_timed) call->on_gpu = time;
  }
}

// NCCL launches inside the call, or else inside the outermost ncclGroupEnd. A group that began
// before the capture window may have calls that were not recorded, so its kernels are not used.
void assign_by_ranges(const report::Profile& profile, NcclThread& thread) {
  sort_by(thread.ranges, &NvtxEvent::start);
  sort_by(thread.launches, &NcclLaunch::called);
  std::vector<CollectiveCall*> pending;
  int depth = 0;
  for (const NvtxEvent& range : thread.ranges) {
    const std::string_view name = profile.text(range.text);
    const auto call = thread.calls.find(range.start);
    if (name == "ncclGroupStart") {
      ++depth;
      continue;
    }
    if (name == "ncclGroupEnd") {
      depth = std::max(depth - 1, 0);
    } else if (call != thread.calls.end()) {
      pending.push_back(call->second);
    } else {
      continue;
    }
    const std::span<const NcclLaunch> inside(
        std::ranges::lower_bound(thread.launches, range.start, {}, &NcclLaunch::called),
        std::ranges::upper_bound(thread.launches,
                                 std::max(range.start, range.end.value_or(Instant::max())), {},
                                 &NcclLaunch::called));
    if (depth > 0 && inside.empty() && range.end) continue;
    if (!inside.empty()) assign_kernels(pending, inside);
    for (CollectiveCall* each : pending) {
      each->submitted = range.start;
      if (inside.empty() && !range.end) each->state = CallState::not_returned;
    }
    pending.clear();
    depth = 0;
  }
}

void fill_in_ranks(const report::Profile& profile, std::span<CollectiveCall> calls) {
  const auto lacks_size = [](const CollectiveCall& call) {
    return call.communicator && !call.ranks;
  };
  if (std::ranges::none_of(calls, lacks_size)) return;
  const Communicators communicators = read_communicators(profile);
  for (CollectiveCall& call : calls) {
    const auto found = communicators.find(profile.text(call.communicator));
    if (found == communicators.end() || call.ranks) continue;
    call.ranks = found->second.ranks;
    // A call has no sequence if its process has several ranks.
    const auto member = found->second.members.find(call.process);
    if (call.sequence && member != found->second.members.end()) call.rank = member->second.rank;
  }
}

}  // namespace

std::vector<CollectiveCall> read_collective_calls(const report::Profile& profile) {
  std::vector<CollectiveCall> calls;
  profile.each<Collective>([&](const Collective& each) {
    calls.push_back({each, profile[each.thread].process, CallState::no_kernel, each.time});
  });
  if (calls.empty()) return calls;
  std::ranges::stable_sort(calls, {}, &Collective::time);
  fill_in_ranks(profile, calls);

  std::unordered_map<std::uint64_t, Kernel> kernels;
  profile.each<Kernel>([&](const Kernel& kernel) {
    if (!kernel.graph_node && is_communication(profile.text(profile[kernel.shape].name)))
      kernels.emplace(launch_id(profile[kernel.stream].process, kernel.correlation), kernel);
  });
  std::unordered_map<ThreadId, NcclThread> threads;
  for (CollectiveCall& call : calls) {
    if (call.correlation == 0) {
      threads[call.thread].calls[call.time] = &call;
    } else if (const auto kernel = kernels.extract(launch_id(call.process, call.correlation))) {
      assign_kernels(std::array{&call}, std::array{NcclLaunch{kernel.mapped()}});
    }
  }
  if (threads.empty()) return calls;

  profile.each<NvtxEvent>([&](const NvtxEvent& range) {
    const auto thread = threads.find(range.thread);
    if (thread != threads.end() && range.style != NvtxStyle::mark && is_of_nccl(profile, range))
      thread->second.ranges.push_back(range);
  });
  profile.each<ApiCall>([&](const ApiCall& call) {
    const auto thread = threads.find(call.thread);
    if (thread == threads.end()) return;
    if (const auto kernel =
            kernels.extract(launch_id(profile[call.thread].process, call.correlation)))
      thread->second.launches.push_back({kernel.mapped(), call.start});
  });
  for (auto& [id, thread] : threads) assign_by_ranges(profile, thread);
  return calls;
}

}  // namespace warpmeter::analysis
