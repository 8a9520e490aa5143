#include "analysis/timeline/collective_hangs.h"

#include <algorithm>
#include <set>

#include "analysis/timeline/collective_calls.h"
#include "analysis/timeline/communicators.h"
#include "analysis/timeline/recorded_spans.h"
#include "model/names.h"

namespace warpmeter::analysis {
namespace {

using HangCause = CollectiveHang::Cause;

// It is far more than a killed process loses, and than the clocks of a cluster's hosts differ.
constexpr Duration min_collective_wait = std::chrono::seconds(1);
constexpr std::size_t max_unseen_ranks = 16;

struct GpuProgress {
  Instant last_finished = Instant::min();
  Instant first_other_unfinished = Instant::max();  // the launch of work that is not NCCL's
  bool has_unfinished = false;
  bool stalled = false;
};

class CollectiveHangFinder {
 public:
  CollectiveHangFinder(const report::Profile& profile, std::span<const CollectiveCall> calls)
      : profile_(profile), calls_(calls) {
    profile.for_each_work([&]<class Work>(const Work& work) {
      GpuProgress& progress = progress_[profile[work.stream].process];
      if (work.placed()) progress.last_finished = std::max(progress.last_finished, work.end());
      if (work.timing != Timing::unfinished) return;
      progress.has_unfinished = true;
      if constexpr (std::is_same_v<Work, Kernel>) {
        if (is_communication(profile.text(profile[work.shape].name))) return;
      }
      progress.first_other_unfinished = std::min(progress.first_other_unfinished, work.start);
    });
    profile.each<Stall>(
        [&](const Stall& stall) { progress_[stall.process].stalled |= !stall.ended; });
  }

  std::vector<CollectiveHang> find() {
    const std::vector<const CollectiveCall*> open = oldest_open_calls();
    if (open.empty()) return {};
    spans_ = recorded_spans(profile_);
    communicators_ = read_communicators(profile_);

    using Key = std::tuple<std::string_view, std::optional<std::uint64_t>, std::string_view>;
    std::map<Key, std::vector<const CollectiveCall*>> waiting;
    for (const CollectiveCall* call : open) {
      if (has_waited(*call))
        waiting[{profile_.text(call->communicator), call->sequence, profile_.text(call->operation)}]
            .push_back(call);
    }
    std::vector<CollectiveHang> hangs;
    for (const auto& [key, calls] : waiting) {
      CollectiveHang hang = explain(calls);
      // A call with no kernel may be complete, so it counts only if the ranks' calls differ.
      if (calls.front()->state != CollectiveCall::State::no_kernel ||
          hang.cause <= HangCause::not_entered)
        hangs.push_back(std::move(hang));
    }
    std::ranges::stable_sort(hangs, {}, &CollectiveHang::cause);
    std::set<std::string_view> explained;
    std::vector<CollectiveHang> kept;
    for (CollectiveHang& hang : hangs) {
      if (explained.insert(profile_.text(hang.waiting.call.communicator)).second)
        kept.push_back(std::move(hang));
    }
    return kept;
  }

 private:
  // What is known of one process's calls on a communicator.
  struct Member {
    std::optional<std::uint32_t> rank;
    std::uint64_t entered = 0;
    Instant counted = Instant::min();  // the time at which `entered` held
  };

  // Returns each process's oldest call that has not finished, and the others of its group. A
  // process that has stalled with no record of the work is in the calls since its last kernel.
  std::vector<const CollectiveCall*> oldest_open_calls() {
    using State = CollectiveCall::State;
    std::map<ProcessId, std::vector<const CollectiveCall*>> open;
    std::map<ProcessId, std::vector<const CollectiveCall*>> without_kernels;
    for (const CollectiveCall& call : calls_) {
      if (call.state == State::finished) {
        without_kernels.erase(call.process);
        continue;
      }
      auto& list = (call.state == State::no_kernel ? without_kernels : open)[call.process];
      if (list.empty() || list.front()->submitted == call.submitted) list.push_back(&call);
    }
    for (const auto& [process, calls] : without_kernels) {
      if (progress_[process].stalled && !progress_[process].has_unfinished)
        open.emplace(process, calls);
    }
    std::vector<const CollectiveCall*> all;
    for (const auto& [process, calls] : open) all.insert(all.end(), calls.begin(), calls.end());
    return all;
  }

  bool has_waited(const CollectiveCall& call) {
    const GpuProgress& progress = progress_[call.process];
    return progress.stalled ||
           spans_[call.process].time.end >=
               std::max(call.submitted, progress.last_finished) + min_collective_wait;
  }

