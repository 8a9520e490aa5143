// Detects that the host's two monotonic clocks ran at different rates during a run.
#pragma once

#include <optional>

#include "base/clock.h"
#include "model/notice.h"

namespace warpmeter::run {

std::optional<Notice> find_clock_drift(const ClockReading& start, const ClockReading& end);

}  // namespace warpmeter::run
