// Integer arithmetic and logic, on either datapath. A carry is a predicate.

#include <bit>

#include "checker/comparison.h"

namespace warpmeter::checker {
namespace {

__extension__ using Wide = unsigned __int128;

std::int64_t extended(const Step& step, std::uint32_t value) {
  return step.has("U32") ? std::int64_t{value} : std::int64_t{static_cast<std::int32_t>(value)};
}

// The predicates among the inputs of an instruction with .X are carries.
unsigned carries(Step& step) {
  unsigned sum = 0;
  for (std::size_t index = 0; index < step.input_count() && step.has("X"); ++index)
    sum += step.input(index).reg.is_predicate() && step.flag(index) ? 1 : 0;
  return sum;
}

void set_sum(Step& step, std::uint64_t sum) {
  step.set(sum);
  step.set_flag(0, sum >> 32U >= 1);
  step.set_flag(1, sum >> 32U >= 2);
}

void add(Step& step) {
  if (step.has("64")) return step.set(step.pair(0) + step.pair(1), 2);
  const bool has_three = step.instruction.opcode.ends_with('3');
  set_sum(step, step.addend(0) + step.addend(1) + (has_three ? step.addend(2) : 0) + carries(step));
}

void multiply_add(Step& step) {
  const auto product = static_cast<std::uint64_t>(extended(step, step.word(0))) *
                       static_cast<std::uint64_t>(extended(step, step.word(1)));
  if (!step.has("WIDE") && !step.has("HI")) return step.set(product + step.word(2) + carries(step));
  const Wide sum = Wide{product} + step.pair(2) + carries(step);
  step.set(static_cast<std::uint64_t>(sum) >> (step.has("HI") ? 32U : 0U), step.has("HI") ? 1 : 2);
  step.set_flag(0, sum >> 64U != 0);
}

// LEA.HI shifts in a third word, or with .SX32, the sign.
void shift_add(Step& step) {
  const bool has_high = step.has("HI") && !step.has("SX32");
  std::uint64_t wide = has_high
                           ? step.raw(2, 1) << 32U | step.raw(0, 1)
                           : static_cast<std::uint64_t>(static_cast<std::int32_t>(step.raw(0, 1)));
  wide <<= step.word(has_high ? 3 : 2);
  auto shifted = static_cast<std::uint32_t>(step.has("HI") ? wide >> 32U : wide);
  if (step.input(0).negated || step.input(0).inverted) shifted = ~shifted;
  set_sum(step, step.addend(1) + shifted + (step.input(0).negated ? 1 : 0) + carries(step));
}

void funnel_shift(Step& step) {
  const unsigned most = step.has("U64") || step.has("S64") ? 64 : 32;
  const unsigned shift = step.has("W") ? step.word(1) % most : std::min(step.word(1), most);
  Wide value = std::uint64_t{step.word(2)} << 32U | step.word(0);
  if ((step.has("S32") || step.has("S64")) && value >> 63U != 0) value |= ~Wide{0} << 64U;
  value = step.has("L") ? value << shift : value >> shift;
  step.set(static_cast<std::uint64_t>(value) >> (step.has("HI") ? 32U : 0U));
}

std::uint32_t look_up(std::uint32_t table, std::uint32_t a, std::uint32_t b, std::uint32_t c) {
  std::uint32_t result = 0;
  for (unsigned row = 0; row < 8; ++row) {
    if ((table >> row & 1U) != 0)
      result |=
          ((row & 4U) != 0 ? a : ~a) & ((row & 2U) != 0 ? b : ~b) & ((row & 1U) != 0 ? c : ~c);
  }
  return result;
}

void logic(Step& step) {
  const std::uint32_t result = look_up(step.word(3), step.word(0), step.word(1), step.word(2));
  const bool other = step.flag(4);
  step.set(result);
  step.set_flag(0, step.has("PAND") ? result != 0 && other : result != 0 || other);
}

void predicate_logic(Step& step) {
  const auto bits = [&](std::size_t index) { return step.flag(index) ? ~0U : 0U; };
  const std::array inputs{bits(0), bits(1), bits(2)};
  for (const unsigned output : {0, 1})
    step.set_flag(output, look_up(step.word(3 + output), inputs[0], inputs[1], inputs[2]) != 0);
}

// With .EX, the words are upper halves, and the last input is the result for the lower ones.
void compare_integers(Step& step) {
  const auto value = [&](std::size_t index) -> std::int64_t {
    if (step.has("U64")) return static_cast<std::int64_t>(step.pair(index) ^ 1ULL << 63U);
    return step.has("S64") ? static_cast<std::int64_t>(step.pair(index))
                           : extended(step, step.word(index));
  };
  const auto order = value(0) <=> value(1);
  const bool lower = step.has("EX") && step.flag(3);
  set_combined(step, step.has("EX") && std::is_eq(order) ? lower : satisfies(step, order));
}

void minimum_or_maximum(Step& step) {
  const std::size_t second = step.instruction.opcode == "VIADDMNMX" ? 2 : 1;
  const std::int64_t a = extended(step, step.word(0) + (second == 2 ? step.word(1) : 0));
  const std::int64_t b = extended(step, step.word(second));
  step.set(step.flag(second + 1) ? std::min(a, b) : std::max(a, b));
}

void permute_bytes(Step& step) {
  const std::uint64_t bytes = std::uint64_t{step.word(2)} << 32U | step.word(0);
  std::uint32_t result = 0;
  for (unsigned index = 0; index < 4; ++index) {
    const unsigned selector = step.word(1) >> (4 * index) & 15U;
    const std::uint32_t byte = bytes >> (8 * (selector % 8)) & 255U;
    result |= (selector < 8 ? byte : byte / 128 * 255) << (8 * index);
  }
  step.set(result);
}

// The inputs of these two are PR, a register, and a mask of the predicates.
void predicates_to_register(Step& step) {
  const std::uint32_t mask = step.word(2);
  std::uint32_t bits = step.word(1) & ~mask;
  for (std::uint32_t left = mask; left != 0; left &= left - 1) {
    const unsigned index = std::countr_zero(left);
    bits |= step.read({File::predicate, index}) << index;
  }
  step.set(bits);
}

void register_to_predicates(Step& step) {
  for (std::uint32_t left = step.word(2); left != 0; left &= left - 1) {
    const unsigned index = std::countr_zero(left);
    step.write({File::predicate, index}, step.word(1) >> index & 1U);
  }
}

void reverse_bits(Step& step) {
  std::uint32_t result = 0;
  for (unsigned bit = 0; bit < 32; ++bit) result |= (step.word(0) >> bit & 1U) << (31 - bit);
  step.set(result);
}

void move(Step& step) {
  const unsigned words = step.has("64") ? 2 : 1;
  step.set(step.raw(0, words), words);
}

void select(Step& step) {
  const unsigned words = step.has("64") ? 2 : 1;
  const std::array values{step.raw(0, words), step.raw(1, words)};
  step.set(values.at(step.flag(2) ? 0 : 1), words);
}

const std::map<std::string_view, void (*)(Step&)> integer_operations{
    {"IADD", add},
    {"IADD3", add},
    {"VIADD", add},
    {"IMAD", multiply_add},
    {"LEA", shift_add},
    {"SHF", funnel_shift},
    {"LOP3", logic},
    {"PLOP3", predicate_logic},
    {"ISETP", compare_integers},
    {"IMNMX", minimum_or_maximum},
    {"VIMNMX", minimum_or_maximum},
    {"VIADDMNMX", minimum_or_maximum},
    {"IABS", [](Step& step) { step.set(std::abs(extended(step, step.word(0)))); }},
    {"POPC", [](Step& step) { step.set(std::popcount(step.word(0))); }},
    {"FLO", [](Step& step) { step.set(31 - std::countl_zero(step.word(0))); }},
    {"P2R", predicates_to_register},
    {"R2P", register_to_predicates},
    {"PRMT", permute_bytes},
    {"BREV", reverse_bits},
    {"MOV", move},
    {"LDC", move},
    {"LDCU", move},
    {"SEL", select},
};

}  // namespace

bool run_integer_operation(Step& step) {
  const std::string_view opcode = step.instruction.opcode;
  const auto found = integer_operations.find(opcode.substr(opcode.starts_with('U') ? 1 : 0));
  if (found == integer_operations.end()) return false;
  step.for_each_lane([&] { found->second(step); });
  return true;
}

}  // namespace warpmeter::checker
