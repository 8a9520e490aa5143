// Replays the events of one memory space, and says who holds what after each.
#pragma once

#include <array>
#include <map>

#include "analysis/memory/history.h"

namespace warpmeter::analysis {

struct MemoryTotals {
  std::uint64_t used = 0;      // handed out to the program
  std::uint64_t reserved = 0;  // `used`, and what PyTorch and CUDA's pools keep for later
  std::uint64_t tensors = 0;   // the part of `used` that is PyTorch's
};

struct Holding {
  BlockKind kind = BlockKind::direct;
  StackId stack;
  std::uint64_t bytes = 0;
  std::int64_t allocations = 0;  // selected ones, so far
};

class MemoryLedger {
 public:
  void apply(const MemoryEvent& event);

  [[nodiscard]] MemoryTotals totals() const;
  // Their bytes add up to the total `used`, unless a tensor's release was lost.
  [[nodiscard]] std::vector<Holding> holdings() const;

 private:
  struct Block {
    std::uint64_t bytes = 0;
    std::uint32_t holding = 0;
  };

  void allocate(const MemoryEvent& event);
  void release(const MemoryEvent& event);
  void release_graph_reserve(std::uint64_t bytes);
  void give_back(Block block);
  std::uint64_t& total(BlockKind kind) { return bytes_by_kind_.at(static_cast<std::size_t>(kind)); }
  [[nodiscard]] std::uint64_t total(BlockKind kind) const {
    return bytes_by_kind_.at(static_cast<std::size_t>(kind));
  }
  auto& blocks_like(const MemoryEvent& event) {
    return event.block == BlockKind::tensor ? tensors_ : allocations_;
  }

  std::vector<Holding> holdings_;
  std::unordered_map<std::uint64_t, std::uint32_t> holding_indices_;  // by kind and stack
  std::unordered_map<std::uint64_t, Block> allocations_;              // by address
  std::unordered_map<std::uint64_t, Block> tensors_;
  std::vector<Block> graph_reserve_;
  std::map<std::uint64_t, std::uint64_t> pool_sizes_;
  std::uint64_t all_pools_ = 0;
  std::array<std::uint64_t, static_cast<std::size_t>(BlockKind::segment) + 1> bytes_by_kind_{};
  // PyTorch's own totals, which include what was allocated before the recording.
  std::uint64_t torch_allocated_ = 0;
  std::uint64_t torch_reserved_ = 0;
};

}  // namespace warpmeter::analysis