  CollectiveHang explain(const std::vector<const CollectiveCall*>& waiting) {
    const CollectiveCall& first = **std::ranges::min_element(waiting, {}, &CollectiveCall::time);
    CollectiveHang hang{.cause = HangCause::unnumbered, .waiting = {first}};
    for (const CollectiveCall* call : waiting) {
      // Without sequence numbers, nothing says that two ranks' calls belong together.
      if (first.sequence || call == &first) hang.waiting.processes.push_back(call->process);
    }
    if (!first.sequence) return hang;

    const std::string_view communicator = profile_.text(first.communicator);
    std::map<ProcessId, Member> members;
    if (const auto known = communicators_.find(communicator); known != communicators_.end()) {
      for (const auto& [process, member] : known->second.members)
        members[process] = {member.rank, 0, member.created.value_or(Instant::min())};
    }
    std::map<std::uint64_t, std::vector<const CollectiveCall*>> by_sequence;
    for (const CollectiveCall& call : calls_) {
      if (!call.sequence || profile_.text(call.communicator) != communicator) continue;
      members[call.process] = {call.rank, *call.sequence + 1, call.time};
      if (call.sequence <= first.sequence) by_sequence[*call.sequence].push_back(&call);
    }
    for (const auto& [sequence, calls] : by_sequence) {
      if (auto versions = versions_of(calls); hang.versions.empty() && versions.size() > 1)
        hang.versions = std::move(versions);
    }
    for (const CollectiveCall* call : by_sequence[*first.sequence]) {
      if (progress_[call->process].first_other_unfinished < call->time)
        hang.behind.push_back(call->process);
    }
    note_missing_members(hang, members);
    hang.cause = cause_of(hang);
    return hang;
  }

  [[nodiscard]] std::vector<CollectiveHang::Version> versions_of(
      const std::vector<const CollectiveCall*>& calls) const {
    const auto content = [&](const Collective& call) {
      return std::tuple(profile_.text(call.operation), call.bytes, call.peer);
    };
    std::vector<CollectiveHang::Version> versions;
    for (const CollectiveCall* call : calls) {
      auto same = std::ranges::find(versions, content(*call),
                                    [&](const auto& version) { return content(version.call); });
      if (same == versions.end()) same = versions.insert(same, {*call});
      same->processes.push_back(call->process);
    }
    return versions;
  }

  void note_missing_members(CollectiveHang& hang, const std::map<ProcessId, Member>& members) {
    const Collective& call = hang.waiting.call;
    std::set<std::optional<std::uint32_t>> seen;
    for (const auto& [process, member] : members) {
      seen.insert(member.rank);
      if (member.entered > call.sequence) continue;
      const RecordedSpan& span = spans_[process];
      const bool is_complete = !span.lost_records && span.time.start <= member.counted;
      if (is_complete && span.exited) {
        hang.exited.push_back(process);
      } else if (is_complete && span.time.end >= call.time + min_collective_wait) {
        hang.absent.push_back(process);
      } else {
        hang.unrecorded.push_back(process);
      }
    }
    if (!call.ranks) return;
    hang.unseen = *call.ranks - std::min<std::size_t>(members.size(), *call.ranks);
    if (seen.contains(std::nullopt)) return;
    for (std::uint32_t rank = 0; rank < *call.ranks && hang.unseen_ranks.size() < max_unseen_ranks;
         ++rank) {
      if (!seen.contains(rank)) hang.unseen_ranks.push_back(rank);
    }
  }

  static HangCause cause_of(const CollectiveHang& hang) {
    if (!hang.versions.empty()) return HangCause::mismatch;
    if (!hang.absent.empty() || !hang.exited.empty()) return HangCause::not_entered;
    if (!hang.unrecorded.empty() || hang.unseen != 0U) return HangCause::unknown;
    return hang.behind.empty() ? HangCause::all_entered : HangCause::behind_work;
  }

  const report::Profile& profile_;
  std::span<const CollectiveCall> calls_;
  std::unordered_map<ProcessId, GpuProgress> progress_;
  std::unordered_map<ProcessId, RecordedSpan> spans_;
  Communicators communicators_;
};

}  // namespace

std::vector<CollectiveHang> find_collective_hangs(const report::Profile& profile) {
  const std::vector<CollectiveCall> calls = read_collective_calls(profile);
  if (calls.empty()) return {};
  return CollectiveHangFinder(profile, calls).find();
}

}  // namespace warpmeter::analysis
