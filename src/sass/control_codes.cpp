#include "sass/control_codes.h"

#include <bitset>
#include <map>

#include "base/error.h"
#include "sass/emitter.h"
#include "sass/opcode_names.h"

namespace warpmeter::sass {
namespace {

constexpr int probes_sm = 70;  // whose opcodes they are looked up in
// The compiler has stalled for what a load needs, which may be a few cycles less than a probe does.
constexpr int program_latency = 7;
constexpr int overwrite_latency = 2;  // after a read: IMAD.WIDE reads its upper half late

// Registers are numbered as usual, and predicates after them.
constexpr unsigned first_predicate = zero_register + 1;
constexpr unsigned operand_count = first_predicate + Predicate::count;
using OperandSet = std::bitset<operand_count>;

struct Operands {
  std::vector<unsigned> reads;
  std::vector<unsigned> early_reads;  // predicates that are read as it is dispatched
  std::vector<unsigned> writes;
  bool has_variable_latency = false;
};

void add(std::vector<unsigned>& operands, Register first, unsigned count = 1) {
  for (Register reg = first; first != zero_register && reg < first + count; ++reg)
    operands.push_back(reg);
}

void add(std::vector<unsigned>& operands, Predicate predicate) {
  if (!predicate.is_constant()) operands.push_back(first_predicate + predicate.index);
}

Operands operands_of(Instruction bits) {
  const Opcode& opcode = *opcode_of(bits, probes_sm);
  const auto is = [&](OpcodeList names) { return is_one_of(opcode, names); };
  if (!is("NOP BRA MOV IMAD SHF LOP3 ISETP VOTE S2R POPC BREV MATCH QSPC LDL LDG STG RED ATOMG"))
    throw Error("a probe has a {}, whose operands are not known", opcode.name);
  const bool is_wide = bits.get(field::operation) == assemble::wide_imad_operation;
  const unsigned data_words = is_wide || is("LDL LDG STG RED") ? assemble::data_words(bits) : 1;
  const bool is_arithmetic = is("IMAD SHF LOP3 ISETP");

  Operands operands{.has_variable_latency = is("S2R POPC BREV MATCH QSPC LDL LDG ATOMG")};
  add(operands.early_reads, bits.guard());
  if (is("VOTE")) add(operands.early_reads, bits.predicate_in());
  if (is("LOP3 ISETP")) add(operands.reads, bits.predicate_in());
  if (is_arithmetic || is("MATCH")) add(operands.reads, bits.get(field::source_a));
  if (is("QSPC LDG STG RED ATOMG")) add(operands.reads, bits.get(field::source_a), 2);
  if ((is_arithmetic && bits.get(field::form) == register_form) || is("POPC BREV STG RED ATOMG"))
    add(operands.reads, bits.get(field::source_b), is_arithmetic ? 1 : data_words);
  if (is("IMAD SHF LOP3")) add(operands.reads, bits.get(field::source_c), data_words);
  if (!is("NOP BRA ISETP STG RED")) add(operands.writes, bits.get(field::destination), data_words);
  if (is("LOP3 ISETP VOTE QSPC")) add(operands.writes, Predicate{bits.get(field::predicate_out)});
  return operands;
}

// What the instructions that hold the scoreboard have yet to do.
struct InFlight {
  OperandSet reads;
  OperandSet writes;

  [[nodiscard]] bool conflicts_with(const Operands& operands) const {
    const auto is_written = [&](unsigned operand) { return writes[operand]; };
    const auto is_used = [&](unsigned operand) { return writes[operand] || reads[operand]; };
    return std::ranges::any_of(operands.reads, is_written) ||
           std::ranges::any_of(operands.early_reads, is_written) ||
           std::ranges::any_of(operands.writes, is_used);
  }
  void include(const InFlight& other) {
    reads |= other.reads;
    writes |= other.writes;
  }
};

// Follows the instructions in order, and counts the cycles by their stalls.
class Clock {
 public:
  explicit Clock(const ScratchRegisters& scratch) : scoreboard_(scratch.scoreboard) {
    readable_at_.fill(program_latency);
    for (const Register pair : scratch.pairs) readable_at_.at(pair) = readable_at_.at(pair + 1) = 0;
    std::fill(readable_at_.begin() + first_predicate, readable_at_.end(),
              program_latency - early_read_cycles);
  }

  void issue(Instruction& instruction) {
    const Operands operands = operands_of(instruction);
    const bool waits = in_flight.conflicts_with(operands);
    if (waits) in_flight = {};
    instruction.set(field::wait_mask, waits ? 1U << scoreboard_ : 0);
    if (operands.has_variable_latency) instruction.set(field::write_scoreboard, scoreboard_);
    const bool holds_scoreboard =
        operands.has_variable_latency || instruction.get(field::read_scoreboard) != no_scoreboard;

    for (const unsigned read : operands.reads) stall_until(readable_at_.at(read));
    for (const unsigned read : operands.early_reads)
      stall_until(readable_at_.at(read) + early_read_cycles);
    for (const unsigned write : operands.writes) stall_until(writable_at_.at(write));
    note(operands, holds_scoreboard);

    if (opcode_of(instruction, probes_sm)->name != "BRA")
      instruction.stall(holds_scoreboard ? scoreboard_latency : 1);
    now_ += static_cast<int>(instruction.get(field::stall));
    previous_ = &instruction;
  }

  // Lets every result of fixed latency become ready, for whichever instruction comes next.
  void settle() { stall_until(settled_at_); }

  InFlight in_flight;

 private:
  static constexpr int early_read_cycles = predicate_latency - register_latency;

  void stall_until(int cycle) {
    if (previous_ == nullptr || cycle <= now_) return;
    previous_->stall(previous_->get(field::stall) + cycle - now_);
    now_ = cycle;
  }

  void note(const Operands& operands, bool holds_scoreboard) {
    for (const unsigned read : operands.reads) {
      writable_at_.at(read) = std::max(writable_at_.at(read), now_ + overwrite_latency);
      if (holds_scoreboard) in_flight.reads.set(read);
    }
    for (const unsigned write : operands.writes) {
      if (holds_scoreboard) in_flight.writes.set(write);
      const int ready = now_ + static_cast<int>(register_latency);
      readable_at_.at(write) = writable_at_.at(write) = ready;
      settled_at_ =
          std::max(settled_at_, ready + (write < first_predicate ? 0 : early_read_cycles));
    }
  }

  const unsigned scoreboard_;
  Instruction* previous_ = nullptr;
  int now_ = 0;  // when the next instruction issues, unless it waits
  int settled_at_ = program_latency;
  std::array<int, operand_count> readable_at_{};
  std::array<int, operand_count> writable_at_{};
};

}  // namespace

// Two paths meet where a jump lands, so the last instruction of each settles.
void set_control_codes(Code& code, std::size_t begin, const ScratchRegisters& scratch) {
  Clock clock(scratch);
  auto jump = std::ranges::lower_bound(code.jumps, begin, {}, &Code::Jump::from);
  std::map<std::size_t, InFlight> at_targets;
  for (std::size_t index = begin; index < code.instructions.size(); ++index) {
    if (const auto landed = at_targets.find(index); landed != at_targets.end()) {
      clock.settle();
      clock.in_flight.include(landed->second);
    }
    clock.issue(code.instructions[index]);
    if (jump == code.jumps.end() || jump->from != index) continue;
    clock.settle();
    at_targets[jump++->to].include(clock.in_flight);
  }
  clock.settle();
}

}  // namespace warpmeter::sass
