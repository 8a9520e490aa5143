#include "analysis/timeline/collective_totals.h"

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "analysis/timeline/collective_calls.h"

namespace warpmeter::analysis {
namespace {

struct CollectiveKind {
  std::string_view operation;
  bool gives_part = false;  // its bytes are one rank's part of the array
  // Bus bandwidth is algorithm bandwidth times `passes * (n - 1) / n`, or equal to it for 0 passes.
  int passes = 0;
  bool needs_all_ranks = false;  // no rank can finish before every rank has started
};

constexpr auto collective_kinds = std::to_array<CollectiveKind>({
    {"AllReduce", false, 2, true},
    {"AllGather", true, 1, true},
    {"ReduceScatter", true, 1, true},
    {"AlltoAll", true, 1, true},
    {"AlltoAllv", false, 1},
    {"Gather", true, 1},
    {"Scatter", true, 1},
    {"Broadcast"},
    {"Reduce"},
    {"Send"},
    {"Recv"},
});

using CallList = std::vector<const CollectiveCall*>;

// Returns the calls of each collective. Calls with no sequence number are matched by their order,
// if every process has as many, and those of each collective ran at the same time.
std::vector<CallList> match_across_ranks(const CallList& calls) {
  const bool are_numbered =
      std::ranges::all_of(calls, [](const auto* call) { return call->sequence.has_value(); });
  std::map<std::uint64_t, CallList> by_number;
  std::map<ProcessId, std::uint64_t> counts;
  for (const CollectiveCall* call : calls)
    by_number[are_numbered ? *call->sequence : counts[call->process]++].push_back(call);

  std::vector<CallList> matched;
  for (auto& [number, same] : by_number) {
    Interval common{Instant::min(), Instant::max()};
    std::set<ProcessId> timed;
    for (const CollectiveCall* call : same) {
      if (!call->on_gpu) continue;
      common = {std::max(common.start, call->on_gpu->start),
                std::min(common.end, call->on_gpu->end)};
      timed.insert(call->process);
    }
    if (!are_numbered && (same.size() != counts.size() || common.start > common.end)) return {};
    if (timed.size() == same.size() && same.size() == same.front()->ranks)
      matched.push_back(std::move(same));
  }
  return matched;
}

void separate_waits(CollectiveTotal& total, const CallList& calls) {
  const auto length = [](const CollectiveCall* call) { return call->on_gpu->length().count(); };
  Samples shortest;
  std::int64_t wait = 0;
  for (const CallList& same : match_across_ranks(calls)) {
    const std::int64_t least = length(std::ranges::min(same, {}, length));
    shortest.add(least);
    for (const CollectiveCall* call : same) wait = saturating_add(wait, length(call) - least);
  }
  if (const Statistics times = std::move(shortest).summarize(); times.has_median()) {
    total.time = times.median;
    total.wait = Duration{wait};
  }
}

void add_bandwidths(CollectiveTotal& total, const CollectiveKind& kind) {
  const std::uint64_t parts = kind.gives_part ? total.ranks.value_or(0) : 1;
  if (!total.call_bytes || parts == 0 || *total.call_bytes > INT64_MAX / parts) return;
  total.size = static_cast<std::int64_t>(*total.call_bytes * parts);
  if (total.time.value_or(0) <= 0) return;
  const double bandwidth = static_cast<double>(*total.size) / *total.time;
  total.algorithm_bandwidth = bandwidth;
  if (kind.passes == 0) {
    total.bus_bandwidth = bandwidth;
  } else if (total.ranks > 0U) {
    total.bus_bandwidth = bandwidth * kind.passes * (*total.ranks - 1) / *total.ranks;
  }
}

}  // namespace

std::vector<CollectiveTotal> collective_totals(const report::Profile& profile) {
  const std::vector<CollectiveCall> calls = read_collective_calls(profile);
  using Key = std::tuple<std::string_view, std::string_view, std::optional<std::uint32_t>,
                         std::optional<std::uint64_t>>;
  std::map<Key, CallList> groups;
  for (const CollectiveCall& call : calls) {
    groups[{profile.text(call.operation), profile.text(call.communicator), call.ranks, call.bytes}]
        .push_back(&call);
  }

  std::vector<CollectiveTotal> totals;
  for (const auto& [key, group] : groups) {
    CollectiveTotal& total = totals.emplace_back();
    std::tie(total.operation, total.communicator, total.ranks, total.call_bytes) = key;
    Samples kernels;
    for (const CollectiveCall* call : group)
      kernels.add(call->on_gpu ? std::optional(call->on_gpu->length()) : std::nullopt);
    total.kernels = std::move(kernels).summarize();
    if (total.kernels.has_median()) total.time = total.kernels.median;
    const auto* kind =
        std::ranges::find(collective_kinds, total.operation, &CollectiveKind::operation);
    if (kind == collective_kinds.end()) continue;
    if (kind->needs_all_ranks && !total.communicator.empty()) separate_waits(total, group);
    add_bandwidths(total, *kind);
  }
  std::ranges::stable_sort(totals, std::greater{}, [](const CollectiveTotal& total) {
    return std::pair(total.kernels.total, total.kernels.count);
  });
  return totals;
}

}  // namespace warpmeter::analysis
