// Explains each idle gap on the GPU by what the thread that launched the next work was doing.

#include <algorithm>
#include <numeric>

#include "analysis/advice/rules.h"
#include "base/text.h"
#include "model/names.h"

namespace warpmeter::advice {
namespace {

using Calls = std::deque<HostCall>;

// Adds up the idle time that has one cause, in total and by what the host was doing.
struct Loss {
  IdleTime total;
  std::map<HostActivity, IdleTime> by_activity;

  void add(double time) { total = {total.time + time, total.count + 1}; }
  void add(double time, const HostActivity& activity) {
    add(time);
    IdleTime& part = by_activity[activity];
    part = {part.time + time, part.count + 1};
  }

  // Keeps the three longest activities, if they have at least 5% of the time.
  [[nodiscard]] IdleGaps summarize() const {
    constexpr std::size_t max_activities = 3;
    IdleGaps gaps{total.count, {by_activity.begin(), by_activity.end()}};
    auto& top = gaps.top_activities;
    std::erase_if(top, [&](const auto& entry) { return entry.second.time < total.time / 20; });
    std::ranges::stable_sort(top, std::greater{},
                             [](const auto& entry) { return entry.second.time; });
    top.resize(std::min(top.size(), max_activities));
    return gaps;
  }
};

Duration overlap(Interval gap, const auto& event) {
  return std::max(std::min(gap.end, event.end) - std::max(gap.start, event.start), Duration{});
}

// Finds a thread's innermost range that covers at least half of a gap. Gaps must come in order.
class RangeCursor {
 public:
  StringId covering(Interval gap, const std::vector<LongRange>& ranges) {
    const Instant middle = gap.start + gap.length() / 2;
    for (; next_ < ranges.size() && ranges[next_].start <= middle; ++next_)
      open_.push_back(ranges[next_]);
    std::erase_if(open_, [&](const LongRange& range) { return range.end < middle; });
    constexpr std::ptrdiff_t max_depth = 200;
    open_.erase(open_.begin(), open_.end() - std::min(std::ssize(open_), max_depth));
    StringId innermost;
    for (const LongRange& range : open_) {
      if (overlap(gap, range) >= gap.length() / 2) innermost = range.text;
    }
    return innermost;
  }

 private:
  std::size_t next_ = 0;
  std::vector<LongRange> open_;
};

class GapAnalysis {
 public:
  GapAnalysis(const Profile& profile, const Activity& activity)
      : profile_(profile), activity_(activity), by_correlation_(activity.calls.size()) {
    std::iota(by_correlation_.begin(), by_correlation_.end(), 0);
    const auto key = [&](std::uint32_t at) { return activity.calls[at].correlation; };
    if (!std::ranges::is_sorted(by_correlation_, {}, key))
      std::ranges::stable_sort(by_correlation_, {}, key);

    const Work* previous = &activity.work.front();  // the work that ends last so far
    for (const Work& work : activity.work) {
      const Interval gap{previous->end, work.start};
      if (gap.length() > Duration{} && is_relevant(gap) && !work.probed && !previous->probed)
        explain(gap, *previous, work);
      if (work.end > previous->end) previous = &work;
    }
  }

  void report(Findings& findings) const {
    const auto add = [&](const Loss& loss, std::uint64_t min_count, Evidence evidence) {
      if (loss.total.count < min_count) return;
      Saving saving;
      activity_.add_saving(saving, activity_.steady.start, loss.total.time);
      findings.push_back({std::move(evidence), saving});
    };
    add(idle_, 1, GpuIdle{idle_.summarize()});
    add(syncs_, 5, NeedlessSync{syncs_.summarize()});
    add(read_backs_, 5, ReadBack{read_backs_.summarize()});
    add(allocations_, 6, AllocationInLoop{allocations_.summarize()});
    // Every kernel is followed by a short gap, so these matter only if they add up to a tenth.
    const IdleTime& gaps = launches_.total;
    if (gaps.count == 0 || gaps.time < in_nanoseconds(activity_.steady.length()) / 10) return;
    const auto count = static_cast<double>(gaps.count);
    add(launches_, 100, LaunchBound{gaps.count, gaps.time / count, launched_kernel_time_ / count});
  }

 private:
  // Gaps count only in the steady state, and not where recording was paused.
  [[nodiscard]] bool is_relevant(Interval gap) const {
    const auto pause = std::ranges::lower_bound(activity_.pauses, gap.start - long_gap);
    const bool paused = pause != activity_.pauses.end() && *pause <= gap.end;
    return !paused && gap.start >= activity_.steady.start && gap.end <= activity_.steady.end;
  }

  // Returns the end of the calls if the work's launch call was not recorded.
  [[nodiscard]] Calls::const_iterator call_of(const Work& work) const {
    const Calls& calls = activity_.calls;
    const auto found = std::ranges::lower_bound(by_correlation_, work.correlation, {},
                                                [&](auto at) { return calls[at].correlation; });
    const bool known = work.correlation != 0 && found != by_correlation_.end() &&
                       calls[*found].correlation == work.correlation;
    return known ? calls.begin() + *found : calls.end();
  }

