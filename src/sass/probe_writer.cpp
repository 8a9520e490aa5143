#include "sass/probe_writer.h"

#include <algorithm>
#include <utility>

#include "sass/access_probe.h"
#include "sass/maxwell_assemble.h"
#include "sass/probe_scheduler.h"
#include "sass/residency_probe.h"
#include "sass/trace_probe.h"

namespace warpmeter::sass {
namespace {

using namespace assemble;
using Kind = Probe::Kind;

constexpr std::uint32_t all_lanes = 0xFFFFFFFF;
constexpr std::uint32_t golden_ratio = 0x9E3779B1;

// A wait on an mbarrier sets a predicate. An arrival returns a token, unless that is discarded.
bool has_mbarrier_result(Instruction bits) {
  constexpr unsigned wait = 0x5a7;
  constexpr unsigned arrive = 0x9a7;
  const unsigned operation = bits.get(field::operation_and_form);
  return operation == wait ||
         (operation == arrive && bits.get(field::destination) != zero_register);
}

bool fits_two_pairs(const Probe& probe) {
  return probe.kind == Kind::set_up || probe.kind == Kind::block ||
         (probe.kind == Kind::lanes && !probe.uniform);
}

bool is_access(const Probe& probe) {
  return probe.kind == Kind::access || probe.kind == Kind::writes;
}

// The indices of the register pairs that the probes use.
std::vector<std::size_t> pairs_used_by(std::span<const Probe> probes,
                                       const ScratchRegisters& scratch) {
  const bool uses_all = std::ranges::any_of(
      probes, [](const Probe& probe) { return is_access(probe) || probe.kind == Kind::bulk_copy; });
  std::vector<std::size_t> used;
  for (std::size_t pair = 0; pair < scratch.pairs.size(); ++pair) {
    if (uses_all || pair < ScratchRegisters::basic_pairs ||
        pair + scratch.temporary_pairs >= scratch.pairs.size())
      used.push_back(pair);
  }
  return used;
}

}  // namespace

ProbeWriter::ProbeWriter(const ProbePlan& plan, const ScratchRegisters& scratch,
                         std::uint64_t counters, Code& code)
    : Emitter(plan, scratch, counters, code), saved_predicates_(scratch.saved_predicates()) {}

Instruction ProbeWriter::with_probe_scoreboards(const ProgramInstruction& instruction) const {
  Instruction bits = instruction.bits;
  // Uninstrumented code may clobber the address register of a probe's RED before the RED has read
  // it.
  if (instruction.may_call_uninstrumented) bits.wait_for(probe_scoreboard_);
  if (!scratch_.uses_program_registers() || bits.get(field::write_scoreboard) != no_scoreboard)
    return bits;
  // In a sequence of instructions that complete in order, the compiler gives only the last one a
  // scoreboard. A probe in the middle of the sequence must be able to wait for the earlier ones
  // before it borrows their registers.
  const bool reads_late = instruction.opcode->has(trait::variable_latency_read) ||
                          scratch_.late_readers.contains(bits.get(field::operation_and_form));
  if (scratch_.variable_latency_writers.contains(instruction.opcode) || has_mbarrier_result(bits)) {
    bits.set(field::write_scoreboard, scratch_.scoreboard);
  } else if (reads_late && bits.get(field::read_scoreboard) == no_scoreboard) {
    bits.set(field::read_scoreboard, scratch_.scoreboard);
  }
  return bits;
}

void ProbeWriter::note_copied(const ProgramInstruction& instruction) {
  const PredicateSet written = written_predicates(instruction);
  const auto is_written = [&](Predicate each) { return written[each.index]; };
  if (std::ranges::any_of(scratch_.predicates, is_written)) predicates_settled_ = false;
}

void ProbeWriter::write(std::span<const Probe> probes, unsigned wait_mask) {
  if (probes.empty()) return;
  if (plan_.options.residency) {
    for (const Probe& probe : probes)
      write_residency_probe(probe, plan_, scratch_, counters_, code_);
    return;
  }
  if (probes.back().kind != Kind::dispatch) return write_counting(probes, wait_mask);
  write_counting(probes.first(probes.size() - 1), wait_mask);
  dispatch(probes.back(), wait_mask);
}

void ProbeWriter::write_counting(std::span<const Probe> probes, unsigned wait_mask) {
  if (scratch_.borrowed && scratch_.temporaries().empty() &&
      std::ranges::all_of(probes, fits_two_pairs))
    return write_in_two_pairs(probes, wait_mask);
  if (!scratch_.borrowed || scratch_.predicates_borrowed || probes.size() != 1 ||
      probes.front().kind != Kind::edge)
    return write_in_all_pairs(probes, wait_mask);
  // An edge is the rarer way, as at a loop's exit, and a warp that goes the other needs no spills.
  pending_waits_ |= wait_mask;
  set_predicate(vote(Vote::any, zero_register, predicate_, probes.front().condition));
  slow_path_if(predicate_, [&] { write_in_all_pairs(probes, wait_mask); });
}

void ProbeWriter::write_in_all_pairs(std::span<const Probe> probes, unsigned wait_mask) {
  const std::vector<std::size_t> pairs = pairs_used_by(probes, scratch_);
  if (scratch_.borrowed) {
    save(pairs);
    set_up();
  }
  for (auto next = probes.begin(); next != probes.end();) {
    if (is_access(*next)) {
      const std::span run(next, std::find_if_not(next, probes.end(), is_access));
      write_accesses(run, wait_mask);
      next = run.end();
      continue;
    }
    const Probe& probe = *next++;
    if (probe.kind == Kind::set_up) {
      if (!scratch_.borrowed) set_up();
      continue;
    }
    if (probe.kind != Kind::block) pending_waits_ |= wait_mask;
    if (scratch_.predicates_borrowed) {
      if (!std::exchange(predicates_settled_, true)) emit(nop()).stall(max_stall);
      emit(sel(saved_predicates_, predicate_));
    }
    write_probe(probe);
    if (scratch_.predicates_borrowed) restore_predicate();
  }
  if (scratch_.borrowed) restore(pairs);
}

void ProbeWriter::write_accesses(std::span<const Probe> probes, unsigned wait_mask) {
  // The compiler has stalled for a guard. A uniform register or a predicate operand may need longer
  // in a probe than in the access.
  const bool has_late_operand = std::ranges::any_of(probes, [](const Probe& probe) {
    return probe.access.address.uniform || probe.access.condition != always;
  });
  unsigned first_stall = has_late_operand ? predicate_latency : 1;
  if (scratch_.predicates_borrowed && !std::exchange(predicates_settled_, true))
    first_stall = max_stall;
  pending_waits_ |= wait_mask;
  write_scheduled(first_stall, [&] {
    for (const Probe& probe : probes) write_access_probe(probe, plan_, scratch_, counters_, code_);
  });
}

void ProbeWriter::write_scheduled(unsigned first_stall, const std::function<void()>& body) {
  const std::size_t lead = code_.instructions.size();
  emit(nop()).wait_for(probe_scoreboard_).stall(first_stall);
  body();
  schedule_probes(code_, lead, *plan_.program.architecture, scratch_);
}

// The spills are written through to L2, whose bandwidth then limits a tight loop. So the commonest
// probes do with only `address_` and `value_`, and use the upper half of `value_` as a temporary.
// A borrowed predicate takes a third pair.
void ProbeWriter::write_in_two_pairs(std::span<const Probe> probes, unsigned wait_mask) {
  std::vector<std::size_t> pairs{0, 1};
  if (scratch_.predicates_borrowed) pairs.push_back(ScratchRegisters::saved_predicates_pair);
  save(pairs);
  start_selecting_counters();
  finish_selecting_counters();
  if (scratch_.predicates_borrowed) emit_alu(sel(saved_predicates_, predicate_));
  for (const Probe& probe : probes) {
    if (probe.kind == Kind::set_up) continue;
    if (probe.condition.index == predicate_.index) restore_predicate();
    const Predicate condition = probe.kind == Kind::block ? always : probe.condition;
    pending_waits_ |= probe_scoreboard_ | (probe.kind == Kind::block ? 0 : wait_mask);
    emit_variable_latency(s2r(value_ + 1, SpecialRegister::lanemask_lt));
    emit_alu(vote(Vote::any, value_, always, condition));
    emit(lop3_and(zero_register, predicate_, value_, value_ + 1, !condition))
        .wait_for(probe_scoreboard_)
        .stall(2);
    emit(mov(value_ + 1, 0));
    if (probe.kind == Kind::lanes) {
      emit_variable_latency(popc(value_, value_)).stall(predicate_latency - 3);
      emit_add(probe.counter, value_).wait_for(probe_scoreboard_);
      continue;
    }
    emit(mov(value_, 1)).stall(predicate_latency - 3);
    emit_add(probe.counter, value_);
    emit_alu(vote(Vote::any, value_, always, always)).wait_for(probe_scoreboard_);
    count_inactive_lanes(probe.counter + 1);
  }
  if (scratch_.predicates_borrowed) restore_predicate();
  restore(pairs);
}

void ProbeWriter::restore_predicate() {
  set_predicate(isetp(predicate_, saved_predicates_, Compare::not_equal, 0));
}

void ProbeWriter::write_probe(const Probe& probe) {
  pending_waits_ |= probe_scoreboard_;  // the previous RED may not have read `value_` yet
  if (probe.kind == Kind::block) return count_block(probe.counter);
  if (probe.kind == Kind::edge) return count_edge(probe);
  if (probe.kind == Kind::divergence) return count_divergence(probe, probe.counter);
  if (probe.kind == Kind::targets) return count_targets(probe);
  if (!probe.uniform) return count_lanes(probe.counter, probe.condition);
  // A uniform predicate reaches the vector datapath later than it reaches the uniform instruction
  // that it guards.
  emit(nop()).stall(predicate_latency);
  emit(plop3_and(predicate_, always, probe.condition, true)).stall(predicate_latency);
  if (probe.kind == Kind::lanes) return count_lanes(probe.counter, predicate_);
  only_if(predicate_, [&] {
    write_scheduled(1, [&] { write_bulk_copy_probe(probe, plan_, scratch_, counters_, code_); });
  });
}

// A hash of SR_VIRTID, which identifies the SM and the warp, selects the copy of the counters.
// Every hash value selects a valid copy.
void ProbeWriter::start_selecting_counters() {
  emit_variable_latency(s2r(value_, SpecialRegister::virtual_id)).wait_for(probe_scoreboard_);
  emit(mov(address_, low_half(counters_)));
  emit(mov(address_ + 1, high_half(counters_)));
}

void ProbeWriter::finish_selecting_counters() {
  emit_alu(imad(value_, value_, golden_ratio)).wait_for(probe_scoreboard_);
  emit_alu(shf_right(value_, value_, 32 - plan_.layout.copy_bits()));
  emit_alu(imad_wide(address_, value_, static_cast<std::uint32_t>(plan_.layout.copy_bytes())));
}

void ProbeWriter::set_up() {
  start_selecting_counters();
  emit_variable_latency(s2r(lanemask_lt_, SpecialRegister::lanemask_lt));
  if (const auto lane = scratch_.lane_id(); lane && plan_.options.accesses)
    emit_variable_latency(s2r(*lane, SpecialRegister::lane_id));
  emit(mov(value_ + 1, 0));
  emit(mov(one_, 1));
  emit(mov(one_ + 1, 0));
  finish_selecting_counters();
  if (scratch_.trace_state())
    write_scheduled(1, [&] { write_trace_set_up(plan_, scratch_, counters_, code_); });
}

// Spills the borrowed register pairs that have these indices.
void ProbeWriter::save(std::span<const std::size_t> pairs) {
  await_program_registers();
  predicates_settled_ = true;
  for (const std::size_t pair : pairs) emit_store(stl(stack_slot(pair), scratch_.pairs.at(pair)));
}

void ProbeWriter::restore(std::span<const std::size_t> pairs) {
  pending_waits_ |= probe_scoreboard_;
  for (const std::size_t pair : pairs)
    emit_variable_latency(ldl(scratch_.pairs.at(pair), stack_slot(pair)));
  emit(nop()).wait_for(probe_scoreboard_).stall(scoreboard_latency);
}

// The lowest active lane counts the warp and then, if there are any, the inactive lanes.
void ProbeWriter::count_block(CounterIndex warps) {
  emit(vote(Vote::any, value_, always, always)).stall(register_latency);
  emit(lop3_and(zero_register, predicate_, value_, lanemask_lt_, never)).stall(predicate_latency);
  emit_add(warps, one_);
  count_inactive_lanes(warps + 1);
}

// `value_` holds the mask of active lanes, and the predicate is false only in the lowest of them.
void ProbeWriter::count_inactive_lanes(CounterIndex counter) {
  emit(isetp(predicate_, value_, Compare::equal, all_lanes, Combine::logical_or, predicate_));
  emit_variable_latency(popc(value_, value_, true)).stall(predicate_latency - 1);
  emit_add(counter, value_).wait_for(probe_scoreboard_);
}

// This takes two instructions if no lane goes that way, and six if all 32 do.
void ProbeWriter::count_edge(const Probe& probe) {
  const auto recall_condition = [&] {
    if (probe.condition.index == predicate_.index) restore_predicate();
  };
  set_predicate(vote(Vote::any, value_, predicate_, probe.condition));
  const auto count = [&] {
    const auto elect_leader = [&]() -> Instruction& {
      recall_condition();
      return emit(lop3_and(zero_register, predicate_, value_, lanemask_lt_, !probe.condition));
    };
    elect_leader().stall(predicate_latency);
    emit_add(probe.counter + edge_counter::warps, one_);
    set_predicate(isetp(predicate_, value_, Compare::not_equal, all_lanes));
    only_if(predicate_, [&] {
      elect_leader();
      emit_variable_latency(popc(value_, value_, true)).stall(predicate_latency - 1);
      emit_add(probe.counter + edge_counter::other_lanes, value_).wait_for(probe_scoreboard_);
      pending_waits_ |= probe_scoreboard_;
      recall_condition();
      count_divergence(probe, probe.counter + edge_counter::splits);
    });
  };
  // With borrowed registers, the whole probe may be in a slow path already.
  probe.is_rare && !scratch_.borrowed ? slow_path_if(predicate_, count)
                                      : only_if(predicate_, count);
}

void ProbeWriter::count_divergence(const Probe& probe, CounterIndex splits) {
  Predicate taken = probe.condition;
  if (probe.second_condition != always) {
    emit(plop3_and(predicate_, probe.condition, probe.second_condition)).stall(predicate_latency);
    taken = predicate_;
  } else if (probe.condition_code) {
    set_predicate(maxwell::assemble::csetp(predicate_, *probe.condition_code, probe.condition));
    taken = predicate_;
  }
  emit(vote(Vote::any, value_, always, always)).stall(scoreboard_latency);
  emit(vote(Vote::equal, zero_register, predicate_, taken)).stall(predicate_latency);
  emit(lop3_and(zero_register, predicate_, value_, lanemask_lt_, predicate_))
      .stall(predicate_latency);
  emit_add(splits, one_);
}

// The lowest lane with each distinct target is that target's leader. Every leader but the first
// counts as an extra target.
void ProbeWriter::count_targets(const Probe& probe) {
  emit(nop()).stall(register_latency);
  emit_variable_latency(match(value_, probe.target));
  emit(lop3_and(zero_register, predicate_, value_, lanemask_lt_, never))
      .wait_for(probe_scoreboard_)
      .stall(predicate_latency);
  emit(vote(Vote::any, value_, always, !predicate_)).stall(register_latency);
  emit(lop3_and(value_, always, value_, lanemask_lt_, never)).stall(register_latency);
  emit(isetp(predicate_, value_, Compare::not_equal, 0, Combine::logical_and, !predicate_))
      .stall(predicate_latency);
  count_lanes(probe.counter + 1, predicate_);
  emit_add(probe.counter, one_);
}

// Compares the call's target with each virtual function of the original module, and calls the
// instrumented function on a match. The return address is already set, so such a call returns past
// the original call. The threads that remain here are counted as running uninstrumented code.
void ProbeWriter::dispatch(const Probe& probe, unsigned wait_mask) {
  pending_waits_ |= wait_mask;
  for (const auto& [function, address] : plan_.program.virtual_functions) {
    emit(isetp(predicate_, probe.target, Compare::equal, low_half(address)))
        .stall(register_latency);
    emit(isetp(predicate_, probe.target + 1, Compare::equal, high_half(address),
               Combine::logical_and, predicate_))
        .stall(predicate_latency);
    calls_.push_back({code_.instructions.size(), function});
    emit(call()).only_if(predicate_);
  }
  const std::array missed{Probe{.kind = Kind::lanes, .counter = probe.counter}};
  write_counting(missed, 0);
}

}  // namespace warpmeter::sass
