// Matches one process's GPU work with the calls that launched it, by correlation id and in bounded
// memory, and writes the work to the report after checking its timestamps.
#pragma once

#include <deque>
#include <map>
#include <variant>

#include "model/cuda_calls.h"
#include "report/clock_check.h"
#include "report/writer.h"

namespace warpmeter::report {

class WorkMatcher {
 public:
  using Work = AllRecords::CapturedWork::Apply<std::variant>;

  // Only the work of calls that began in `wanted` is written.
  WorkMatcher(Writer& writer, Interval wanted) : writer_(writer), wanted_(wanted) {}

  void add_call(const ApiCall& call);
  [[nodiscard]] std::optional<Instant> call_start(std::uint32_t correlation) const;
  // `written` is when the chunk that contains the work was written.
  void add_work(const Work& work, Instant written);

  // Writes the remaining work, and returns a notice for each problem found. A launch after
  // `complete_until` is not expected to have a kernel record.
  std::vector<Notice> finish(Instant complete_until);

 private:
  struct CallFacts {
    bool launches_kernel = false;
    StreamCapture capture = StreamCapture::none;
  };

  CallFacts facts_about(StringId name);
  [[nodiscard]] bool is_wanted(Instant time) const {
    return time >= wanted_.start && time <= wanted_.end;
  }
  // Writes pending work in order. Work whose call is still unknown stays pending, unless more than
  // `max_left` records are pending.
  void write_pending(std::size_t max_left);
  void write(const Work& work);
  // Takes a launch call, with its time, or a kernel, without one.
  void match_launch(std::uint32_t correlation, std::optional<Instant> launched);
  std::uint64_t launches_without_kernels(Instant complete_until);

  Writer& writer_;
  const Interval wanted_;
  ClockCheck clock_;
  std::unordered_map<StringId, CallFacts> call_facts_;
  std::unordered_map<ThreadId, std::uint32_t> last_launches_;
  // Recent calls by correlation id. When the first map is full, it replaces the second.
  std::unordered_map<std::uint32_t, Instant> call_starts_;
  std::unordered_map<std::uint32_t, Instant> older_call_starts_;
  // The record of GPU work can arrive before the record of its call, so it is queued here.
  std::deque<std::pair<Work, Instant>> pending_work_;
  // Work recorded while still running, by correlation id and graph node, until its final record.
  // Each has its position, since only that orders the nodes of a graph.
  std::map<std::pair<std::uint32_t, std::uint64_t>, std::pair<std::uint64_t, Work>> unfinished_;
  std::uint64_t unfinished_seen_ = 0;
  // Launch calls (with their time) that have no kernel yet, and kernels (nullopt) with no call yet.
  std::unordered_map<std::uint32_t, std::optional<Instant>> unmatched_;
  std::vector<Instant> capture_begins_;
  std::vector<Instant> capture_ends_;
  std::map<Timing, std::uint64_t> written_by_timing_;
};

}  // namespace warpmeter::report
