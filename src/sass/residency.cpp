#include "sass/residency.h"

#include <algorithm>

#include "base/error.h"

namespace warpmeter::sass::residency {
namespace {

bool is_consistent(const Slot& slot) {
  return slot.first_entry.cycle <= slot.entry.cycle && slot.entry.cycle <= slot.exit.cycle &&
         slot.earlier_cycles <= slot.entry.cycle - slot.first_entry.cycle &&
         slot.first_entry.nanosecond <= slot.exit.nanosecond;
}

void add_sm(Residency& sum, std::span<const Slot> of_sm) {
  Stamp start{UINT64_MAX, UINT64_MAX};
  Stamp end;
  for (const Slot& slot : of_sm) {
    if (slot.warps == 0) continue;
    if (!is_consistent(slot)) throw Error("its warps moved between SMs while it was timed");
    if (slot.first_entry.cycle < start.cycle) start = slot.first_entry;
    if (slot.exit.cycle > end.cycle) end = slot.exit;
  }
  if (end.cycle == 0) return;
  ++sum.active_sms;
  sum.active_cycles += end.cycle - start.cycle;
  sum.active_time += Duration{static_cast<std::int64_t>(end.nanosecond - start.nanosecond)};
  sum.longest_cycles = std::max(sum.longest_cycles, end.cycle - start.cycle);
  for (const Slot& slot : of_sm) {
    if (slot.warps == 0) continue;
    ++sum.slots;
    sum.warps += slot.warps;
    sum.warp_cycles += slot.earlier_cycles + (slot.exit.cycle - slot.entry.cycle);
    sum.slot_cycles += slot.exit.cycle - start.cycle;
  }
}

}  // namespace

Residency summarize(std::span<const Slot> table, std::uint64_t launched_warps) {
  Residency sum;
  for (; table.size() >= slots_per_sm; table = table.subspan(slots_per_sm))
    add_sm(sum, table.first(slots_per_sm));
  if (sum.warps != launched_warps)
    throw Error("the probes timed {} of its {} warps", sum.warps, launched_warps);
  return sum;
}

}  // namespace warpmeter::sass::residency
