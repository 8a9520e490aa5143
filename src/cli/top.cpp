// warpmeter top

#include "monitor/top.h"
#include "base/error.h"
#include "cli/commands.h"

namespace warpmeter::cli {

int top_command(const Words& arguments) {
  std::optional<Duration> delay;
  bool once = false;
  Options options("top [-d TIME] [--once]",
                  "Shows each GPU's real SM, tensor and DRAM activity beside its \"utilisation\", "
                  "and the processes that use it. It does not lock the hardware counters. If "
                  "standard output is not a terminal, it prints one snapshot.");
  options.duration("-d,--delay", delay,
                   "The time between updates, from 200ms to 1h. The default is 1s.");
  options.flag("--once", once, "Print one snapshot, even on a terminal.");
  options.parse_without_operands(arguments);
  const Duration interval = delay.value_or(std::chrono::seconds(1));
  if (interval < monitor::shortest_top_interval || interval > std::chrono::hours(1))
    throw UsageError("--delay must be from 200ms to 1h");

  const auto out = Terminal::of(stdout);
  if (out.interactive && !once) {
    monitor::run_live_top(interval);
  } else {
    monitor::write_top_snapshot(out);
  }
  return 0;
}

}  // namespace warpmeter::cli
