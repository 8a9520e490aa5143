// NVTX ranges: how long they took, and what they had the GPU do. The definitions are nsys's.
#pragma once

#include <map>

#include "analysis/timeline/launches.h"
#include "analysis/timeline/totals.h"

namespace warpmeter::analysis {

struct RangeName {
  std::string_view domain;
  std::string_view text;
  NvtxStyle style = NvtxStyle::push_pop;

  auto operator<=>(const RangeName&) const = default;

  // "domain:text", or ":text" in the default domain.
  [[nodiscard]] std::string qualified() const;
};

struct RangeTotal : Total {
  RangeName range;
};

// Over the ranges of one name that launched something. `time` is their span on the GPU: from the
// start of the first work to the end of the last.
struct Projection : RangeTotal {
  Statistics work;  // the durations of each one's work, added up
  std::int64_t host_time = 0;
  std::int64_t launches = 0;
  std::int64_t levels = 0;    // the sum of their depths
  std::int64_t children = 0;  // direct ones that launched something
};

// A range owns the launches made on its thread while it was open; one that another thread closed
// owns none. One that was never closed lasts until its process's last call or NVTX event.
class Ranges {
 public:
  // The profile must outlive this and its results.
  explicit Ranges(const Profile& profile);

  [[nodiscard]] bool empty() const { return spans_.empty(); }
  [[nodiscard]] std::vector<RangeTotal> totals() const;
  [[nodiscard]] std::vector<Projection> project(Launches launches) &&;

  // When the GPU did each range's work, or for one that launched none, when it was open.
  [[nodiscard]] std::map<RangeName, std::vector<Interval>> times_on_gpu(Launches launches) &&;

  // PyTorch runs the backward pass on threads of its own while the caller waits, so by nsys's rule
  // a range around backward() owns almost nothing. This lets the caller's ranges own their launches
  // too, by adding a copy of each where those threads have ranges themselves.
  void follow_autograd(const Profile& profile, Launches& launches) const;

  // Sets each launch's `range` to its place in the returned names, where 0 stands for no range.
  std::vector<RangeName> assign_innermost_ranges(Launches& launches) &&;

 private:
  struct Span {
    Instant start{};
    Instant end{};
    ThreadId thread;  // none if it owns no launches
    std::uint32_t name = 0;
  };

  void sort_outermost_first();
  void count_nesting(const Launches& launches, std::vector<Projection>& projections);

  std::vector<RangeName> names_{RangeName{}};
  std::deque<Span> spans_;
};

// Projections that follow PyTorch's backward pass, the one with the most work first.
std::vector<Projection> work_by_range(const Profile& profile, Ranges ranges);

}  // namespace warpmeter::analysis
