// The records of GPU memory. model/context.h explains `fields`.
//
// A report has every allocation that was held at any time in a capture window, with its own time,
// which may be before the window. An on-demand capture has only those made inside it.
#pragma once

#include "model/context.h"
#include "model/kinds.h"

namespace warpmeter {

// How an allocation came by its memory. The values are stored in files, so they must never change.
enum class AllocationSource : std::uint8_t {
  direct = 0,          // cudaMalloc and the like, and the variables of modules
  pool = 1,            // cudaMallocAsync. It is a part of some PoolSize.
  virtual_memory = 2,  // cuMemCreate. The address is where it was first mapped, or else its handle.
  graph_reserve =
      3,      // what the driver sets aside for the allocations of graphs. It has no address.
  graph = 4,  // an allocation that outlives its graph's launch, within that reserve
};

// An allocation by CUDA, or its release.
struct Allocation {
  static constexpr std::string_view table = "allocations";
  Instant time;
  ProcessId process;
  std::uint32_t correlation = 0;
  bool freed = false;
  MemoryKind memory = MemoryKind::unknown;
  std::uint32_t device = 0;
  std::uint64_t address = 0;
  std::uint64_t bytes = 0;
  AllocationSource source = AllocationSource::direct;
  StackId stack;

  static void fields(auto& self, auto&& visit) {
    visit("time", self.time);
    visit("process", self.process);
    visit("correlation", self.correlation);
    visit("freed", self.freed);
    visit("memory", self.memory);
    visit("device", self.device);
    visit("address", self.address);
    visit("bytes", self.bytes);
    visit("source", self.source);
    visit("stack", self.stack);
  }
};

// A memory pool has grown or shrunk to this size.
struct PoolSize {
  static constexpr std::string_view table = "pool_sizes";
  Instant time;
  ProcessId process;
  std::uint32_t device = 0;
  std::uint64_t pool = 0;
  std::uint64_t bytes = 0;

  static void fields(auto& self, auto&& visit) {
    visit("time", self.time);
    visit("process", self.process);
    visit("device", self.device);
    visit("pool", self.pool);
    visit("bytes", self.bytes);
  }
};

// PyTorch's caching allocator handed out a block, or got one back. The block lies inside an
// Allocation.
struct TensorAllocation {
  static constexpr std::string_view table = "tensor_allocations";
  Instant time;
  ProcessId process;
  bool freed = false;
  std::uint32_t device = 0;
  std::uint64_t address = 0;
  std::uint64_t bytes = 0;
  // The allocator's own totals for the device, after this event.
  std::uint64_t allocated = 0;
  std::uint64_t reserved = 0;
  StackId stack;

  static void fields(auto& self, auto&& visit) {
    visit("time", self.time);
    visit("process", self.process);
    visit("freed", self.freed);
    visit("device", self.device);
    visit("address", self.address);
    visit("bytes", self.bytes);
    visit("allocated", self.allocated);
    visit("reserved", self.reserved);
    visit("stack", self.stack);
  }
};

// A request for memory that was refused. PyTorch answers a refusal by CUDA by emptying its cache
// and asking again, and records one of its own only when it gives up.
struct FailedAllocation {
  static constexpr std::string_view table = "failed_allocations";
  Instant time;
  ProcessId process;
  std::uint32_t device = 0;
  MemoryKind memory = MemoryKind::device;
  std::optional<std::uint64_t> bytes;
  // The totals of PyTorch's allocator, if it was that which refused.
  std::optional<std::uint64_t> allocated;
  std::optional<std::uint64_t> reserved;
  StackId stack;

  static void fields(auto& self, auto&& visit) {
    visit("time", self.time);
    visit("process", self.process);
    visit("device", self.device);
    visit("memory", self.memory);
    visit("bytes", self.bytes);
    visit("allocated", self.allocated);
    visit("reserved", self.reserved);
    visit("stack", self.stack);
  }
};

// What cuMemGetInfo said. It covers the whole GPU: the driver's own memory, and every process.
struct MemoryReading {
  static constexpr std::string_view table = "memory_readings";
  Instant time;
  ProcessId process;
  std::uint32_t device = 0;
  std::uint64_t used = 0;
  std::uint64_t total = 0;

  static void fields(auto& self, auto&& visit) {
    visit("time", self.time);
    visit("process", self.process);
    visit("device", self.device);
    visit("used", self.used);
    visit("total", self.total);
  }
};

}  // namespace warpmeter
