// The list that `warpmeter metrics` prints: every kernel metric, with its source on this machine.
#pragma once

#include "terminal/table_format.h"

namespace warpmeter::terminal {

// The ways of collecting kernel metrics that work on a machine.
struct AvailableSources {
  bool probes = false;
  bool hardware_counters = false;
};

void write_metric_list(const Terminal& out, AvailableSources available, TableFormat format);

}  // namespace warpmeter::terminal
