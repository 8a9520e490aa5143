// Turns the calls of CUDA's virtual memory management into allocations, of which CUPTI has no
// records. Physical memory lives until its handle is released and its last mapping is gone.
#pragma once

#include <map>
#include <memory>
#include <vector>

#include "model/memory.h"

namespace warpmeter::collector {

// Not thread-safe. Handles that were not created here, such as imported ones, are ignored.
class VirtualMemory {
 public:
  // The allocation's address is the handle.
  void create(const Allocation& allocation);
  void retain(std::uint64_t handle);
  void release(std::uint64_t handle, Instant time);
  void map(std::uint64_t address, std::uint64_t handle);
  void unmap(std::uint64_t address, std::uint64_t bytes, Instant time);
  void clear() { *this = {}; }

  // An allocation is held back until it has an address, unless it was created before `overdue`.
  std::vector<Allocation> take_records(Instant overdue);

 private:
  struct Physical {
    Allocation allocation;
    int handles = 1;
    int mappings = 0;
    bool is_recorded = false;
  };

  void record(Physical& memory);
  void free_if_unused(Physical& memory, Instant time);

  std::map<std::uint64_t, std::shared_ptr<Physical>> by_handle_;
  std::map<std::uint64_t, std::shared_ptr<Physical>> by_address_;
  std::vector<Allocation> records_;
};

}  // namespace warpmeter::collector
