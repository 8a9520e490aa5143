#include "analysis/memory/history.h"

#include <algorithm>
#include <array>
#include <map>

#include "analysis/memory/segments.h"
#include "analysis/timeline/capture_windows.h"
#include "model/cuda_calls.h"

namespace warpmeter::analysis {
namespace {

BlockKind block_kind_of(const Allocation& row, MemorySpace::Kind space) {
  if (space == MemorySpace::Kind::managed) return BlockKind::managed;
  if (space == MemorySpace::Kind::pinned) return BlockKind::pinned;
  switch (row.source) {
    case AllocationSource::pool:
      return BlockKind::pool;
    case AllocationSource::virtual_memory:
      return BlockKind::virtual_memory;
    case AllocationSource::graph_reserve:
      return BlockKind::graph_reserve;
    case AllocationSource::graph:
      return BlockKind::graph;
    default:
      return row.memory == MemoryKind::device_static ? BlockKind::variable : BlockKind::direct;
  }
}

MemoryEvent::Kind event_kind_of(bool freed) {
  return freed ? MemoryEvent::Kind::release : MemoryEvent::Kind::allocation;
}

// Tensors are many and usually in order, so they are sorted apart from the events before them.
void sort_events(std::deque<MemoryEvent>& events) {
  const auto tensors = std::ranges::find(events, BlockKind::tensor, &MemoryEvent::block);
  std::ranges::stable_sort(events.begin(), tensors, {}, &MemoryEvent::time);
  if (!std::ranges::is_sorted(tensors, events.end(), {}, &MemoryEvent::time))
    std::ranges::stable_sort(tensors, events.end(), {}, &MemoryEvent::time);
  std::ranges::inplace_merge(events, tensors, {}, &MemoryEvent::time);
}

auto events_in(std::deque<MemoryEvent>& events, Interval time) {
  return std::ranges::subrange(std::ranges::lower_bound(events, time.start, {}, &MemoryEvent::time),
                               std::ranges::upper_bound(events, time.end, {}, &MemoryEvent::time));
}

// The first tensor in a window tells what PyTorch held when the window opened.
void open_window(std::deque<MemoryEvent>& events, Interval window) {
  const auto inside = events_in(events, window);
  MemoryEvent opening{.time = window.start, .kind = MemoryEvent::Kind::window_opens};
  auto place = inside.begin();
  for (auto event = inside.begin(); event != inside.end(); ++event) {
    if (event->block != BlockKind::tensor) continue;
    event->has_totals = true;
    if (std::exchange(opening.has_totals, true)) continue;
    opening.reserved = event->reserved;
    opening.allocated = event->kind == MemoryEvent::Kind::release
                            ? event->allocated + event->bytes
                            : event->allocated - std::min(event->allocated, event->bytes);
    if (window.start == earliest_instant) opening.time = (place = event)->time;
  }
  if (opening.has_totals) events.insert(place, opening);
}

void select_events(MemoryHistory& history, Interval time) {
  if (time.start > earliest_instant) {
    const auto place =
        std::ranges::find_if(events_in(history.events, time), [&](const MemoryEvent& event) {
          return event.time > time.start || event.kind != MemoryEvent::Kind::window_opens;
        });
    history.events.insert(place, {.time = time.start, .kind = MemoryEvent::Kind::window_opens});
  }
  history.last_activity = std::max(history.last_activity, time.start);
  for (MemoryEvent& event : events_in(history.events, time)) {
    event.is_selected = true;
    if (event.kind == MemoryEvent::Kind::allocation)
      history.last_activity = std::max(history.last_activity, event.time);
  }
}

class HistoryReader {
 public:
  explicit HistoryReader(const report::Profile& profile)
      : profile_(profile), may_start_late_(may_start_late(profile)) {}

  std::vector<MemoryHistory> read() {
    read_driver_events();
    read_tensors();
    std::erase_if(events_, [](const auto& entry) {
      return std::ranges::all_of(entry.second, [](const MemoryEvent& event) {
        return event.kind == MemoryEvent::Kind::reading;
      });
    });
    if (events_.empty()) return {};
    read_calls();
    edges_ = profile_.all<WindowEdge>();
    std::ranges::stable_sort(edges_, {}, &WindowEdge::time);
    std::vector<MemoryHistory> histories;
    histories.reserve(events_.size());
    for (auto& [space, events] : events_) {
      MemoryHistory& history = histories.emplace_back(MemoryHistory{space, std::move(events)});
      prepare(history);
      raise_to(last_activity_, space.process, history.last_activity);
    }
    for (MemoryHistory& history : histories)
      history.last_activity = last_activity_[history.space.process];
    return histories;
  }

 private:
  static void raise_to(std::map<ProcessId, Instant>& times, ProcessId process, Instant time) {
    Instant& latest = times.try_emplace(process, time).first->second;
    latest = std::max(latest, time);
  }

