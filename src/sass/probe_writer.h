// Writes the machine code of probes. It leaves the program's registers and predicates as they were,
// never branches, and waits only for instructions that have been issued.
#pragma once

#include "sass/emitter.h"

namespace warpmeter::sass {

class ProbeWriter : Emitter {
 public:
  // A call that needs a relocation.
  struct Call {
    std::size_t at = 0;
    std::uint32_t function = 0;
  };

  // Appends to `code`. `counters` is their address on the GPU.
  ProbeWriter(const ProbePlan& plan, const ScratchRegisters& scratch, std::uint64_t counters,
              std::vector<Instruction>& code);

  // `wait_mask` is that of the instruction that the probes look at, which may guard its operands.
  void write(std::span<const Probe> probes, unsigned wait_mask);

  // An instruction of the program, with what it needs in order to run between probes.
  [[nodiscard]] Instruction adapt(const ProgramInstruction& step) const;

  [[nodiscard]] const std::vector<Call>& calls() const { return calls_; }

 private:
  void write_counting(std::span<const Probe> probes, unsigned wait_mask);
  void write_one(const Probe& probe);
  void set_up();
  void save();
  void restore();
  void count_block(CounterIndex warps);
  void count_split(const Probe& probe);
  void count_targets(const Probe& probe);
  void dispatch(const Probe& probe, unsigned wait_mask);

  const Register kept_predicate_;
  std::vector<Call> calls_;
};

}  // namespace warpmeter::sass
