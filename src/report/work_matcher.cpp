#include "report/work_matcher.h"

#include <algorithm>
#include <utility>

#include "base/format.h"
#include "base/text.h"
#include "base/units.h"
#include "model/names.h"

namespace warpmeter::report {
namespace {

constexpr std::size_t most_waiting = 16'384;
constexpr std::size_t calls_per_generation = 4 * most_waiting;

GpuWork& common(WorkMatcher::Work& work) {
  return std::visit([](GpuWork& part) -> GpuWork& { return part; }, work);
}

}  // namespace

WorkMatcher::Role WorkMatcher::role_of(StringId name) {
  const auto [entry, added] = roles_.try_emplace(name, Role::other);
  if (added && name) {
    const std::string& text = writer_.text(name);
    if (launches_kernel(text)) entry->second = Role::launch;
    if (contains(text, "StreamBeginCapture")) entry->second = Role::begin_capture;
    if (contains(text, "StreamEndCapture")) entry->second = Role::end_capture;
  }
  return entry->second;
}

void WorkMatcher::add_call(const ApiCall& call) {
  if (calls_.size() >= calls_per_generation) {
    older_calls_.swap(calls_);
    calls_.clear();
  }
  calls_.emplace(call.correlation, call.start);
  const Role role = role_of(call.name);
  if (role == Role::end_capture) capture_ends_.push_back(call.start);
  if (call.result != 0) return;
  if (role == Role::begin_capture) capture_begins_.push_back(call.start);
  // A runtime call that is slow to return may follow the driver call that it made.
  if (role == Role::launch &&
      std::exchange(last_launches_[call.thread], call.correlation) != call.correlation) {
    pair_off(call.correlation, call.start);
  }
}

std::optional<Instant> WorkMatcher::call_start(std::uint32_t correlation) const {
  for (const auto* calls : {&calls_, &older_calls_}) {
    if (const auto found = calls->find(correlation); found != calls->end()) return found->second;
  }
  return std::nullopt;
}

void WorkMatcher::add_work(const Work& work, Instant written) {
  waiting_.emplace_back(work, written);
  settle(most_waiting);
}

void WorkMatcher::settle(std::size_t keep) {
  for (; !waiting_.empty(); waiting_.pop_front()) {
    auto& [work, written] = waiting_.front();
    GpuWork& times = common(work);
    const auto called = times.correlation != 0 ? call_start(times.correlation) : std::nullopt;
    if (!called && times.correlation != 0 && waiting_.size() <= keep) return;
    clock_.place(times, called, written);
    if (const auto* kernel = std::get_if<Kernel>(&work);
        kernel != nullptr && kernel->probed_duration) {
      times.duration.reset();
      times.timing = Timing::probed;
    }
    const std::pair key(times.correlation, times.graph_node.value_or(0));
    if (times.timing == Timing::unfinished) {
      unfinished_.try_emplace(key, work);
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
        ++written_[row.timing];
      },
      work);
  const auto* kernel = std::get_if<Kernel>(&work);
  if (kernel != nullptr && !kernel->graph_node) pair_off(kernel->correlation, std::nullopt);
}

void WorkMatcher::pair_off(std::uint32_t correlation, std::optional<Instant> launched) {
  const auto [entry, added] = unpaired_.try_emplace(correlation, launched);
  if (!added && entry->second.has_value() != launched.has_value()) unpaired_.erase(entry);
}

// A launch into a stream that is being captured only adds a node to a graph.
std::uint64_t WorkMatcher::launches_without_kernels(Instant complete_until) {
  std::ranges::sort(capture_begins_);
  std::ranges::sort(capture_ends_);
  const auto count_before = [](const std::vector<Instant>& times, Instant time) {
    return std::ranges::upper_bound(times, time) - times.begin();
  };
  return std::ranges::count_if(unpaired_, [&](const auto& entry) {
    const std::optional<Instant>& launched = entry.second;
    return launched && *launched <= complete_until &&
           count_before(capture_begins_, *launched) <= count_before(capture_ends_, *launched);
  });
}

std::vector<Notice> WorkMatcher::finish(Instant complete_until) {
  settle(0);
  for (const auto& [key, work] : unfinished_) write(work);

  std::vector<Notice> notices;
  const auto note = [&](std::string_view cause, std::uint64_t count, std::string detail) {
    if (count > 0) notices.push_back(make_notice(cause, std::move(detail), count));
  };
  const auto note_work = [&](std::string_view cause, Timing timing, std::string_view fate) {
    note(cause, written_[timing],
         sformat("{} {}.", pluralize(written_[timing], "GPU operation"), fate));
  };
  note_work(cause::gpu_timestamp_conversion, Timing::shifted, "had to be moved to a possible time");
  note_work(cause::gpu_timestamp_conversion, Timing::missing, "came with no usable time");
  note_work(cause::work_unfinished, Timing::unfinished, "did not finish in time to be measured");
  const std::uint64_t lost = launches_without_kernels(complete_until);
  note(cause::launches_without_kernels, lost,
       sformat("{} left no record of a kernel.", pluralize(lost, "launch", "launches")));
  return notices;
}

}  // namespace warpmeter::report
