// The records of memory, split by process and by kind of memory, and sorted by time.
#pragma once

#include <deque>

#include "report/profile.h"

namespace warpmeter::analysis {

// One process's memory on one GPU. Managed memory may be anywhere and pinned memory is the host's,
// so each is a space of its own.
struct MemorySpace {
  enum class Kind : std::uint8_t { device, managed, pinned };

  ProcessId process;
  Kind kind = Kind::device;
  std::uint32_t device = 0;

  auto operator<=>(const MemorySpace&) const = default;
  [[nodiscard]] std::optional<std::uint32_t> gpu() const {
    return kind == Kind::device ? std::optional(device) : std::nullopt;
  }
};

std::string_view label(MemorySpace::Kind kind);
// Returns nullopt for pageable memory, and for an unknown kind.
std::optional<MemorySpace> space_of(ProcessId process, MemoryKind memory, std::uint32_t device);

enum class BlockKind : std::uint8_t {
  tensor,
  earlier_tensors,  // in PyTorch's total, but allocated before the recording
  direct,
  variable,  // of a module
  pool,
  virtual_memory,
  graph,
  graph_reserve,
  managed,
  pinned,
  segment,  // an allocation that PyTorch divides into tensors
};

std::string_view label(BlockKind kind);

struct MemoryEvent {
  enum class Kind : std::uint8_t {
    allocation,
    release,
    pool_size,    // `address` is the pool's
    reading,      // `bytes` of the GPU's `reserved` were in use
    window_opens  // changes nothing, but for giving PyTorch's totals
  };

  Instant time;
  std::uint64_t address = 0;
  std::uint64_t bytes = 0;
  // PyTorch's totals after the event, if `has_totals`.
  std::uint64_t allocated = 0;
  std::uint64_t reserved = 0;
  StackId stack;
  Kind kind = Kind::allocation;
  BlockKind block = BlockKind::direct;
  bool has_totals = false;
  // Inside a capture window and the time filter. Other events only lead up to the state there.
  bool is_selected = false;
};
static_assert(sizeof(MemoryEvent) == 48);

struct MemoryHistory {
  MemorySpace space;
  std::deque<MemoryEvent> events;
  // The process's last selected launch or allocation. What follows it is teardown.
  Instant last_activity = earliest_instant;
  // Recording began while the process ran, and no allocation from before then is known.
  bool lacks_earlier = false;
};

std::vector<MemoryHistory> read_memory_histories(const report::Profile& profile);

}  // namespace warpmeter::analysis
