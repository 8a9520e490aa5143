#include "analysis/memory/segments.h"

#include <algorithm>
#include <map>

namespace warpmeter::analysis {
namespace {

constexpr std::uint64_t segment_granularity = 2U << 20U;

using LiveAllocations = std::map<std::uint64_t, MemoryEvent*>;  // by address

bool overlaps(const MemoryEvent& first, const MemoryEvent& second) {
  return first.address < second.address + second.bytes &&
         second.address < first.address + first.bytes;
}

bool may_be_segment(const MemoryEvent& event) {
  return event.kind == MemoryEvent::Kind::allocation &&
         (event.block == BlockKind::direct || event.block == BlockKind::virtual_memory ||
          event.block == BlockKind::segment);
}

void track(LiveAllocations& live, MemoryEvent& event) {
  if (may_be_segment(event)) live[event.address] = &event;
  if (event.kind == MemoryEvent::Kind::release) live.erase(event.address);
}

// With expandable segments, one tensor spans many allocations.
void mark_by_tensors(std::deque<MemoryEvent>& events) {
  LiveAllocations unmarked;
  // CUPTI's clock is not ours, so a segment may seem to come just after its first tensor.
  const MemoryEvent* newest_tensor = nullptr;
  for (MemoryEvent& event : events) {
    if (event.block != BlockKind::tensor) {
      if (newest_tensor != nullptr && may_be_segment(event) && overlaps(event, *newest_tensor)) {
        event.block = BlockKind::segment;
      } else {
        track(unmarked, event);
      }
      continue;
    }
    newest_tensor = event.kind == MemoryEvent::Kind::allocation ? &event : nullptr;
    auto next = unmarked.lower_bound(event.address + event.bytes);
    while (next != unmarked.begin() && overlaps(*std::prev(next)->second, event)) {
      std::prev(next)->second->block = BlockKind::segment;
      next = unmarked.erase(std::prev(next));
    }
  }
}

// A segment that was cached before a window, and is empty throughout it, has no tensor in the
// report. It shows only in that PyTorch has reserved more than its known segments.
void mark_empty_segments(const LiveAllocations& live, std::uint64_t reserved,
                         std::span<const Interval> windows) {
  std::vector<MemoryEvent*> candidates;
  for (const auto& [address, event] : live) {
    const bool was_watched = std::ranges::any_of(windows, [time = event->time](Interval window) {
      return time >= window.start && time <= window.end;
    });
    if (event->block == BlockKind::segment) {
      reserved -= std::min(reserved, event->bytes);
    } else if (!was_watched && event->bytes % segment_granularity == 0) {
      candidates.push_back(event);
    }
  }
  std::ranges::stable_sort(candidates, std::greater{}, &MemoryEvent::bytes);
  for (MemoryEvent* candidate : candidates) {
    if (candidate->bytes > reserved) continue;
    candidate->block = BlockKind::segment;
    reserved -= candidate->bytes;
  }
}

}  // namespace

void find_segments(std::deque<MemoryEvent>& events, std::span<const Interval> windows) {
  mark_by_tensors(events);
  if (windows.front().start == earliest_instant) return;
  LiveAllocations live;
  bool is_first_in_window = false;
  for (MemoryEvent& event : events) {
    if (event.block != BlockKind::tensor) {
      track(live, event);
      is_first_in_window |= event.has_totals;
    } else if (std::exchange(is_first_in_window, false)) {
      mark_empty_segments(live, event.reserved, windows);
    }
  }
}

}  // namespace warpmeter::analysis
