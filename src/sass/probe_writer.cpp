#include "sass/probe_writer.h"

#include <algorithm>
#include <utility>

#include "sass/access_probe.h"

namespace warpmeter::sass {
namespace {

using namespace assemble;
using Kind = Probe::Kind;

constexpr unsigned longest_stall = 15;

constexpr std::uint32_t all_lanes = 0xFFFFFFFF;
constexpr std::uint32_t golden_ratio = 0x9E3779B1;

}  // namespace

ProbeWriter::ProbeWriter(const ProbePlan& plan, const ScratchRegisters& scratch,
                         std::uint64_t counters, std::vector<Instruction>& code)
    : Emitter(plan, scratch, counters, code), kept_predicate_(lower_lanes_ + 1) {}

Instruction ProbeWriter::adapt(const ProgramInstruction& step) const {
  Instruction bits = step.bits;
  // Code that is not ours may overwrite the address of an atomic that has yet to read it.
  if (step.may_escape) bits.wait_for(own_scoreboard_);
  if (!scratch_.borrowed || bits.get(field::write_scoreboard) != no_scoreboard) return bits;
  // Of a run of instructions that finish in order, the compiler gives only the last a scoreboard.
  // A probe in the middle must be able to wait for the others before it borrows their registers.
  if (scratch_.late_writers.contains(step.opcode)) {
    bits.set(field::write_scoreboard, scratch_.scoreboard);
  } else if (step.opcode->has(trait::reads_late) &&
             bits.get(field::read_scoreboard) == no_scoreboard) {
    bits.set(field::read_scoreboard, scratch_.scoreboard);
  }
  return bits;
}

void ProbeWriter::write(std::span<const Probe> probes, unsigned wait_mask) {
  if (probes.empty()) return;
  if (probes.back().kind != Kind::dispatch) return write_counting(probes, wait_mask);
  write_counting(probes.first(probes.size() - 1), wait_mask);
  dispatch(probes.back(), wait_mask);
}

void ProbeWriter::write_counting(std::span<const Probe> probes, unsigned wait_mask) {
  if (scratch_.borrowed) save();
  bool settled = scratch_.borrowed;  // no write to the flag is under way
  for (const Probe& probe : probes) {
    if (probe.kind == Kind::set_up) {
      if (!scratch_.borrowed) set_up();
      continue;
    }
    if (probe.kind != Kind::block) next_wait_ |= wait_mask;
    if (scratch_.predicate_borrowed) {
      if (!std::exchange(settled, true)) emit(nop()).stall(longest_stall);
      emit(sel(kept_predicate_, flag_));
    }
    write_one(probe);
    if (scratch_.predicate_borrowed) {
      emit(isetp(flag_, kept_predicate_, Compare::unequal, 0)).stall(predicate_latency);
    }
  }
  if (scratch_.borrowed) restore();
}

void ProbeWriter::write_one(const Probe& probe) {
  next_wait_ |= own_scoreboard_;  // the last atomic may not have read `value_` yet
  if (probe.kind == Kind::block) return count_block(probe.counter);
  if (probe.kind == Kind::split) return count_split(probe);
  if (probe.kind == Kind::targets) return count_targets(probe);
  if (probe.kind == Kind::access) {
    // A uniform register may be as late as a uniform predicate.
    emit(nop()).stall(probe.access.address.uniform ? predicate_latency : 1);
    return write_access_probe(probe, plan_, scratch_, counters_, code_);
  }
  if (!probe.uniform) return count_lanes(probe.counter, probe.condition);
  // A uniform predicate reaches this side later than it does the instruction that it guards.
  emit(nop()).stall(predicate_latency);
  emit(plop3_and(flag_, always, probe.condition, true)).stall(predicate_latency);
  count_lanes(probe.counter, flag_);
}

// A hash of the SM and the warp picks the copy of the counters. Any value at all picks a valid one.
void ProbeWriter::set_up() {
  emit_late(s2r(value_, Special::virtual_id)).wait_for(own_scoreboard_);
  emit_late(s2r(lower_lanes_, Special::lower_lanes));
  emit(mov(address_, low_half(counters_)));
  emit(mov(address_ + 1, high_half(counters_)));
  emit(mov(value_ + 1, 0));
  emit(mov(one_, 1));
  emit(mov(one_ + 1, 0));
  emit(imad(value_, value_, golden_ratio)).wait_for(own_scoreboard_).stall(register_latency);
  emit(shf_right(value_, value_, 32 - plan_.layout.copy_bits())).stall(register_latency);
  emit(imad_wide(address_, value_, static_cast<std::uint32_t>(plan_.layout.copy_bytes())))
      .stall(register_latency);
}

// The stalls outlast a tensor instruction, which has the longest fixed latency.
void ProbeWriter::save() {
  emit(nop()).stall(longest_stall);
  emit(nop()).stall(longest_stall);
  emit(nop()).stall(register_latency).wait_for(scratch_.register_scoreboards);
  for (std::size_t pair = 0; pair < scratch_.pairs.size(); ++pair) {
    emit(stl(stack_slot(pair), scratch_.pairs.at(pair)))
        .set(field::read_scoreboard, scratch_.scoreboard)
        .stall(scoreboard_latency);
  }
  set_up();
}

void ProbeWriter::restore() {
  next_wait_ |= own_scoreboard_;
  for (std::size_t pair = 0; pair < scratch_.pairs.size(); ++pair) {
    emit_late(ldl(scratch_.pairs.at(pair), stack_slot(pair)));
  }
  emit(nop()).wait_for(own_scoreboard_).stall(scoreboard_latency);
}

// The lowest active lane counts the warp, and then its idle lanes if it has any.
void ProbeWriter::count_block(CounterIndex warps) {
  emit(vote(Vote::any, value_, always, always)).stall(register_latency);
  emit(lop3_and(zero_register, flag_, value_, lower_lanes_, never)).stall(predicate_latency);
  emit_add(warps, one_);
  emit(isetp(flag_, value_, Compare::equal, all_lanes, Combine::either, flag_));
  emit_late(popc(value_, value_, true)).stall(predicate_latency - 1);
  emit_add(warps + 1, value_).wait_for(own_scoreboard_);
}

void ProbeWriter::count_split(const Probe& probe) {
  Predicate taken = probe.condition;
  if (probe.also != always) {
    emit(plop3_and(flag_, probe.condition, probe.also)).stall(predicate_latency);
    taken = flag_;
  }
  emit(vote(Vote::any, value_, always, always)).stall(scoreboard_latency);
  emit(vote(Vote::same, zero_register, flag_, taken)).stall(predicate_latency);
  emit(lop3_and(zero_register, flag_, value_, lower_lanes_, flag_)).stall(predicate_latency);
  emit_add(probe.counter, one_);
}

// The lowest lane with each target speaks for it, and all of those but the first are extra.
void ProbeWriter::count_targets(const Probe& probe) {
  emit(nop()).stall(register_latency);
  emit_late(match(value_, probe.target));
  emit(lop3_and(zero_register, flag_, value_, lower_lanes_, never))
      .wait_for(own_scoreboard_)
      .stall(predicate_latency);
  emit(vote(Vote::any, value_, always, !flag_)).stall(register_latency);
  emit(lop3_and(value_, always, value_, lower_lanes_, never)).stall(register_latency);
  emit(isetp(flag_, value_, Compare::unequal, 0, Combine::both, !flag_)).stall(predicate_latency);
  count_lanes(probe.counter + 1, flag_);
  emit_add(probe.counter, one_);
}

// The return address is set already, so a thread that takes one of these calls does not come back.
void ProbeWriter::dispatch(const Probe& probe, unsigned wait_mask) {
  next_wait_ |= wait_mask;
  for (const auto& [function, address] : plan_.program.virtual_functions) {
    emit(isetp(flag_, probe.target, Compare::equal, low_half(address))).stall(register_latency);
    emit(isetp(flag_, probe.target + 1, Compare::equal, high_half(address), Combine::both, flag_))
        .stall(predicate_latency);
    calls_.push_back({code_.size(), function});
    emit(call()).only_if(flag_);
  }
  const std::array escape{Probe{.kind = Kind::lanes, .counter = probe.counter}};
  write_counting(escape, 0);
}

}  // namespace warpmeter::sass
