// Generates the SASS of probes. A probe preserves the program's live registers and predicates,
// never splits a warp (except to redirect a virtual call), and waits only for instructions that
// have already been issued.
#pragma once

#include <functional>

#include "sass/emitter.h"

namespace warpmeter::sass {

class ProbeWriter : Emitter {
 public:
  // An emitted call whose target a relocation must fill in.
  struct Call {
    std::size_t index = 0;       // in the code
    std::uint32_t function = 0;  // the callee's symbol
  };

  // Appends to `code`. `counters` is the GPU address of the probes' memory.
  ProbeWriter(const ProbePlan& plan, const ScratchRegisters& scratch, std::uint64_t counters,
              Code& code);

  // Emits a group of probes. `wait_mask` is that of the instruction that they measure: a probe that
  // reads the instruction's operands must wait for the same scoreboards.
  void write(std::span<const Probe> probes, unsigned wait_mask);

  // Returns an instruction of the program, with the scoreboards and waits that it needs in order to
  // run between probes.
  [[nodiscard]] Instruction with_probe_scoreboards(const ProgramInstruction& instruction) const;

  // These tell what may run just before the next probes.
  void note_block_start() { predicates_settled_ = false; }
  void note_copied(const ProgramInstruction& instruction);

  [[nodiscard]] const std::vector<Call>& calls() const { return calls_; }

 private:
  void write_counting(std::span<const Probe> probes, unsigned wait_mask);
  void write_probe(const Probe& probe);
  void write_accesses(std::span<const Probe> probes, unsigned wait_mask);
  void write_scheduled(unsigned first_stall, const std::function<void()>& body);
  void write_in_all_pairs(std::span<const Probe> probes, unsigned wait_mask);
  void write_in_two_pairs(std::span<const Probe> probes, unsigned wait_mask);
  void start_selecting_counters();
  void finish_selecting_counters();
  void set_up();
  void save(std::span<const std::size_t> pairs);
  void restore(std::span<const std::size_t> pairs);
  void restore_predicate();
  void count_block(CounterIndex warps);
  void count_inactive_lanes(CounterIndex counter);
  void count_edge(const Probe& probe);
  void count_divergence(const Probe& probe, CounterIndex splits);
  void count_targets(const Probe& probe);
  void dispatch(const Probe& probe, unsigned wait_mask);

  const Register saved_predicates_;
  bool predicates_settled_ = false;  // no write to one of the probes' predicates is in flight
  std::vector<Call> calls_;
};

}  // namespace warpmeter::sass
