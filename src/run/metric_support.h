// Finds out which sources of kernel metrics work on this machine, for `warpmeter metrics`.
#pragma once

#include "base/file.h"
#include "base/text.h"
#include "terminal/metric_list.h"

namespace warpmeter::run {

enum class SupportCheck : std::uint8_t {
  survey,     // Use the cached self-test results, and try the hardware counters.
  self_test,  // Run the self-test again, and leave the hardware counters alone.
};

struct MetricSupport {
  terminal::AvailableSources sources;
  Words remarks;  // a sentence for each GPU architecture, and one for the hardware counters
};

// A driver failure becomes a remark. If `cupti` is empty, the library is searched for.
MetricSupport check_metric_support(SupportCheck check, const Path& cupti);

}  // namespace warpmeter::run
