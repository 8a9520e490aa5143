// The records that only the captures of a long recording have. capture/segments.h describes those.
#pragma once

#include "model/context.h"

namespace warpmeter {

// The process has written all that it will about the calls made before `time`.
struct Checkpoint {
  Instant time;

  static void fields(auto& self, auto&& visit) { visit("time", self.time); }
};

// The next `count` records repeat those of earlier segments, for a reader that lacks them.
struct Repeats {
  std::uint64_t count = 0;

  static void fields(auto& self, auto&& visit) { visit("count", self.count); }
};

}  // namespace warpmeter
