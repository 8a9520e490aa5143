#include "monitor/top.h"

#include <thread>

#include "monitor/dashboard.h"
#include "monitor/screen.h"

namespace warpmeter::monitor {
namespace {

// Activity is measured between two updates, so the first update only provides the baseline.
void take_activity_baseline(telemetry::NvmlNode& node) {
  Dashboard().update(node);
  std::this_thread::sleep_for(shortest_top_interval);
}

}  // namespace

void write_top_snapshot(const terminal::Terminal& out) {
  telemetry::NvmlNode node;
  take_activity_baseline(node);
  Dashboard dashboard;
  dashboard.update(node);
  for (const std::string& line : dashboard.draw(out, std::nullopt)) out.line(line);
}

void run_live_top(Duration interval) {
  // The screen must exist before NVML starts its threads, or they could receive its signals.
  const Screen screen;
  telemetry::NvmlNode node;
  take_activity_baseline(node);
  Dashboard dashboard;
  for (MonotonicTime next{}; screen.wait_until(next);) {
    if (monotonic_now() >= next) {
      next = monotonic_now() + interval;
      dashboard.update(node);
    }
    const auto [window, height] = Screen::terminal_and_height();
    Screen::show(dashboard.draw(window, height));
  }
}

}  // namespace warpmeter::monitor
