// Reads the events of PyTorch's CUDA allocator, which a trace has with profile_memory=True.
#pragma once

#include <deque>

#include "readers/range_stacks.h"
#include "readers/trace_events.h"

namespace warpmeter::readers {

class TorchMemory {
 public:
  TorchMemory(ReportBuilder& out, StacksFromRanges& stacks) : out_(out), stacks_(stacks) {}

  // Ignores any other instant event.
  void add_instant(ThreadId thread, Instant time, std::string_view name, const Fields& args);
  // Adds the records to the report. Call it after the stacks' own `finish`.
  void finish();

 private:
  ReportBuilder& out_;
  StacksFromRanges& stacks_;
  // A deque's elements stay in place, so `stacks_` can fill them in.
  std::deque<TensorAllocation> allocations_;
  std::deque<FailedAllocation> failures_;
};

}  // namespace warpmeter::readers
