#include "analysis/memory/ledger.h"

#include <algorithm>

namespace warpmeter::analysis {
namespace {

// Subtracts as much of `amount` as there is, and returns that.
std::uint64_t take_from(std::uint64_t& stock, std::uint64_t amount) {
  amount = std::min(stock, amount);
  stock -= amount;
  return amount;
}

}  // namespace

void MemoryLedger::apply(const MemoryEvent& event) {
  if (event.kind == MemoryEvent::Kind::allocation) allocate(event);
  if (event.kind == MemoryEvent::Kind::release) release(event);
  if (event.kind == MemoryEvent::Kind::pool_size)
    all_pools_ += event.bytes - std::exchange(pool_sizes_[event.address], event.bytes);
  if (event.has_totals) {
    torch_allocated_ = event.allocated;
    torch_reserved_ = event.reserved;
  }
}

void MemoryLedger::allocate(const MemoryEvent& event) {
  const std::uint64_t key = (static_cast<std::uint64_t>(event.block) << 32U) | event.stack.value;
  const auto [index, is_new] = holding_indices_.try_emplace(key, holdings_.size());
  if (is_new) holdings_.push_back({event.block, event.stack});
  const Block block{event.bytes, index->second};
  if (event.block == BlockKind::graph_reserve) {
    graph_reserve_.push_back(block);
  } else if (const auto [live, added] = blocks_like(event).try_emplace(event.address, block);
             !added) {
    give_back(std::exchange(live->second, block));
  }
  holdings_[block.holding].bytes += block.bytes;
  holdings_[block.holding].allocations += event.is_selected ? 1 : 0;
  total(event.block) += block.bytes;
  if (event.block == BlockKind::tensor) torch_allocated_ += block.bytes;
}

void MemoryLedger::release(const MemoryEvent& event) {
  if (event.block == BlockKind::graph_reserve) return release_graph_reserve(event.bytes);
  if (const auto live = blocks_like(event).extract(event.address)) give_back(live.mapped());
}

// Its chunks have no address, so the newest go first.
void MemoryLedger::release_graph_reserve(std::uint64_t bytes) {
  while (bytes > 0 && !graph_reserve_.empty()) {
    Block& chunk = graph_reserve_.back();
    const std::uint64_t part = take_from(chunk.bytes, bytes);
    give_back({part, chunk.holding});
    bytes -= part;
    if (chunk.bytes == 0) graph_reserve_.pop_back();
  }
}

void MemoryLedger::give_back(Block block) {
  Holding& holding = holdings_[block.holding];
  holding.bytes -= block.bytes;
  total(holding.kind) -= block.bytes;
  if (holding.kind == BlockKind::tensor) take_from(torch_allocated_, block.bytes);
  // Emptying the cache frees segments with no tensor's event to give the new total.
  if (holding.kind == BlockKind::segment) take_from(torch_reserved_, block.bytes);
}

// What a graph allocates and frees within one launch is not recorded, so all of the reserve for
// graphs counts as used.
MemoryTotals MemoryLedger::totals() const {
  using enum BlockKind;
  const std::uint64_t uncached = total(direct) + total(variable) + total(virtual_memory) +
                                 total(managed) + total(pinned) +
                                 std::max(total(graph), total(graph_reserve));
  return {.used = uncached + total(pool) + torch_allocated_,
          .reserved = uncached + std::max(total(pool), all_pools_) +
                      std::max({torch_allocated_, torch_reserved_, total(segment)}),
          .tensors = torch_allocated_};
}

std::vector<Holding> MemoryLedger::holdings() const {
  std::vector<Holding> all;
  std::uint64_t inside_reserve = total(BlockKind::graph);
  for (Holding holding : holdings_) {
    if (holding.kind == BlockKind::graph_reserve)
      inside_reserve -= take_from(holding.bytes, inside_reserve);
    if (holding.kind != BlockKind::segment) all.push_back(holding);
  }
  if (torch_allocated_ > total(BlockKind::tensor))
    all.push_back({BlockKind::earlier_tensors, {}, torch_allocated_ - total(BlockKind::tensor)});
  return all;
}

}  // namespace warpmeter::analysis
