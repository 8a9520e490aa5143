// The processes of one job, side by side.
#pragma once

#include "report/profile.h"

namespace warpmeter::analysis {

// A process that has a rank, or gave a GPU work. Times are sums of durations, in nanoseconds.
struct Rank {
  Process process;
  std::int64_t kernels = 0;
  std::int64_t compute = 0;
  std::int64_t communication = 0;
  std::int64_t transfers = 0;
  std::optional<Interval> span;  // from its first work to its last
  Duration correction{};         // of its clock

  // "rank 3 on node7", or "process 4711" if it has no rank.
  [[nodiscard]] std::string title() const;
};

struct Job {
  std::vector<Rank> ranks;  // in order
  // The rank that holds the others up, if one does, and by how long.
  std::optional<std::size_t> slowest;
  Duration delay{};
  bool by_communication = false;  // the others were seen to wait for it; else it just works longest

  [[nodiscard]] const Rank* straggler() const { return slowest ? &ranks[*slowest] : nullptr; }
};

// Whether a launcher gave its processes different numbers. This reads no events.
bool has_ranks(const report::Profile& profile);

// Every process that has a rank or work, which takes a pass over all the work.
Job job_of(const report::Profile& profile);
// The same, but empty unless there are ranks to compare.
inline Job ranked_job(const report::Profile& profile) {
  return has_ranks(profile) ? job_of(profile) : Job{};
}

// Hosts' clocks differ by milliseconds or more, but a collective ends on all ranks at once. Shifts
// each report of another host by what its collectives show, where they show it clearly.
void align_clocks(report::Profile& profile);

}  // namespace warpmeter::analysis
