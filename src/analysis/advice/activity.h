// What one process did, in order of time and small enough to hold for millions of events.
#pragma once

#include <deque>
#include <map>

#include "analysis/advice/finding.h"
#include "report/profile.h"

namespace warpmeter::advice {

using report::Profile;

struct Work {
  enum class Kind : std::uint8_t { kernel, communication, copy, memset, graph };

  Instant start{};
  Instant end{};
  StreamId stream;
  std::uint32_t correlation = 0;
  std::uint32_t detail = 0;  // a kernel's ShapeId; a transfer's bytes, up to 4 GB
  Kind kind = Kind::kernel;
  CopyKind direction = CopyKind::unknown;
  bool in_graph : 1 = false;
  bool probed : 1 = false;
  bool pageable : 1 = false;
  bool returns : 1 = false;  // a migration of memory that has gone this way before, unasked

  [[nodiscard]] double length() const { return real(end - start); }
  [[nodiscard]] bool is_kernel() const {
    return kind == Kind::kernel || kind == Kind::communication;
  }
  [[nodiscard]] ShapeId shape() const { return {is_kernel() ? detail : 0}; }
  // Between host and device, and too small to be worth its fixed cost.
  [[nodiscard]] bool is_tiny_copy() const;
};
static_assert(sizeof(Work) == 32);

struct HostCall {
  enum class Kind : std::uint8_t { other, wait, copy, allocation };

  Instant start{};
  Instant end{};
  ThreadId thread;
  std::uint32_t correlation = 0;
  StringId name;
  Kind kind = Kind::other;
};

struct LongRange {
  Instant start{};
  Instant end{};
  StringId text;
};

// The GPU's idle spells are told apart by this: shorter ones are what launching costs.
inline constexpr Duration long_gap = std::chrono::microseconds(100);

struct Activity {
  ProcessId process;
  std::deque<Work> work;
  std::deque<HostCall> calls;                         // by thread, and then by time
  std::map<ThreadId, std::vector<LongRange>> ranges;  // those that could explain a long gap
  std::vector<Instant> pauses;                        // when recording stopped

  Interval whole;  // from its first work to its last
  // From when the kernels that recur have each run once, until the last of them. Else the whole.
  Interval steady;
  bool repeats = false;

  // Adds to a finding's saving what was lost at that time.
  void charge(Finding& finding, Instant when, double time) const;
};

// One for each process that has work on the timeline.
std::vector<Activity> read_activities(const Profile& profile);

}  // namespace warpmeter::advice
