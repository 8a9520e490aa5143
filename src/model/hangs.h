// The records of what did not finish. model/context.h explains `fields`.
//
// A capture repeats each of them with a growing duration, and a report has only the last.
#pragma once

#include "model/context.h"

namespace warpmeter {

// A CUDA call that had not returned when it was last seen.
struct UnfinishedCall {
  static constexpr std::string_view table = "unfinished_calls";
  Instant start;
  Duration duration{};
  ThreadId thread;
  std::uint32_t correlation = 0;
  StringId name;
  StackId stack;
  // Set in a capture if the call is returning an error, on which the program may abort before CUPTI
  // has recorded the call. Import makes an ApiCall of it.
  std::optional<std::uint32_t> result;

  [[nodiscard]] Instant end() const { return start + duration; }

  static void fields(auto& self, auto&& visit) {
    visit("start", self.start);
    visit("duration", self.duration);
    visit("thread", self.thread);
    visit("correlation", self.correlation);
    visit("name", self.name);
    visit("stack", self.stack);
    visit("result", self.result);
  }
};

// A stretch in which a process had GPU work outstanding, and none of it finished.
struct Stall {
  static constexpr std::string_view table = "stalls";
  Instant start;
  Duration duration{};
  ProcessId process;
  bool ended = false;  // some work then finished

  [[nodiscard]] Instant end() const { return start + duration; }

  static void fields(auto& self, auto&& visit) {
    visit("start", self.start);
    visit("duration", self.duration);
    visit("process", self.process);
    visit("ended", self.ended);
  }
};

}  // namespace warpmeter