  [[nodiscard]] HostActivity in_call(const HostCall& call) const {
    return {HostActivity::Kind::cuda_call, printable(call_name(profile_.text(call.name)))};
  }

  struct CallsInGap {
    double allocating = 0;              // the time in calls that allocate or free
    const HostCall* wait = nullptr;     // the blocking call in progress when the gap began
    const HostCall* longest = nullptr;  // the call that covers most of the gap
  };

  // Walks back from the launch through its thread's calls, and adds allocations to `allocations_`.
  CallsInGap calls_before(Interval gap, Calls::const_iterator launch) {
    CallsInGap calls;
    Instant accounted = gap.end;  // Calls may nest, and no time may be counted twice.
    for (auto call = std::make_reverse_iterator(launch + 1);
         call != activity_.calls.rend() && call->thread == launch->thread && call->end >= gap.start;
         ++call) {
      if (calls.longest == nullptr || overlap(gap, *call) > overlap(gap, *calls.longest))
        calls.longest = &*call;
      if (call->kind == HostCall::Kind::allocation && activity_.has_steady_state) {
        const double time = in_nanoseconds(overlap({gap.start, accounted}, *call));
        accounted = std::min(accounted, call->start);
        allocations_.add(time, in_call(*call));
        calls.allocating += time;
      } else if (call->kind != HostCall::Kind::other && &*call != &*launch &&
                 call->start <= gap.start) {
        calls.wait = &*call;
      }
    }
    return calls;
  }

  void explain(Interval gap, const Work& previous, const Work& next) {
    // find_slow_copies accounts for the gaps between tiny copies.
    if (previous.is_tiny_copy() && next.is_tiny_copy() && previous.direction == next.direction &&
        gap.length() < long_gap)
      return;
    const auto launch = call_of(next);
    const bool known = launch != activity_.calls.end();
    const CallsInGap calls = known ? calls_before(gap, launch) : CallsInGap{};
    double unexplained = in_nanoseconds(gap.length()) - calls.allocating;

    // Without the wait, the host would have been ahead by the wait's duration.
    const bool copied_to_host = previous.direction == CopyKind::device_to_host ||
                                next.direction == CopyKind::device_to_host;
    if (calls.wait != nullptr && activity_.has_steady_state) {
      const double waited =
          std::min(unexplained, in_nanoseconds(calls.wait->end - calls.wait->start));
      if (copied_to_host ? previous.is_tiny_copy() : calls.wait->kind == HostCall::Kind::wait) {
        (copied_to_host ? read_backs_ : syncs_).add(waited, in_call(*calls.wait));
        unexplained -= waited;
      }
    }
    if (unexplained >= in_nanoseconds(long_gap)) {
      idle_.add(unexplained,
                known ? host_activity(gap, launch->thread, calls.longest) : HostActivity{});
    } else if (next.is_kernel() && !next.in_graph) {
      launches_.add(unexplained);
      launched_kernel_time_ += next.duration();
    }
  }

  HostActivity host_activity(Interval gap, ThreadId thread, const HostCall* longest) {
    if (longest != nullptr && overlap(gap, *longest) >= gap.length() / 2) return in_call(*longest);
    // A thread with no ranges, such as PyTorch's autograd thread, uses the main thread's ranges.
    auto ranges = activity_.ranges.find(thread);
    if (ranges == activity_.ranges.end()) {
      ranges = std::ranges::find(activity_.ranges, profile_[activity_.process].pid,
                                 [&](const auto& entry) { return profile_[entry.first].tid; });
    }
    const StringId range = ranges != activity_.ranges.end()
                               ? cursors_[ranges->first].covering(gap, ranges->second)
                               : StringId{};
    if (!range) return {HostActivity::Kind::other_code};
    // Numbered ranges such as "step 12" and "ProfilerStep#13" are grouped without their numbers,
    // and long names by their beginnings.
    const std::string_view text = profile_.text(range);
    const std::string_view stem = text.substr(0, text.find_last_not_of("0123456789# ") + 1);
    return {HostActivity::Kind::range, elide(printable(stem.empty() ? text : stem), 60)};
  }

  const Profile& profile_;
  const Activity& activity_;
  std::vector<std::uint32_t> by_correlation_;
  std::map<ThreadId, RangeCursor> cursors_;
  Loss idle_;
  Loss syncs_;
  Loss read_backs_;
  Loss allocations_;
  Loss launches_;
  double launched_kernel_time_ = 0;
};

}  // namespace

void explain_gaps(const Profile& profile, const Activity& activity, Findings& findings) {
  GapAnalysis(profile, activity).report(findings);
}

}  // namespace warpmeter::advice
