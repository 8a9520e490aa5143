// Finds copies that take longer than their size requires.

#include <algorithm>

#include "analysis/advice/rules.h"

namespace warpmeter::advice {
namespace {

void add_copy(Traffic& traffic, const Work& copy, double time) {
  ++traffic.count;
  traffic.bytes += copy.bytes();
  traffic.time += time;
}

void find_pageable_copies(const Activity& activity, CopyKind direction, Findings& findings) {
  const auto is_bulk = [&](const Work& work) {
    return work.direction == direction && !work.is_tiny_copy();
  };
  Traffic pageable;
  Traffic pinned;
  for (const Work& work : activity.work) {
    if (is_bulk(work)) add_copy(work.pageable ? pageable : pinned, work, work.duration());
  }
  if (pageable.time == 0) return;
  const bool comparable = pinned.bytes >= 16e6 && pinned.time > 0;
  const double gain =
      comparable ? 1 - pageable.bytes_per_second() / pinned.bytes_per_second() : 0.5;
  Saving saving;
  for (const Work& work : activity.work) {
    if (is_bulk(work) && work.pageable)
      activity.add_saving(saving, work.start, gain * work.duration());
  }
  findings.push_back(
      {PageableCopies{direction, pageable, comparable ? std::optional(pinned) : std::nullopt},
       saving, std::string(label(direction))});
}

// Copies can be merged only if no other work runs between them.
void find_tiny_copies(const Activity& activity, CopyKind direction, Findings& findings) {
  constexpr std::uint64_t min_copies = 50;
  Saving saving;
  Traffic copies;
  const Work* previous = nullptr;
  for (const Work& work : activity.work) {
    const bool is_tiny = work.direction == direction && work.is_tiny_copy();
    if (is_tiny && previous != nullptr && work.start - previous->end < long_gap) {
      const double time = in_nanoseconds(std::max(work.end - previous->end, Duration{}));
      activity.add_saving(saving, work.start, time);
      add_copy(copies, work, time);
    }
    previous = is_tiny ? &work : nullptr;
  }
  if (copies.count < min_copies) return;
  findings.push_back({TinyCopies{direction, copies}, saving, std::string(label(direction))});
}

void find_thrashing(const Activity& activity, Findings& findings) {
  constexpr std::uint64_t min_migrations = 4;
  Saving saving;
  Traffic repeated;
  for (const Work& work : activity.work) {
    if (!work.repeated_migration) continue;
    add_copy(repeated, work, work.duration());
    activity.add_saving(saving, work.start, work.duration());
  }
  if (repeated.count >= min_migrations) findings.push_back({UnifiedMemoryThrash{repeated}, saving});
}

}  // namespace

void find_slow_copies(const Activity& activity, Findings& findings) {
  for (const CopyKind direction : {CopyKind::host_to_device, CopyKind::device_to_host}) {
    find_pageable_copies(activity, direction, findings);
    find_tiny_copies(activity, direction, findings);
  }
  find_thrashing(activity, findings);
}

}  // namespace warpmeter::advice
