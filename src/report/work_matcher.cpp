#include "report/work_matcher.h"

#include <algorithm>
#include <utility>

#include "base/format.h"
#include "base/units.h"

namespace warpmeter::report {
namespace {

constexpr std::size_t max_pending_work = 16'384;
constexpr std::size_t calls_per_generation = 4 * max_pending_work;

GpuWork& as_gpu_work(WorkMatcher::Work& work) {
  return std::visit([](GpuWork& part) -> GpuWork& { return part; }, work);
}

}  // namespace

WorkMatcher::CallFacts WorkMatcher::facts_about(StringId name) {
  const auto [entry, added] = call_facts_.try_emplace(name);
  if (added && name) {
    const std::string& text = writer_.text(name);
    entry->second = {launches_kernel(text), stream_capture_of(text)};
  }
  return entry->second;
}

void WorkMatcher::add_call(const ApiCall& call) {
  if (call_starts_.size() >= calls_per_generation) {
    older_call_starts_.swap(call_starts_);
    call_starts_.clear();
  }
  call_starts_.emplace(call.correlation, call.start);
  const CallFacts facts = facts_about(call.name);
  if (facts.capture == StreamCapture::end) capture_ends_.push_back(call.start);
  if (call.result != 0) return;
  if (facts.capture == StreamCapture::begin) capture_begins_.push_back(call.start);
  // A slow runtime call can be recorded after the driver call that it made, with the same
  // correlation id. The two are one launch.
  if (facts.launches_kernel && is_wanted(call.start) &&
      std::exchange(last_launches_[call.thread], call.correlation) != call.correlation) {
    match_launch(call.correlation, call.start);
  }
}

std::optional<Instant> WorkMatcher::call_start(std::uint32_t correlation) const {
  for (const auto* calls : {&call_starts_, &older_call_starts_}) {
    if (const auto found = calls->find(correlation); found != calls->end()) return found->second;
  }
  return std::nullopt;
}

void WorkMatcher::add_work(const Work& work, Instant written) {
  pending_work_.emplace_back(work, written);
  write_pending(max_pending_work);
}

void WorkMatcher::write_pending(std::size_t max_left) {
  for (; !pending_work_.empty(); pending_work_.pop_front()) {
    auto& [work, written] = pending_work_.front();
    GpuWork& times = as_gpu_work(work);
    const auto called = times.correlation != 0 ? call_start(times.correlation) : std::nullopt;
    if (!called && times.correlation != 0 && pending_work_.size() <= max_left) return;
    clock_.correct(times, called, written);
    if (const auto* kernel = std::get_if<Kernel>(&work);
        kernel != nullptr && kernel->probed_duration) {
      times.duration.reset();
      times.timing = Timing::probed;
    }
    const std::pair key(times.correlation, times.graph_node.value_or(0));
    if (!is_wanted(called.value_or(times.start))) {
      unfinished_.erase(key);
    } else if (times.timing == Timing::unfinished) {
      unfinished_.try_emplace(key, unfinished_seen_++, work);
    } else {
      unfinished_.erase(key);
      write(work);
    }
  }
}

void WorkMatcher::write(const Work& work) {
  std::visit(
      [&](const auto& row) {
        writer_.add(row);
        ++written_by_timing_[row.timing];
      },
      work);
  const auto* kernel = std::get_if<Kernel>(&work);
  if (kernel != nullptr && !kernel->graph_node) match_launch(kernel->correlation, std::nullopt);
}

void WorkMatcher::match_launch(std::uint32_t correlation, std::optional<Instant> launched) {
  const auto [entry, added] = unmatched_.try_emplace(correlation, launched);
  if (!added && entry->second.has_value() != launched.has_value()) unmatched_.erase(entry);
}

// A launch into a stream that is being captured only adds a node to a graph.
std::uint64_t WorkMatcher::launches_without_kernels(Instant complete_until) {
  std::ranges::sort(capture_begins_);
  std::ranges::sort(capture_ends_);
  const auto count_before = [](const std::vector<Instant>& times, Instant time) {
    return std::ranges::upper_bound(times, time) - times.begin();
  };
  return std::ranges::count_if(unmatched_, [&](const auto& entry) {
    const std::optional<Instant>& launched = entry.second;
    return launched && *launched <= complete_until &&
           count_before(capture_begins_, *launched) <= count_before(capture_ends_, *launched);
  });
}

std::vector<Notice> WorkMatcher::finish(Instant complete_until) {
  write_pending(0);
  std::map<std::uint64_t, Work> in_order;
  for (const auto& [key, positioned] : unfinished_) in_order.insert(positioned);
  for (const auto& [position, work] : in_order) write(work);

  std::vector<Notice> notices;
  const auto add_notice = [&](std::string_view cause, std::uint64_t count, std::string detail) {
    if (count > 0) notices.push_back(make_notice(cause, std::move(detail), count));
  };
  const auto add_timing_notice = [&](std::string_view cause, Timing timing,
                                     std::string_view problem) {
    add_notice(cause, written_by_timing_[timing],
               sformat("{} {}.", pluralize(written_by_timing_[timing], "GPU operation"), problem));
  };
  add_timing_notice(cause::gpu_timestamp_conversion, Timing::shifted,
                    "had an impossible start time, now estimated");
  add_timing_notice(cause::gpu_timestamp_conversion, Timing::missing, "had no usable timestamps");
  add_timing_notice(cause::work_unfinished, Timing::unfinished,
                    "did not finish in time to be measured");
  const std::uint64_t lost = launches_without_kernels(complete_until);
  add_notice(cause::launches_without_kernels, lost,
             sformat("{} had no matching kernel record.", pluralize(lost, "launch", "launches")));
  return notices;
}

}  // namespace warpmeter::report
