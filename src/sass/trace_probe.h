// Generates the code that appends to the address trace. Each function appends to `code`, for
// `schedule_probes`, and `counters` is the GPU address of the probes' memory.
#pragma once

#include <functional>

#include "sass/access_emitter.h"

namespace warpmeter::sass {

// Initialises `scratch.trace_state()`.
void write_trace_set_up(const ProbePlan& plan, const ScratchRegisters& scratch,
                        std::uint64_t counters, Code& code);

// Traces an access and its followers, once its probe has found the address and the participants.
// It leaves both intact.
void trace_accesses(const Probe& probe, const ProbePlan& plan, const ScratchRegisters& scratch,
                    std::uint64_t counters, Code& code);

// Traces one access in steps, so that its probe can do its own work between them. Most requests
// have no sampled line, and only compute a hash.
class AccessTracer : AccessEmitter {
 public:
  using AccessEmitter::AccessEmitter;

  // This replaces the upper half of the address by the hash of its line, which later steps read.
  void find_hash() const;
  // Also sets the probes' first predicate in each lane whose line may be sampled.
  void set_if_may_be_sampled() const;
  // A warp that records keeps only the participants and the address, and then runs `recover`.
  void record_if_sampled(const std::function<void()>& recover) const;
};

// Counts a copy by the TMA, and traces it as one box.
void write_bulk_copy_probe(const Probe& probe, const ProbePlan& plan,
                           const ScratchRegisters& scratch, std::uint64_t counters, Code& code);

}  // namespace warpmeter::sass
