// Every thread that runs a probe loads and stores the same values, so no lane has to be elected.

#include "sass/residency_probe.h"

#include "sass/emitter.h"
#include "sass/residency.h"

namespace warpmeter::sass {
namespace {

using namespace assemble;
using residency::Slot;

class ResidencyProbe : Emitter {
 public:
  ResidencyProbe(const ProbePlan& plan, const ScratchRegisters& scratch, std::uint64_t table,
                 Code& code)
      : Emitter(plan, scratch, table, code),
        architecture_(*plan.program.architecture),
        stamp_(scratch.pairs.at(2)),
        totals_(scratch.pairs.at(4)) {}

  // The clock is read first. The loads may queue behind other warps' stores, as the warp's own
  // first instructions would have.
  void write_entry() && {
    const Register lifetime = value_;
    const Register entered = value_ + 1;
    const Register warps = totals_ + 2;
    read_clocks();
    find_slot();
    load(lifetime, offsetof(Slot, exit), sizeof(std::uint32_t));
    load(entered, offsetof(Slot, entry), sizeof(std::uint32_t));
    load(totals_, offsetof(Slot, earlier_cycles), 2 * sizeof(std::uint64_t));
    pending_waits_ |= probe_scoreboard_;
    emit_alu(imad(lifetime, entered, ~0U, lifetime));
    emit(isetp(predicate_, warps, Compare::equal, 0));
    emit_alu(mov(entered, 1));
    emit_alu(imad_wide(totals_, lifetime, 1));
    emit(imad(warps, entered, 1, warps)).stall(max_stall);
    store(offsetof(Slot, first_entry), stamp_).only_if(predicate_);
    store(offsetof(Slot, entry), stamp_);
    store(offsetof(Slot, earlier_cycles), totals_);
    emit(nop()).wait_for(probe_scoreboard_);
  }

  // The other threads go on, so the probe runs under the EXIT's guard, and sets no predicate. A
  // branch would split the warp where the compiler relies on it being whole.
  void write_exit(Predicate guard) && {
    const std::size_t first = code_.instructions.size();
    await_program_registers();
    read_clocks();
    find_slot();
    emit(stg(architecture_, address_, offsetof(Slot, exit), stamp_, sizeof(residency::Stamp)));
    for (Instruction& instruction : std::span(code_.instructions).subspan(first)) {
      if (instruction.get(field::operation) != nop().get(field::operation))
        instruction.only_if(guard);
    }
  }

 private:
  void read_clocks() {
    emit_alu(cs2r(stamp_, SpecialRegister::clock));
    emit_alu(cs2r(stamp_ + 2, SpecialRegister::global_timer));
  }

  // Both ids are masked, so the address is inside the table whatever they are.
  void find_slot() {
    const Register warp = value_;
    const Register sm = value_ + 1;
    emit_variable_latency(s2r(warp, SpecialRegister::virtual_id));
    emit_variable_latency(s2r(sm, SpecialRegister::sm_id));
    emit(mov(address_, low_half(counters_)));
    emit(mov(address_ + 1, high_half(counters_)));
    emit(shf_right(warp, warp, warp_id_shift)).wait_for(probe_scoreboard_);
    and_mask(sm, sm, residency::max_sms - 1);
    and_mask(warp, warp, residency::slots_per_sm - 1);
    emit_alu(imad(warp, sm, residency::slots_per_sm, warp));
    emit_alu(imad_wide(address_, warp, sizeof(Slot)));
  }

  void load(Register to, std::uint32_t offset, unsigned bytes) {
    emit_variable_latency(ldg(architecture_, to, address_, offset, bytes));
  }

  Instruction& store(std::uint32_t offset, Register four) {
    return emit_store(stg(architecture_, address_, offset, four, 4 * sizeof(std::uint32_t)));
  }

  const Architecture& architecture_;
  const Register stamp_;   // four registers that hold a Stamp
  const Register totals_;  // four registers that hold the end of a Slot, from `earlier_cycles`
};

}  // namespace

void write_residency_probe(const Probe& probe, const ProbePlan& plan,
                           const ScratchRegisters& scratch, std::uint64_t table, Code& code) {
  ResidencyProbe writer(plan, scratch, table, code);
  if (probe.kind == Probe::Kind::warp_entry) return std::move(writer).write_entry();
  std::move(writer).write_exit(probe.condition);
}

}  // namespace warpmeter::sass
