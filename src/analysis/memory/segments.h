// Finds the allocations that PyTorch's caching allocator made, so that neither they nor their
// tensors are counted twice.
#pragma once

#include <span>

#include "analysis/memory/history.h"

namespace warpmeter::analysis {

// Changes those allocations' kind to BlockKind::segment. The events must be sorted.
void find_segments(std::deque<MemoryEvent>& events, std::span<const Interval> windows);

}  // namespace warpmeter::analysis
