// Explains a job that hangs in NCCL, by comparing what its ranks had entered.
#pragma once

#include "report/profile.h"

namespace warpmeter::analysis {

// A collective, send or receive that some rank was left waiting in.
struct CollectiveHang {
  // The most telling comes first.
  enum class Cause : std::uint8_t {
    mismatch,     // see `versions`
    not_entered,  // see `absent` and `exited`
    behind_work,  // every rank entered it; see `behind`
    unknown,      // see `unrecorded` and `unseen`
    unnumbered,   // the call has no sequence number, so it cannot be matched with other ranks'
    all_entered,
  };
  // A call, and the processes that made one like it.
  struct Version {
    Collective call;
    std::vector<ProcessId> processes;
  };

  Cause cause = Cause::unknown;
  Version waiting;
  // The first collective on the communicator that ranks disagree about. It may be an earlier one.
  std::vector<Version> versions;
  std::vector<ProcessId> absent;      // were recorded for long enough, and had not entered it
  std::vector<ProcessId> exited;      // without entering it
  std::vector<ProcessId> unrecorded;  // were not being recorded when they might have entered it
  std::vector<ProcessId> behind;      // had other GPU work unfinished from before the call
  // The number of the communicator's ranks that no report shows, if its size is known, and the
  // first few of them, if the others' ranks are known.
  std::optional<std::uint32_t> unseen;
  std::vector<std::uint32_t> unseen_ranks;
};

// Returns at most one for each communicator, ordered by cause. A rank counts as waiting if it has
// stalled, or if neither its call nor any other GPU work finished in its last second.
std::vector<CollectiveHang> find_collective_hangs(const report::Profile& profile);

}  // namespace warpmeter::analysis
