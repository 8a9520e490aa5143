#include "analysis/failures/refusals.h"

#include <algorithm>
#include <csignal>
#include <set>

#include "analysis/failures/cuda_errors.h"
#include "analysis/timeline/capture_windows.h"
#include "base/text.h"
#include "model/cuda_calls.h"

namespace warpmeter::analysis {
namespace {

// On its way out, a program may launch a few kernels, and take this long to shut down.
constexpr std::int64_t max_cleanup_launches = 20;
constexpr Duration max_shutdown_time = std::chrono::seconds(10);

// These signals come from outside, and say nothing about the program.
bool has_failed(const RunEnd& end) {
  if (!end.signal) return end.exit_code.value_or(0) != 0;
  return *end.signal != SIGINT && *end.signal != SIGTERM && *end.signal != SIGKILL &&
         *end.signal != SIGHUP;
}

std::map<ProcessId, Refusals> read_refusals(const report::Profile& profile,
                                            const std::vector<FailedCalls>& failed) {
  std::map<ProcessId, Refusals> recorded;
  const auto add = [](std::map<ProcessId, Refusals>& to, const FailedAllocation& request,
                      std::int64_t count) {
    Refusals& refusals = to[request.process];
    if (refusals.count == 0 || request.time >= refusals.last.time) refusals.last = request;
    refusals.count += count;
  };
  profile.each<FailedAllocation>([&](const FailedAllocation& row) { add(recorded, row, 1); });
  std::map<ProcessId, Refusals> from_calls;
  for (const auto& [process, count, first, last] : failed) {
    if (last.result != out_of_memory_result) continue;
    add(from_calls,
        {.time = last.end(),
         .process = process,
         .memory = MemoryKind::unknown,
         .stack = last.stack},
        count);
  }
  recorded.merge(from_calls);
  return recorded;
}

void count_later_launches(const report::Profile& profile, std::map<ProcessId, Refusals>& all) {
  profile.each<ApiCall>([&](const ApiCall& call) {
    const auto found = all.find(profile[call.thread].process);
    if (found == all.end() || call.start <= found->second.last.time || call.result != 0) return;
    // The count matters only while it is small, and matching a name is slow.
    if (found->second.launches_after > max_cleanup_launches) return;
    const std::string_view name = profile.text(call.name);
    if (launches_kernel(name) || contains(name, "GraphLaunch")) ++found->second.launches_after;
  });
}

std::set<ProcessId> granted_later(const report::Profile& profile,
                                  const std::map<ProcessId, Refusals>& all) {
  std::set<ProcessId> granted;
  profile.each<Allocation>([&](const Allocation& row) {
    const auto found = all.find(row.process);
    if (found == all.end() || row.freed) return;
    const FailedAllocation& request = found->second.last;
    if (row.time > request.time && request.bytes && row.bytes >= *request.bytes &&
        row.memory == request.memory && row.device == request.device)
      granted.insert(row.process);
  });
  return granted;
}

// The lack of later work means nothing unless the process was watched until it ended.
bool was_watched_to_its_end(const report::Profile& profile, ProcessId process,
                            const std::optional<RunEnd>& run_end) {
  std::optional<Instant> end = run_end ? std::optional(run_end->time) : std::nullopt;
  profile.each<ProcessEnd>([&](const ProcessEnd& row) {
    if (row.process == process) end = row.time;
  });
  if (!end) return false;
  const auto& filter = profile.parts()[profile.part_of(process)].window;
  const Instant closed = capture_windows({process}, profile.all<WindowEdge>()).back().end;
  constexpr Duration last_flush = std::chrono::milliseconds(100);
  return closed + last_flush >= *end && (!filter || filter->end >= *end);
}

}  // namespace

std::optional<RunEnd> end_of_run(const report::Profile& profile, ProcessId process) {
  // The rows come in the order of the reports, and do not name theirs.
  const auto ends = profile.all<RunEnd>();
  if (ends.size() != profile.parts().size()) return std::nullopt;
  return ends[profile.part_of(process)];
}

std::map<ProcessId, Refusals> find_refusals(const report::Profile& profile,
                                            const std::vector<FailedCalls>& failed) {
  std::map<ProcessId, Refusals> all = read_refusals(profile, failed);
  if (all.empty()) return all;
  count_later_launches(profile, all);
  const std::set<ProcessId> granted = granted_later(profile, all);
  for (auto& [process, refusals] : all) {
    const auto end = end_of_run(profile, process);
    const bool failed_soon =
        end && has_failed(*end) && end->time - refusals.last.time <= max_shutdown_time;
    const bool stopped =
        refusals.launches_after == 0 && was_watched_to_its_end(profile, process, end);
    refusals.is_fatal =
        !granted.contains(process) &&
        (stopped || (failed_soon && refusals.launches_after <= max_cleanup_launches));
  }
  return all;
}

}  // namespace warpmeter::analysis
