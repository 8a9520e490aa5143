#include "collector/activity/memory_ledger.h"

namespace warpmeter::collector {

void MemoryLedger::note_window(bool open, Instant time) {
  constexpr std::size_t max_windows = 1024;
  if (!open) {
    if (!windows_.empty()) windows_.back().end = time;
    return;
  }
  if (forgets_between_windows_) {
    allocations_.clear();
    tensors_.clear();
    pools_.clear();
  }
  if (windows_.size() == max_windows) windows_.pop_front();
  windows_.push_back({time, latest_instant});
}

// Writes the record if it was held in a window, from its own time up to `until`.
template <class Row>
void MemoryLedger::write_if_needed(Held<Row>& held, Instant until) {
  if (held.is_written) return;
  const auto window = std::ranges::lower_bound(windows_, held.row.time, {}, &Interval::end);
  held.is_written = window != windows_.end() && window->start <= until;
  if (held.is_written) recorder_.add(held.row);
  has_unwritten_ = has_unwritten_ || !held.is_written;
}

template <class Row>
void MemoryLedger::add_to(HeldByAddress<Row>& held, const Row& row, std::uint32_t context) {
  const std::pair key(row.device, row.address);
  const auto earlier = held.find(key);
  if (!row.freed) {
    // The release is missing if the program's own profiler had CUPTI at the time.
    if (earlier != held.end() && row.address != 0) held.erase(earlier);
    return write_if_needed(held.emplace(key, Held<Row>{row, false, context})->second, row.time);
  }
  Held<Row> release{row};
  if (earlier == held.end()) return write_if_needed(release, row.time);
  write_if_needed(earlier->second, row.time);
  if (earlier->second.is_written) recorder_.add(row);
  held.erase(earlier);
}

void MemoryLedger::add(const Allocation& allocation, std::uint32_t context) {
  add_to(allocations_, allocation, context);
}

void MemoryLedger::add(const TensorAllocation& tensor) { add_to(tensors_, tensor, 0); }

void MemoryLedger::add(const PoolSize& size) {
  const auto [known, added] = pools_.try_emplace(size.pool, Held<PoolSize>{size});
  if (!added) {
    if (known->second.row.bytes == size.bytes) return;
    write_if_needed(known->second, size.time);
    known->second = {size};
  }
  write_if_needed(known->second, size.time);
}

void MemoryLedger::for_each_held(auto&& visit) {
  for (auto& [key, held] : allocations_) visit(held);
  for (auto& [key, held] : tensors_) visit(held);
  for (auto& [key, held] : pools_) visit(held);
}

void MemoryLedger::free_ended_contexts(Instant now) {
  std::vector<Allocation> releases;
  for (const auto& [key, held] : allocations_) {
    const auto ended = ended_contexts_.find(held.context);
    if (ended == ended_contexts_.end() || ended->second < held.row.time) continue;
    Allocation& release = releases.emplace_back(held.row);
    release.time = ended->second;
    release.freed = true;
    release.correlation = 0;
    release.stack = {};
  }
  for (const Allocation& release : releases) add(release);
  // By then, the records of all its allocations have come.
  constexpr Duration remembered = std::chrono::seconds(10);
  std::erase_if(ended_contexts_,
                [&](const auto& ended) { return ended.second + remembered < now; });
}

void MemoryLedger::write_held(Instant now) {
  if (!ended_contexts_.empty()) free_ended_contexts(now);
  if (!std::exchange(has_unwritten_, false)) return;
  for_each_held([&](auto& held) { write_if_needed(held, latest_instant); });
}

void MemoryLedger::repeat_held() {
  if (forgets_between_windows_) return;
  std::uint64_t count = 0;
  for_each_held([&](const auto& held) { count += held.is_written ? 1 : 0; });
  if (count > 0) recorder_.add(Repeats{count});
  for_each_held([&](const auto& held) {
    if (held.is_written) recorder_.add(held.row);
  });
}

}  // namespace warpmeter::collector
