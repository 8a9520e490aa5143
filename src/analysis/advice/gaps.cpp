// Asks of each idle spell what the thread that ended it had been doing.

#include <algorithm>
#include <numeric>

#include "analysis/advice/rules.h"
#include "base/format.h"
#include "base/text.h"
#include "base/units.h"
#include "model/names.h"

namespace warpmeter::advice {
namespace {

using Calls = std::deque<HostCall>;

std::string how_often(std::uint64_t count) {
  return count == 1 ? "once" : pluralize(count, "time");
}

// Time lost to one cause, by the call or the range that it was lost in.
struct Loss {
  struct Part {
    double time = 0;
    std::uint64_t count = 0;
  };

  Part all;
  std::map<std::string, Part> parts;

  void add(double time) { all = {all.time + time, all.count + 1}; }
  void add(double time, const std::string& where) {
    add(time);
    Part& part = parts[where];
    part = {part.time + time, part.count + 1};
  }

  [[nodiscard]] std::vector<std::string> worst() const {
    std::vector<std::pair<std::string, Part>> sorted(parts.begin(), parts.end());
    std::ranges::stable_sort(sorted, std::greater{},
                             [](const auto& entry) { return entry.second.time; });
    std::vector<std::string> lines;
    for (const auto& [where, part] : sorted) {
      if (lines.size() == 3 || part.time < all.time / 20) break;
      lines.push_back(
          sformat("{} in {} ({})", format_time(part.time), where, how_often(part.count)));
    }
    return lines;
  }
};

Duration overlap(Interval gap, const auto& event) {
  return std::max(std::min(gap.end, event.end) - std::max(gap.start, event.start), Duration{});
}

// Finds a thread's innermost range around most of a gap. Gaps must come in order.
class RangeCursor {
 public:
  StringId around(Interval gap, const std::vector<LongRange>& ranges) {
    const Instant middle = gap.start + gap.length() / 2;
    for (; next_ < ranges.size() && ranges[next_].start <= middle; ++next_)
      open_.push_back(ranges[next_]);
    std::erase_if(open_, [&](const LongRange& range) { return range.end < middle; });
    constexpr std::ptrdiff_t deepest = 200;
    open_.erase(open_.begin(), open_.end() - std::min(std::ssize(open_), deepest));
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

class Gaps {
 public:
  Gaps(const Profile& profile, const Activity& activity)
      : profile_(profile), activity_(activity), by_correlation_(activity.calls.size()) {
    std::iota(by_correlation_.begin(), by_correlation_.end(), 0);
    const auto key = [&](std::uint32_t at) { return activity.calls[at].correlation; };
    if (!std::ranges::is_sorted(by_correlation_, {}, key))
      std::ranges::stable_sort(by_correlation_, {}, key);

    const Work* before = &activity.work.front();  // that which ends last so far
    for (const Work& work : activity.work) {
      const Interval gap{before->end, work.start};
      if (gap.length() > Duration{} && counts(gap) && !work.probed && !before->probed)
        explain(gap, *before, work);
      if (work.end > before->end) before = &work;
    }
  }

  void report(Findings& findings) const {
    const auto add = [&](std::string_view rule, const Loss& loss, std::uint64_t fewest,
                         std::string summary, std::vector<std::string> evidence) {
      if (loss.all.count < fewest) return;
      Finding& finding = findings.emplace_back(
          Finding{.rule = rule, .summary = std::move(summary), .evidence = std::move(evidence)});
      activity_.charge(finding, activity_.steady.start, loss.all.time);
    };
    const auto times = [](const Loss& loss) { return how_often(loss.all.count); };
    add("gpu-idle", idle_, 1,
        sformat("The GPU had nothing to do while the host was busy, {}.", times(idle_)),
        idle_.worst());
    add("needless-sync", waits_, 5,
        sformat("The host waited for the GPU {}, fetched nothing, and only then launched more.",
                times(waits_)),
        waits_.worst());
    add("read-back", reads_, 5,
        sformat("The GPU ran dry {} while the host fetched a small result.", times(reads_)),
        reads_.worst());
    add("allocation-in-loop", allocations_, 6,
        "The GPU stood still while memory was allocated and freed, again and again.",
        allocations_.worst());
    // Some gap follows every kernel, so this is a finding only where they add up.
    if (launches_.all.time < real(activity_.steady.length()) / 10) return;
    const auto launches = static_cast<double>(launches_.all.count);
    add("launch-bound", launches_, 100,
        "The kernels are too short for the time that it takes to launch them one by one.",
        {sformat("{} each came after a gap of {} on average, and ran for {}",
                 pluralize(launches_.all.count, "kernel"),
                 format_time(launches_.all.time / launches),
                 format_time(launched_time_ / launches))});
  }

 private:
  [[nodiscard]] bool counts(Interval gap) const {
    const auto pause = std::ranges::lower_bound(activity_.pauses, gap.start - long_gap);
    const bool paused = pause != activity_.pauses.end() && *pause <= gap.end;
    return !paused && gap.start >= activity_.steady.start && gap.end <= activity_.steady.end;
  }

  [[nodiscard]] Calls::const_iterator call_of(const Work& work) const {
    const Calls& calls = activity_.calls;
    const auto found = std::ranges::lower_bound(by_correlation_, work.correlation, {},
                                                [&](auto at) { return calls[at].correlation; });
    const bool known = work.correlation != 0 && found != by_correlation_.end() &&
                       calls[*found].correlation == work.correlation;
    return known ? calls.begin() + *found : calls.end();
  }

  [[nodiscard]] std::string name_of(const HostCall& call) const {
    return printable(call_name(profile_.text(call.name)));
  }

  struct Doings {
    double allocating = 0;
    const HostCall* wait = nullptr;     // the one that was on when the GPU ran dry
    const HostCall* longest = nullptr;  // within the gap
  };

  // Goes back from the launch through its thread's calls.
  Doings look_back(Interval gap, Calls::const_iterator launch) {
    Doings doings;
    Instant accounted = gap.end;  // a call may be inside another
    for (auto call = std::make_reverse_iterator(launch + 1);
         call != activity_.calls.rend() && call->thread == launch->thread && call->end >= gap.start;
         ++call) {
      if (doings.longest == nullptr || overlap(gap, *call) > overlap(gap, *doings.longest))
        doings.longest = &*call;
      if (call->kind == HostCall::Kind::allocation && activity_.repeats) {
        const double time = real(overlap({gap.start, accounted}, *call));
        accounted = std::min(accounted, call->start);
        allocations_.add(time, name_of(*call));
        doings.allocating += time;
      } else if (call->kind != HostCall::Kind::other && &*call != &*launch &&
                 call->start <= gap.start) {
        doings.wait = &*call;
      }
    }
    return doings;
  }

  void explain(Interval gap, const Work& before, const Work& next) {
    // These are find_slow_copies's.
    if (before.is_tiny_copy() && next.is_tiny_copy() && before.direction == next.direction &&
        gap.length() < long_gap)
      return;
    const auto launch = call_of(next);
    const bool known = launch != activity_.calls.end();
    const Doings doings = known ? look_back(gap, launch) : Doings{};
    double left = real(gap.length()) - doings.allocating;

    // Without the wait, the host would have been that much further.
    const bool fetched =
        before.direction == CopyKind::device_to_host || next.direction == CopyKind::device_to_host;
    if (doings.wait != nullptr && activity_.repeats) {
      const double waited = std::min(left, real(doings.wait->end - doings.wait->start));
      if (fetched ? before.is_tiny_copy() : doings.wait->kind == HostCall::Kind::wait) {
        (fetched ? reads_ : waits_).add(waited, name_of(*doings.wait));
        left -= waited;
      }
    }
    if (left >= real(long_gap)) {
      idle_.add(left, known ? occupation(gap, launch->thread, doings.longest)
                            : "code that was not recorded");
    } else if (next.is_kernel() && !next.in_graph) {
      launches_.add(left);
      launched_time_ += next.length();
    }
  }

  std::string occupation(Interval gap, ThreadId thread, const HostCall* longest) {
    if (longest != nullptr && overlap(gap, *longest) >= gap.length() / 2) return name_of(*longest);
    // A thread with no ranges, such as PyTorch's for the backward pass, works for the main one.
    auto ranges = activity_.ranges.find(thread);
    if (ranges == activity_.ranges.end()) {
      ranges = std::ranges::find(activity_.ranges, profile_[activity_.process].pid,
                                 [&](const auto& entry) { return profile_[entry.first].tid; });
    }
    const StringId range = ranges != activity_.ranges.end()
                               ? cursors_[ranges->first].around(gap, ranges->second)
                               : StringId{};
    if (!range) return "host code outside CUDA calls and NVTX ranges";
    // "step 12" and "ProfilerStep#13" are one range each.
    const std::string_view text = profile_.text(range);
    const std::string_view stem = text.substr(0, text.find_last_not_of("0123456789# ") + 1);
    return sformat("the range \"{}\"", elide(printable(stem.empty() ? text : stem), 60));
  }

  const Profile& profile_;
  const Activity& activity_;
  std::vector<std::uint32_t> by_correlation_;
  std::map<ThreadId, RangeCursor> cursors_;
  Loss idle_;
  Loss waits_;
  Loss reads_;
  Loss allocations_;
  Loss launches_;
  double launched_time_ = 0;
};

}  // namespace

void explain_gaps(const Profile& profile, const Activity& activity, Findings& findings) {
  Gaps(profile, activity).report(findings);
}

}  // namespace warpmeter::advice
