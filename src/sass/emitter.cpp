#include "sass/emitter.h"

#include <utility>

namespace warpmeter::sass {

Emitter::Emitter(const ProbePlan& plan, const ScratchRegisters& scratch, std::uint64_t counters,
                 Code& code)
    : plan_(plan),
      scratch_(scratch),
      counters_(counters),
      code_(code),
      address_(scratch.pairs[0]),
      value_(scratch.pairs[1]),
      one_(scratch.pairs[2]),
      lanemask_lt_(scratch.pairs[3]),
      predicate_(scratch.predicate(0)),
      probe_scoreboard_(1U << scratch.scoreboard) {}

Instruction& Emitter::emit(Instruction instruction) {
  return code_.instructions.emplace_back(instruction.wait_for(std::exchange(pending_waits_, 0)));
}

Instruction& Emitter::emit_variable_latency(Instruction instruction) {
  return emit(instruction)
      .set(field::write_scoreboard, scratch_.scoreboard)
      .stall(scoreboard_latency);
}

Instruction& Emitter::emit_alu(Instruction instruction) {
  return emit(instruction).stall(register_latency);
}

Instruction& Emitter::and_mask(Register to, Register from, std::uint32_t bits) {
  using namespace assemble;
  return emit_alu(lop3_immediate(to, operand::a & operand::b, from, bits));
}

void Emitter::set_predicate(Instruction instruction) { emit(instruction).stall(predicate_latency); }

Instruction& Emitter::emit_store(Instruction instruction) {
  return emit(instruction)
      .set(field::read_scoreboard, scratch_.scoreboard)
      .stall(scoreboard_latency);
}

// The stalls outlast a tensor instruction, which has the longest fixed latency.
void Emitter::await_program_registers() {
  emit(assemble::nop()).stall(max_stall);
  emit(assemble::nop()).stall(max_stall);
  emit_alu(assemble::nop()).wait_for(scratch_.register_scoreboards);
}

Instruction& Emitter::emit_reduction(Instruction reduction) {
  return emit_store(reduction).only_if(!predicate_);
}

Instruction& Emitter::emit_add(CounterIndex counter, Register value) {
  Instruction& add = emit_reduction(
      assemble::red(*plan_.program.architecture, address_, counter * sizeof(std::uint64_t), value));
  // Nothing then has to wait for it to read its registers.
  if (value == one_ && scratch_.keeps_constants) add.set(field::read_scoreboard, no_scoreboard);
  return add;
}

void Emitter::count_lanes(CounterIndex counter, Predicate condition) {
  using namespace assemble;
  emit(vote(Vote::any, value_, always, condition)).stall(register_latency);
  emit(lop3_and(zero_register, predicate_, value_, lanemask_lt_, !condition));
  emit_variable_latency(popc(value_, value_)).stall(predicate_latency - 1);
  emit_add(counter, value_).wait_for(probe_scoreboard_);
}

std::size_t Emitter::start_jump(Predicate condition) {
  code_.jumps.push_back({.from = code_.instructions.size()});
  emit(assemble::bra(*plan_.program.architecture, 0)).only_if(condition);
  return code_.jumps.size() - 1;
}

void Emitter::finish_waits() {
  if (pending_waits_ != 0) emit(assemble::nop());
}

void Emitter::land_jump(std::size_t jump) {
  finish_waits();
  code_.jumps[jump].to = code_.instructions.size();
}

}  // namespace warpmeter::sass
