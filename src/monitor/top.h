// The two modes of `warpmeter top`: one snapshot of the dashboard, or a full-screen live view.
#pragma once

#include "base/clock.h"
#include "telemetry/node.h"
#include "terminal/terminal.h"

namespace warpmeter::monitor {

// Two updates that are closer together than this may see no new activity data.
inline constexpr Duration shortest_top_interval = 2 * telemetry::NvmlNode::activity_period;

void write_top_snapshot(const terminal::Terminal& out);

// Takes over the terminal, and returns when the user quits.
void run_live_top(Duration interval);

}  // namespace warpmeter::monitor
