#include "sass/probe_operands.h"

#include <algorithm>

#include "base/error.h"
#include "sass/assemble.h"
#include "sass/opcode_names.h"

namespace warpmeter::sass {
namespace {

constexpr int probes_sm = 70;  // whose opcodes they are looked up in

void add(std::vector<unsigned>& operands, Register first, unsigned count = 1) {
  for (Register reg = first; first != zero_register && reg < first + count; ++reg)
    operands.push_back(reg);
}

void add(std::vector<unsigned>& operands, Predicate predicate) {
  if (!predicate.is_constant()) operands.push_back(first_predicate + predicate.index);
}

Operands operands_of_predicate_move(Instruction bits, bool is_to_register) {
  Operands operands;
  for (unsigned index = 0; index < Predicate::count; ++index) {
    if ((bits.get(field::immediate) >> index & 1U) != 0)
      add(is_to_register ? operands.early_reads : operands.writes, Predicate{index});
  }
  if (is_to_register) {
    add(operands.writes, bits.get(field::destination));
  } else {
    add(operands.reads, bits.get(field::source_a));
  }
  return operands;
}

// ptxas gives its result eight cycles on Turing, where others take six.
Operands operands_of_clock_read(Instruction bits) {
  Operands operands{.extra_latency = 2};
  add(operands.writes, bits.get(field::destination), 2);
  return operands;
}

}  // namespace

Operands operands_of(Instruction bits) {
  const Opcode& opcode = *opcode_of(bits, probes_sm);
  if (opcode == "P2R" || opcode == "R2P") return operands_of_predicate_move(bits, opcode == "P2R");
  if (opcode == "CS2R") return operands_of_clock_read(bits);
  const auto is = [&](OpcodeList names) { return is_one_of(opcode, names); };
  if (!is("BRA MOV IMAD SHF LOP3 ISETP SEL VOTE S2R POPC FLO BREV MATCH SHFL QSPC LDL LDG STG RED "
          "ATOMG"))
    throw Error("a probe has a {}, whose operands are not known", opcode.name);
  const bool is_wide = bits.get(field::operation) == assemble::wide_imad_operation;
  const unsigned data_words = is_wide || is("LDL LDG STG RED") ? assemble::data_words(bits) : 1;
  const bool is_arithmetic = is("IMAD SHF LOP3 ISETP");

  Operands operands{.has_variable_latency = is("S2R POPC FLO BREV MATCH SHFL QSPC LDL LDG ATOMG"),
                    .uses_memory = is("LDL LDG STG RED ATOMG"),
                    .is_branch = is("BRA")};
  add(operands.early_reads, bits.guard());
  if (is("VOTE")) add(operands.early_reads, bits.predicate_in());
  if (is("LOP3 ISETP SEL")) add(operands.reads, bits.predicate_in());
  if (is_arithmetic || is("MATCH SHFL")) add(operands.reads, bits.get(field::source_a));
  if (is("QSPC LDG STG RED ATOMG")) add(operands.reads, bits.get(field::source_a), 2);
  if ((is_arithmetic && bits.get(field::form) == register_form) ||
      is("POPC FLO BREV SHFL STG RED ATOMG"))
    add(operands.reads, bits.get(field::source_b), is_arithmetic ? 1 : data_words);
  if (is("IMAD SHF LOP3")) add(operands.reads, bits.get(field::source_c), data_words);
  if (!is("BRA ISETP STG RED")) add(operands.writes, bits.get(field::destination), data_words);
  if (is("LOP3 ISETP VOTE QSPC")) add(operands.writes, Predicate{bits.get(field::predicate_out)});
  return operands;
}

bool PendingOperands::conflicts_with(const Operands& operands) const {
  const auto is_written = [&](unsigned operand) { return writes[operand]; };
  const auto is_used = [&](unsigned operand) { return writes[operand] || reads[operand]; };
  return std::ranges::any_of(operands.reads, is_written) ||
         std::ranges::any_of(operands.early_reads, is_written) ||
         std::ranges::any_of(operands.writes, is_used);
}

void PendingOperands::include(const Operands& operands) {
  for (const unsigned read : operands.reads) reads.set(read);
  for (const unsigned read : operands.early_reads) reads.set(read);
  for (const unsigned write : operands.writes) writes.set(write);
}

void PendingOperands::include(const PendingOperands& other) {
  reads |= other.reads;
  writes |= other.writes;
}

}  // namespace warpmeter::sass
