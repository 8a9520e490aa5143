// What a kernel's code shows of how it may depend on other work, or be seen by it. Each answer errs
// on the side of the hazard.
#pragma once

#include "sass/program.h"

namespace warpmeter::sass {

struct Hazards {
  // It can poll global memory, so it may not end until another thread or kernel has gone on.
  bool may_wait = false;
  // It has atomics, ordered accesses or fences, by which it may share data with running work.
  bool synchronizes = false;
  // Some of those are for the whole system, as signals to the host or to another GPU must be.
  bool system_scope = false;
  // It may change global memory in a way that no probe sees.
  bool unseen_writes = false;
  // It reads a clock, its place on the GPU or the result of an atomic, so two runs on the same
  // input may write different bytes.
  bool nondeterministic = false;
};

Hazards find_hazards(const Program& program);

}  // namespace warpmeter::sass
