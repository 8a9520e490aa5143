#include "readers/range_stacks.h"

#include <algorithm>

#include "base/sort.h"
#include "base/text.h"
#include "base/units.h"
#include "model/torch_ranges.h"

namespace warpmeter::readers {
namespace {

constexpr std::size_t max_open_ranges = 1024;

}  // namespace

void StacksFromRanges::add(Range range, const Content& content) {
  const auto [index, added] = content_indices_.try_emplace(content, contents_.size());
  if (added) {
    out_.reserve_memory(sizeof content);
    contents_.push_back(content);
  }
  range.content = index->second;
  ranges_.push_back(range);
}

void StacksFromRanges::add_python(ThreadId thread, Interval time, std::string_view name) {
  if (const auto module = module_of_range(name))
    return add({time, thread},
               {{.kind = FrameKind::torch_module, .function = out_.string(*module)}});
  const std::size_t close = name.rfind("): ");
  const std::size_t open = name.rfind('(', close);
  if (close == std::string_view::npos || open == std::string_view::npos) return;
  const auto line = parse_integer(name.substr(open + 1, close - open - 1));
  if (!line) return;
  add({time, thread}, {{.function = out_.string(name.substr(close + 3)),
                        .file = out_.string(name.substr(0, open)),
                        .line = static_cast<std::uint32_t>(*line)}});
}

void StacksFromRanges::add_operator(ThreadId thread, Interval time, std::string_view name,
                                    std::string_view sizes,
                                    std::optional<std::int64_t> sequence_number) {
  const auto remove_prefix = [&](std::string_view prefix) {
    const bool has_prefix = name.starts_with(prefix);
    if (has_prefix) name.remove_prefix(prefix.size());
    return has_prefix;
  };
  const bool is_evaluation = remove_prefix("autograd::engine::evaluate_function: ");
  const bool is_node = remove_prefix("torch::autograd::") || is_evaluation ||
                       (contains(name, "Backward") && !contains(name, "::"));
  if (!is_node && !contains(name, "::") && !name.starts_with("triton_")) return;
  add({time, thread, 0, sequence_number.value_or(-1)},
      {{.kind = is_node ? FrameKind::autograd_node : FrameKind::torch_operator,
        .function = out_.string(name)},
       is_node || sizes.empty() ? StringId{} : out_.string(sizes)});
}

StacksFromRanges::OpenRanges& StacksFromRanges::open_at(ThreadId thread, Instant time) {
  OpenRanges& open = open_[thread];
  while (!open.empty() && open.back().range->time.end <= time) open.pop_back();
  return open;
}

// A node has one range for its evaluation, and one of the same name inside that.
StackId StacksFromRanges::stack_of(OpenRanges& open) {
  StackId stack;
  for (auto& [range, known] : open) {
    if (!known) {
      StackFrame frame = contents_[range->content].frame;
      frame.caller = stack;
      if (frame.kind == FrameKind::autograd_node) {
        const auto forward =
            forward_calls_.find({out_.process_of(range->thread), range->sequence_number});
        if (out_.frame_at(stack).function == frame.function) frame = out_.frame_at(stack);
        if (forward != forward_calls_.end()) frame.caller = forward->second;
      }
      known = out_.frame(frame);
    }
    stack = known;
  }
  return stack;
}

// Several forward operators may show a sequence number. The last of them created the node.
void StacksFromRanges::open(const Range& range) {
  OpenRanges& open = open_at(range.thread, range.time.start);
  if (range.sequence_number >= 0 &&
      contents_[range.content].frame.kind != FrameKind::autograd_node) {
    StackId caller = stack_of(open);
    while (out_.frame_at(caller).kind == FrameKind::torch_operator)
      caller = out_.frame_at(caller).caller;
    if (caller) forward_calls_[{out_.process_of(range.thread), range.sequence_number}] = caller;
  }
  if (open.size() < max_open_ranges) open.push_back({&range});
}

StackId StacksFromRanges::stack_at(ThreadId thread, Instant time) {
  OpenRanges& open = open_at(thread, time);
  const StackId stack = stack_of(open);
  const StringId sizes = open.empty() ? StringId{} : contents_[open.back().range->content].sizes;
  return sizes ? out_.frame({{}, stack, FrameKind::tensor_sizes, sizes}) : stack;
}

void StacksFromRanges::finish() {
  if (!ranges_.empty()) {
    std::ranges::stable_sort(ranges_, {}, [](const Range& range) {
      return outermost_first(range.time.start, range.time.end);
    });
    for (ApiCall& call : calls_) {
      if (!call.stack) fill_in(call.stack, call.thread, call.start);
    }
    sort_by(requests_, &Request::time);
    auto range = ranges_.begin();
    for (const auto& [stack, thread, time] : requests_) {
      for (; range != ranges_.end() && range->time.start <= time; ++range) open(*range);
      *stack = stack_at(thread, time);
    }
  }
  for (; !calls_.empty(); calls_.pop_front()) out_.add(calls_.front());
}

}  // namespace warpmeter::readers