  std::deque<MemoryEvent>& on_gpu(const auto& row) {
    return events_[{row.process, MemorySpace::Kind::device, row.device}];
  }

  void read_driver_events() {
    profile_.each<Allocation>([&](const Allocation& row) {
      const auto space = space_of(row.process, row.memory, row.device);
      if (!space) return;
      MemoryEvent& event =
          events_[*space].emplace_back(MemoryEvent{.time = row.time,
                                                   .address = row.address,
                                                   .bytes = row.bytes,
                                                   .stack = row.stack,
                                                   .kind = event_kind_of(row.freed),
                                                   .block = block_kind_of(row, space->kind)});
      if (row.freed) return;
      Instant& first = first_allocation_.try_emplace(row.process, row.time).first->second;
      first = std::min(first, row.time);
      if (!row.stack && row.correlation != 0)
        without_stack_.emplace(launch_id(row.process, row.correlation), &event);
    });
    profile_.each<PoolSize>([&](const PoolSize& row) {
      on_gpu(row).push_back({.time = row.time,
                             .address = row.pool,
                             .bytes = row.bytes,
                             .kind = MemoryEvent::Kind::pool_size});
    });
    profile_.each<MemoryReading>([&](const MemoryReading& row) {
      on_gpu(row).push_back({.time = row.time,
                             .bytes = row.used,
                             .reserved = row.total,
                             .kind = MemoryEvent::Kind::reading});
    });
  }

  void read_tensors() {
    profile_.each<TensorAllocation>([&](const TensorAllocation& row) {
      on_gpu(row).push_back({row.time, row.address, row.bytes, row.allocated, row.reserved,
                             row.stack, event_kind_of(row.freed), BlockKind::tensor});
    });
  }

  // In an older report, only the call of an allocation has a stack.
  void read_calls() {
    std::unordered_map<StringId, bool> is_launch;
    profile_.each<ApiCall>([&](const ApiCall& call) {
      const ProcessId process = profile_[call.thread].process;
      const auto [entry, added] = is_launch.try_emplace(call.name);
      if (added) entry->second = queues_work(profile_.text(call.name));
      if (entry->second) raise_to(last_activity_, process, call.start);
      if (!call.stack) return;
      const auto [first, last] = without_stack_.equal_range(launch_id(process, call.correlation));
      for (auto match = first; match != last; ++match) match->second->stack = call.stack;
    });
  }

  void prepare(MemoryHistory& history) const {
    const ProcessId process = history.space.process;
    std::vector<Interval> windows = capture_windows({process}, edges_);
    if (!may_start_late_) windows.front().start = earliest_instant;
    const Interval filter = profile_.parts()[profile_.part_of(process)].window.value_or(
        Interval{earliest_instant, latest_instant});
    sort_events(history.events);
    for (const Interval window : windows) {
      open_window(history.events, window);
      const Interval time{std::max(window.start, filter.start), std::min(window.end, filter.end)};
      if (time.start <= time.end) select_events(history, time);
    }
    find_segments(history.events, windows);
    const auto first = first_allocation_.find(process);
    history.lacks_earlier = windows.front().start > earliest_instant &&
                            (first == first_allocation_.end() || first->second >= windows[0].start);
  }

  const report::Profile& profile_;
  bool may_start_late_;
  std::map<MemorySpace, std::deque<MemoryEvent>> events_;
  std::unordered_multimap<std::uint64_t, MemoryEvent*> without_stack_;  // by launch_id
  std::map<ProcessId, Instant> first_allocation_;
  std::map<ProcessId, Instant> last_activity_;
  std::vector<WindowEdge> edges_;
};

}  // namespace

std::optional<MemorySpace> space_of(ProcessId process, MemoryKind memory, std::uint32_t device) {
  switch (memory) {
    case MemoryKind::device:
    case MemoryKind::array:
    case MemoryKind::device_static:
      return MemorySpace{process, MemorySpace::Kind::device, device};
    case MemoryKind::managed:
    case MemoryKind::managed_static:
      return MemorySpace{process, MemorySpace::Kind::managed};
    case MemoryKind::pinned:
      return MemorySpace{process, MemorySpace::Kind::pinned};
    default:
      return std::nullopt;
  }
}

std::string_view label(MemorySpace::Kind kind) {
  constexpr std::array labels{"device", "managed", "pinned"};
  return labels.at(static_cast<std::size_t>(kind));
}

std::string_view label(BlockKind kind) {
  constexpr std::array labels{"tensor",  "earlier tensors", "device", "variable",
                              "pool",    "virtual",         "graph",  "graph reserve",
                              "managed", "pinned",          "segment"};
  return labels.at(static_cast<std::size_t>(kind));
}

std::vector<MemoryHistory> read_memory_histories(const report::Profile& profile) {
  return HistoryReader(profile).read();
}

}  // namespace warpmeter::analysis
