// warpmeter top

#include <thread>

#include "base/error.h"
#include "cli/commands.h"
#include "monitor/dashboard.h"
#include "monitor/screen.h"

namespace warpmeter::cli {

int top_command(const Words& arguments) {
  constexpr Duration shortest = 2 * telemetry::NvmlNode::activity_period;
  std::optional<Duration> delay = std::chrono::seconds(1);
  bool once = false;
  cmdline::Options options(
      "top [-d TIME] [--once]",
      "Shows each GPU's real SM, tensor and DRAM activity beside its \"utilisation\", "
      "and who uses it. It takes no counters. Into a pipe, it prints one snapshot.");
  options.time("-d,--delay", delay, "Between updates, from 200ms to 1h. The default is 1s.");
  options.flag("--once", once, "Print one snapshot, even on a terminal.");
  options.parse_alone(arguments);
  if (delay < shortest || delay > std::chrono::hours(1))
    throw UsageError("--delay is from 200ms to 1h");

  const auto out = terminal::Terminal::of(stdout);
  // Before NVML starts its threads, which must not take the screen's signals.
  std::optional<monitor::Screen> screen;
  if (out.interactive && !once) screen.emplace();
  telemetry::NvmlNode node;
  monitor::Dashboard().update(node);  // activity is measured from here
  std::this_thread::sleep_for(shortest);
  monitor::Dashboard dashboard;
  if (!screen) {
    dashboard.update(node);
    for (const std::string& line : dashboard.draw(out, std::nullopt)) out.line(line);
    return 0;
  }
  for (MonotonicTime next{}; screen->wait_until(next);) {
    if (monotonic_now() >= next) {
      next = monotonic_now() + delay.value_or(shortest);
      dashboard.update(node);
    }
    const auto [window, height] = monitor::Screen::terminal_and_height();
    monitor::Screen::show(dashboard.draw(window, height));
  }
  return 0;
}

}  // namespace warpmeter::cli
