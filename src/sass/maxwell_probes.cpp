#include "sass/maxwell_probes.h"

#include "base/error.h"
#include "sass/emitter.h"
#include "sass/maxwell_assemble.h"
#include "sass/maxwell_instruction.h"
#include "sass/opcode_names.h"

namespace warpmeter::sass::maxwell {
namespace {

using assemble::Combine;
using assemble::Compare;
using namespace sass::assemble::operand;
namespace operand_field = sass::assemble::operand_field;

constexpr int probes_sm = 70;  // whose instructions the probes are written in
constexpr unsigned vote_all = 0;
constexpr unsigned vote_any = 1;

// Constant bank 0 has the generic addresses of shared and local memory here. Each window has 16
// MiB. Maxwell's are in the first 4 GiB, and the upper halves of Pascal's are further on.
constexpr unsigned shared_window = 0x0;
constexpr unsigned local_window = 0x4;
constexpr unsigned to_upper_half = 0x100;
constexpr std::uint32_t window_mask = 0xff000000;

class ProbeTranslator {
 public:
  ProbeTranslator(int sm, const ScratchRegisters& scratch, std::vector<Instruction>& out)
      : out_(out),
        has_high_windows_(sm >= 60),
        scoreboard_(scratch.scoreboard),
        predicate_(scratch.predicate(0)),
        first_(scratch.temporaries().front()),
        second_(first_ + 1),
        third_(scratch.temporaries().back()),
        fourth_(third_ + 1) {}

  // A branch gets no distance yet.
  void translate(Instruction bits) {
    probe_ = bits;
    const Opcode& opcode = *opcode_of(bits, probes_sm);
    if (opcode == "NOP")
      return emit(assemble::nop(), std::max(get(field::stall), register_latency));
    if (opcode == "BRA") return emit(assemble::bra(0), max_stall);
    if (opcode == "MOV") return alu(assemble::mov32i(to(), get(field::immediate)));
    if (opcode == "S2R") return slow(assemble::s2r(to(), get(operand_field::special_register)));
    if (opcode == "SEL") return alu(assemble::sel(to(), !bits.predicate_in()));
    if (opcode == "SHF") return alu(assemble::shr(to(), get(field::source_c), second_operand()));
    if (opcode == "IMAD") return multiply_add();
    if (opcode == "LOP3") return logic();
    if (opcode == "ISETP") return compare();
    if (opcode == "POPC")
      return slow(assemble::popc(to(), get(field::source_b), get(operand_field::invert) == 1));
    if (opcode == "FLO") return slow(assemble::flo(to(), get(field::source_b)));
    if (opcode == "SHFL")
      return slow(
          assemble::shfl(to(), from(), get(field::source_b), get(operand_field::last_lane)));
    if (opcode == "VOTE") {
      return test(
          assemble::vote(get(operand_field::vote_mode), to(), result(), bits.predicate_in()));
    }
    if (opcode == "MATCH") return match();
    if (opcode == "QSPC") return query_space();
    if (opcode == "LDL") return slow(assemble::ldl(to(), memory_offset()));
    if (opcode == "STL") return store(assemble::stl(memory_offset(), get(field::source_b)));
    if (opcode == "RED") return store(assemble::red(from(), memory_offset(), get(field::source_b)));
    throw Error("a probe needs {}, which has no translation before Volta", opcode.name);
  }

 private:
  [[nodiscard]] unsigned get(Field range) const { return probe_.get(range); }
  [[nodiscard]] Register to() const { return get(field::destination); }
  [[nodiscard]] Register from() const { return get(field::source_a); }
  [[nodiscard]] Predicate result() const { return {get(field::predicate_out)}; }
  [[nodiscard]] std::int64_t memory_offset() const {
    return probe_.get_signed(operand_field::memory_offset);
  }

  // Every step has the guard and the waits of the instruction that it is a part of. No step but the
  // last may therefore write that guard.
  void emit(Instruction step, unsigned stall) {
    if (step.guard() == always) step.only_if(probe_.guard());
    out_.push_back(step.stall(stall).wait_for(get(field::wait_mask) | 1U << scoreboard_));
  }
  void alu(Instruction step) { emit(step, register_latency); }
  void test(Instruction step) { emit(step, predicate_latency); }
  void slow(Instruction step) { alu(step.set(field::write_scoreboard, scoreboard_)); }
  void store(Instruction step) { alu(step.set(field::read_scoreboard, scoreboard_)); }

  // Maxwell's immediates have only 20 bits, so a wider one goes through a register.
  Register second_operand() {
    if (get(field::form) == register_form) return get(field::source_b);
    alu(assemble::mov32i(second_, get(field::immediate)));
    return second_;
  }

  // The sum's lower half has carried if it is now less than what was added.
  void multiply_add() {
    const std::uint32_t factor = get(field::immediate);
    const Register addend = get(field::source_c);
    const bool is_wide = get(field::operation) == sass::assemble::wide_imad_operation;
    const Register product = factor == 1 ? from() : first_;
    if (factor != 1) slow(assemble::imul32i(first_, from(), factor));
    if (factor != 1 && is_wide) slow(assemble::imul32i(second_, from(), factor, true));
    alu(assemble::iadd(to(), product, addend));
    if (!is_wide) return;
    alu(assemble::iset_less(first_, to(), product));
    alu(assemble::iadd(to() + 1, addend + 1, first_, true));
    if (factor != 1) alu(assemble::iadd(to() + 1, to() + 1, second_));
  }

