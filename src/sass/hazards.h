// Static analysis of how a kernel may depend on concurrent work, or be observed by it. The analysis
// is conservative: a hazard that cannot be ruled out is reported.
#pragma once

#include "sass/program.h"

namespace warpmeter::sass {

struct Hazards {
  // The kernel can poll global memory, so it may not finish until another thread or kernel makes
  // progress.
  bool may_wait = false;
  // Its thread blocks may wait for each other, if only through a data race or unknown code.
  bool blocks_may_wait = false;
  // The kernel has atomics, strong loads or fences, through which it may share data with concurrent
  // work.
  bool synchronizes = false;
  // The kernel has an access or fence of system scope, as needed to signal the host or a peer GPU.
  bool system_scope = false;
  // The kernel may write global memory in a way that access probes do not record.
  bool untracked_writes = false;
};

Hazards find_hazards(const Program& program);

// Whether the instruction reads a clock, an SM or warp id, or the result of an atomic. If a launch
// ran no such instruction, another on the same input takes the same paths and writes the same
// bytes.
bool is_nondeterministic(const ProgramInstruction& instruction, const Architecture& architecture);

}  // namespace warpmeter::sass
