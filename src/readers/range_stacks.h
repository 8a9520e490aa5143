// Gives CUDA calls and allocations their stacks from the ranges around them: the Python frames and
// operators of torch.profiler's traces, and the operators of emit_nvtx.
#pragma once

#include <deque>

#include "readers/report_builder.h"

namespace warpmeter::readers {

class StacksFromRanges {
 public:
  explicit StacksFromRanges(ReportBuilder& out) : out_(out) {}

  // `name` is as in "train.py(12): forward". Built-in functions are ignored.
  void add_python(ThreadId thread, Interval time, std::string_view name);
  // Ranges that are neither operators nor autograd nodes are ignored.
  void add_operator(ThreadId thread, Interval time, std::string_view name, std::string_view sizes,
                    std::optional<std::int64_t> sequence_number);
  // A call that has a stack keeps it.
  void add_call(const ApiCall& call) { calls_.push_back(call); }
  // Has `finish` set `stack`, which must stay in place until then.
  void fill_in(StackId& stack, ThreadId thread, Instant time) {
    requests_.push_back({&stack, thread, time});
  }

  // Adds the calls to the report, in their original order.
  void finish();

 private:
  struct Range {
    Interval time;
    ThreadId thread;
    std::uint32_t content = 0;  // an index into `contents_`
    std::int64_t sequence_number = -1;
  };
  struct Content {
    StackFrame frame;
    StringId sizes;

    auto operator<=>(const Content&) const = default;
  };
  struct OpenRange {
    const Range* range = nullptr;
    StackId stack;  // set on first use, since most frames launch nothing
  };
  using OpenRanges = std::vector<OpenRange>;
  struct Request {
    StackId* stack = nullptr;
    ThreadId thread;
    Instant time;
  };

  void add(Range range, const Content& content);
  OpenRanges& open_at(ThreadId thread, Instant time);
  void open(const Range& range);
  StackId stack_of(OpenRanges& open);
  StackId stack_at(ThreadId thread, Instant time);

  ReportBuilder& out_;
  std::deque<ApiCall> calls_;
  std::deque<Range> ranges_;
  std::vector<Request> requests_;
  std::vector<Content> contents_;
  std::map<Content, std::uint32_t> content_indices_;
  std::unordered_map<ThreadId, OpenRanges> open_;
  std::map<std::pair<ProcessId, std::int64_t>, StackId> forward_calls_;  // by sequence number
};

}  // namespace warpmeter::readers