  void logic() {
    const Register value = to() == zero_register ? first_ : to();
    alu(assemble::lop3(value, get(operand_field::truth_table), from(), second_operand(),
                       get(field::source_c)));
    if (result() == always) return;
    test(assemble::isetp(result(), value, Compare::not_equal, zero_register, Combine::logical_or,
                         probe_.predicate_in()));
  }

  void compare() {
    test(assemble::isetp(result(), from(), static_cast<Compare>(get(operand_field::comparison)),
                         second_operand(), static_cast<Combine>(get(operand_field::combination)),
                         probe_.predicate_in()));
  }

  // Each turn of the loop takes the highest lane that is left, and finds the lanes with its value.
  // Its branch depends only on a vote, so the warp does not split.
  void match() {
    const Register left = first_;
    const Register found = second_;
    const Register value = third_;
    const Register saved_predicate = fourth_;
    alu(assemble::sel(saved_predicate, predicate_));
    alu(assemble::mov(value, from()));
    test(assemble::vote(vote_any, left, always, always));
    const std::int64_t loop = std::ssize(out_);
    slow(assemble::flo(found, left));
    slow(assemble::shfl(found, value, found));
    test(assemble::isetp(predicate_, found, Compare::equal, value));
    if (get(operand_field::matches_any) == 1) {
      test(assemble::vote(vote_any, found, always, predicate_));
      alu(assemble::mov(to(), found).only_if(predicate_));
      alu(assemble::lop3(left, a & ~b, left, found));
      test(assemble::isetp(predicate_, left, Compare::not_equal, zero_register));
      emit(assemble::bra(loop - std::ssize(out_) - 1).only_if(predicate_), max_stall);
    } else {
      test(assemble::vote(vote_all, to(), predicate_, predicate_));
      alu(assemble::mov(to(), zero_register).only_if(!predicate_));
    }
    test(assemble::isetp(predicate_, saved_predicate, Compare::not_equal, zero_register));
  }

  // Sets `outside` to zero if the address is in the window.
  void compare_with_window(Register outside, unsigned window) {
    alu(assemble::mov32i(second_, window_mask));
    alu(assemble::mov_constant(outside, window));
    alu(assemble::lop3(outside, (a & b) ^ c, from(), second_, outside));
    alu(has_high_windows_ ? assemble::mov_constant(second_, window + to_upper_half)
                          : assemble::mov(second_, zero_register));
    alu(assemble::lop3(outside, (a ^ b) | c, from() + 1, second_, outside));
  }

  void query_space() {
    const auto space = static_cast<Space>(get(operand_field::space));
    compare_with_window(first_, space == Space::local ? local_window : shared_window);
    if (space != Space::global)
      return test(assemble::isetp(result(), first_, Compare::equal, zero_register));
    compare_with_window(third_, local_window);
    test(assemble::isetp(result(), first_, Compare::not_equal, zero_register));
    test(assemble::isetp(result(), third_, Compare::not_equal, zero_register, Combine::logical_and,
                         result()));
  }

  std::vector<Instruction>& out_;
  const bool has_high_windows_;
  const unsigned scoreboard_;
  const Predicate predicate_;
  // The temporaries.
  const Register first_;
  const Register second_;
  const Register third_;
  const Register fourth_;
  Instruction probe_;  // the one being translated
};

// An instruction no longer issues in a pair with the next, or leaves operands in the reuse cache
// for it, since a probe may come between them.
Instruction standing_alone(Instruction bits) {
  if (bits.get(field::stall) == 0 && bits.get(keeps_issuing) == 1) bits.stall(1);
  return bits.set(field::reuse, 0);
}

std::optional<std::int64_t> distance_of(Instruction bits) {
  if (bits.get(is_unpacked) == 1)
    return bits.get(is_relative) == 1 ? std::optional(bits.get_signed(distance)) : std::nullopt;
  const auto bytes =
      DecodedInstruction{bits, opcode_of(bits, probes_sm)}.offset(architecture_of(probes_sm));
  return bytes ? std::optional(*bytes / std::int64_t{instruction_size}) : std::nullopt;
}

}  // namespace

TranslatedCode translate_probes(std::span<const Instruction> code, int sm,
                                const ScratchRegisters& scratch) {
  TranslatedCode translated;
  std::vector<Instruction>& out = translated.instructions;
  ProbeTranslator translator(sm, scratch, out);
  std::vector<std::pair<std::size_t, std::size_t>> branches;  // each new index, and its old target
  bool follows_program = false;
  for (const Instruction& bits : code) {
    translated.starts.push_back(out.size());
    if (bits.get(is_unpacked) == 1) {
      out.push_back(standing_alone(bits));
    } else {
      // A load may issue before its address has reached the registers, from which a probe reads it.
      if (follows_program) out.push_back(assemble::nop().stall(predicate_latency));
      translator.translate(bits);
    }
    follows_program = bits.get(is_unpacked) == 1;
    if (const auto instructions = distance_of(bits))
      branches.emplace_back(out.size() - 1, translated.starts.size() + *instructions);
  }
  for (const auto& [branch, target] : branches) {
    if (target >= code.size()) throw Error("the kernel branches out of its section");
    out[branch].set(distance, translated.starts[target] - branch - 1);
  }
  return translated;
}

}  // namespace warpmeter::sass::maxwell
