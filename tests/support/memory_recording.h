// Adds the records of memory to a test's report.
#pragma once

#include "support/recording.h"

namespace warpmeter::test {

class MemoryRecording : public Recording {
 public:
  // What follows happens at this line of app.py.
  MemoryRecording& at_line(std::uint32_t line) {
    stack = python("app.py", line);
    return *this;
  }

  void allocate(std::int64_t time, std::uint64_t address, std::uint64_t bytes,
                AllocationSource source = {}, MemoryKind memory = MemoryKind::device) {
    writer.add(
        Allocation{instant_at(time), process, 0, false, memory, 0, address, bytes, source, stack});
  }
  void release(std::int64_t time, std::uint64_t address) {
    writer.add(Allocation{instant_at(time), process, 0, true, MemoryKind::device, 0, address});
  }

  void tensor(std::int64_t time, std::uint64_t address, std::uint64_t bytes,
              std::uint64_t allocated, std::uint64_t reserved) {
    writer.add(TensorAllocation{instant_at(time), process, false, 0, address, bytes, allocated,
                                reserved, stack});
  }
  void free_tensor(std::int64_t time, std::uint64_t address, std::uint64_t bytes,
                   std::uint64_t allocated, std::uint64_t reserved) {
    writer.add(
        TensorAllocation{instant_at(time), process, true, 0, address, bytes, allocated, reserved});
  }

  void window(std::int64_t start, std::int64_t end) {
    writer.add(Run{.window = "--on-demand"});
    writer.add(WindowEdge{instant_at(start), process, true});
    writer.add(WindowEdge{instant_at(end), process, false});
  }
};

}  // namespace warpmeter::test
