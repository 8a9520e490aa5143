#include "analysis/timeline/nesting.h"

namespace warpmeter::analysis {

RangeStacks::Position RangeStacks::push(ThreadId thread, Instant end, Key key) {
  std::vector<OpenRange>& stack = stacks_[thread];
  while (!stack.empty() && stack.back().end < end) stack.pop_back();
  Position position{.depth = std::ssize(stack)};
  if (!stack.empty()) position.parent = stack.back().key;
  stack.push_back({end, key});
  return position;
}

std::optional<RangeStacks::Key> RangeStacks::innermost_at(ThreadId thread, Instant time) {
  std::vector<OpenRange>& stack = stacks_[thread];
  while (!stack.empty() && stack.back().end <= time) stack.pop_back();
  return stack.empty() ? std::nullopt : std::optional(stack.back().key);
}

}  // namespace warpmeter::analysis
