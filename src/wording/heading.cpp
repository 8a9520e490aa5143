#include "wording/heading.h"

#include "base/format.h"
#include "base/signals.h"
#include "base/text.h"
#include "base/units.h"

namespace warpmeter::wording {
namespace {

std::string describe_exit(const RunEnd& end) {
  const std::string time = format_time(end.time);
  if (end.signal) return sformat("was ended by {} after {}", signal_name(*end.signal), time);
  return sformat("exited with status {} after {}", end.exit_code.value_or(0), time);
}

std::string describe_runs(const analysis::Overview& overview) {
  if (overview.runs.size() > 1) return "and " + pluralize(overview.runs.size() - 1, "other run");
  const std::string& tool = overview.runs.front().tool;
  if (!tool.empty()) return "as recorded by " + elide(printable(tool), 20);
  if (!overview.ends.empty()) return describe_exit(overview.ends.front());
  if (!overview.recorded) return "has no recorded exit";
  return sformat("was recorded for {}, from {} into its run",
                 format_time(overview.recorded->length()), format_time(overview.recorded->start));
}

}  // namespace

Heading heading_of(const analysis::Overview& overview) {
  if (overview.runs.empty()) return {"Part of a run", ""};
  Heading heading{overview.runs.front().command, describe_runs(overview)};
  if (overview.cuda_processes > 1)
    heading.status += sformat(" ({} CUDA processes)", overview.cuda_processes);
  return heading;
}

std::string describe_utilization(const analysis::GpuUtilization& gpu) {
  const Duration span = gpu.busy + gpu.idle;
  const double busy = 100 * to_seconds(gpu.busy) / to_seconds(span);
  return sformat("{}busy {:.1f}%, idle {:.1f}% of {}", gpu.estimated ? "estimated: " : "", busy,
                 100 - busy, format_time(span));
}

}  // namespace warpmeter::wording
