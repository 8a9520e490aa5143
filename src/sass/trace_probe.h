// Generates the code that appends to the address trace. Each function appends to `code`, for
// `schedule_probes`, and `counters` is the GPU address of the probes' memory.
#pragma once

#include <functional>

#include "sass/code.h"
#include "sass/scratch.h"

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
class AccessTracer {
 public:
  AccessTracer(const Probe& probe, const ProbePlan& plan, const ScratchRegisters& scratch,
               std::uint64_t counters, Code& code)
      : probe_(probe), plan_(plan), scratch_(scratch), counters_(counters), code_(code) {}

  // This replaces the upper half of the address by the hash of its line, which the others need.
  void find_hash() const;
  // Also sets the probes' first predicate in each lane whose line may be sampled.
  void set_if_may_be_sampled() const;
  // A warp that records keeps only the participants and the address, and then runs `recover`.
  void record_if_sampled(const std::function<void()>& recover) const;

 private:
  const Probe& probe_;
  const ProbePlan& plan_;
  const ScratchRegisters& scratch_;
  const std::uint64_t counters_;
  Code& code_;
};

// Counts a copy by the TMA, and traces it as one box.
void write_bulk_copy_probe(const Probe& probe, const ProbePlan& plan,
                           const ScratchRegisters& scratch, std::uint64_t counters, Code& code);

}  // namespace warpmeter::sass
