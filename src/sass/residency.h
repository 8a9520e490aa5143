// The residency table, in which probes note when warps start and exit. Occupancy, the tail and the
// SM clock all follow from it.
//
// An SM has a fixed number of warp slots, and each has an entry here. Only the warp that is in a
// slot uses its entry, so the probes need no atomics. Each warp adds up the lifetime of the one
// before it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "model/modelling.h"

namespace warpmeter::sass::residency {

inline constexpr unsigned max_sms = 256;
inline constexpr unsigned slots_per_sm = 64;

struct Stamp {
  std::uint64_t cycle = 0;       // of this SM's clock; those of different SMs cannot be compared
  std::uint64_t nanosecond = 0;  // of the GPU's global timer
};

struct Slot {
  Stamp exit;   // the latest time at which any thread exited
  Stamp entry;  // of the latest warp
  Stamp first_entry;
  std::uint64_t earlier_cycles = 0;  // the lifetimes of the warps before the latest
  std::uint32_t warps = 0;
  std::uint32_t unused = 0;
};

inline constexpr std::size_t slots = std::size_t{max_sms} * slots_per_sm;
inline constexpr std::size_t table_bytes = slots * sizeof(Slot);

// Adds up a table. Throws Error unless it is consistent, and shows `launched_warps` warps. It is
// not if the GPU moved warps, as it may when it switches to another process.
Residency summarize(std::span<const Slot> table, std::uint64_t launched_warps);

}  // namespace warpmeter::sass::residency
