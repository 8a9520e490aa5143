// Keeps one process's correlation ids unique within a report.
//
// CUPTI's ids have 32 bits, and wrap within hours in a busy server. They are kept as they are,
// unless a capture window begins with ids that are near the end or already used. The numbering then
// goes on from the highest id so far, which leaves each window at least two billion ids.
#pragma once

#include <cstdint>

#include "base/clock.h"

namespace warpmeter::report {

class CorrelationIds {
 public:
  // `pause` is the time since the last window ended.
  void begin_window(Duration pause);

  // Takes the id of a call, or of a kernel, which always has a call.
  std::uint32_t of_call(std::uint32_t id);
  // Takes the id of other work, for which 0 means that there was no call.
  std::uint32_t of_work(std::uint32_t id) { return id == 0 ? 0 : of_call(id); }
  // Takes the id of a record that may be much older than its window.
  [[nodiscard]] std::uint32_t of_earlier(std::uint32_t id) const {
    return id == 0 ? 0 : id + offset_;
  }

 private:
  bool is_window_start_ = true;
  bool expects_late_records_ = false;
  std::uint32_t offset_ = 0;
  std::uint32_t highest_ = 0;
};

}  // namespace warpmeter::report
