#include "collector/memory/virtual_memory.h"

#include <utility>

namespace warpmeter::collector {

void VirtualMemory::record(Physical& memory) {
  if (!std::exchange(memory.is_recorded, true)) records_.push_back(memory.allocation);
}

void VirtualMemory::free_if_unused(Physical& memory, Instant time) {
  if (memory.handles > 0 || memory.mappings > 0) return;
  record(memory);
  Allocation& release = records_.emplace_back(memory.allocation);
  release.time = time;
  release.freed = true;
  release.correlation = 0;
  release.stack = {};
}

void VirtualMemory::create(const Allocation& allocation) {
  by_handle_[allocation.address] = std::make_shared<Physical>(Physical{allocation});
}

void VirtualMemory::retain(std::uint64_t handle) {
  if (const auto known = by_handle_.find(handle); known != by_handle_.end())
    ++known->second->handles;
}

void VirtualMemory::release(std::uint64_t handle, Instant time) {
  const auto known = by_handle_.find(handle);
  if (known == by_handle_.end() || --known->second->handles > 0) return;
  free_if_unused(*known->second, time);
  by_handle_.erase(known);
}

void VirtualMemory::map(std::uint64_t address, std::uint64_t handle) {
  const auto known = by_handle_.find(handle);
  if (known == by_handle_.end()) return;
  Physical& memory = *(by_address_[address] = known->second);
  ++memory.mappings;
  if (!memory.is_recorded) memory.allocation.address = address;
  record(memory);
}

// One call may remove many mappings.
void VirtualMemory::unmap(std::uint64_t address, std::uint64_t bytes, Instant time) {
  for (auto mapping = by_address_.lower_bound(address);
       mapping != by_address_.end() && mapping->first - address < bytes;
       mapping = by_address_.erase(mapping)) {
    --mapping->second->mappings;
    free_if_unused(*mapping->second, time);
  }
}

std::vector<Allocation> VirtualMemory::take_records(Instant overdue) {
  for (const auto& [handle, memory] : by_handle_) {
    if (memory->allocation.time < overdue) record(*memory);
  }
  return std::exchange(records_, {});
}

}  // namespace warpmeter::collector
