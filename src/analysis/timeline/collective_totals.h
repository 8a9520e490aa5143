// The time and bandwidth of collectives, by operation, communicator and size.
#pragma once

#include "analysis/statistics.h"
#include "report/profile.h"

namespace warpmeter::analysis {

// Sizes and bandwidths are as nccl-tests defines them. The texts belong to the profile.
struct CollectiveTotal {
  std::string_view operation;
  std::string_view communicator;
  std::optional<std::uint32_t> ranks;
  std::optional<std::uint64_t> call_bytes;  // as in Collective::bytes
  std::optional<std::int64_t> size;         // of the whole array
  Statistics kernels;                       // one value for each call of each rank
  // A kernel also waits for ranks that are late. This is set if some collectives were timed on
  // every rank, and is the sum of what their kernels took beyond the shortest of each.
  std::optional<Duration> wait;
  // In nanoseconds: the median of those shortest kernels, or without `wait`, of all the kernels.
  std::optional<double> time;
  std::optional<double> algorithm_bandwidth;  // in GB/s
  std::optional<double> bus_bandwidth;
};

// Returns the totals with the most kernel time first.
std::vector<CollectiveTotal> collective_totals(const report::Profile& profile);

}  // namespace warpmeter::analysis
