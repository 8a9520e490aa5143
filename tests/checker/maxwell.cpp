// The arithmetic that differs before Volta. A carry is in the condition code.

#include <bit>
#include <cmath>

#include "checker/comparison.h"

namespace warpmeter::checker {
namespace maxwell {
namespace {

// The condition code has a carry of up to two, and a flag for a result of zero.
constexpr std::uint32_t carry_bits = 3;
constexpr std::uint32_t zero_flag = 4;

std::int64_t integer(Step& step, std::size_t index) {
  const std::uint32_t value = step.word(index);
  return step.has("U32") ? std::int64_t{value} : std::int64_t{static_cast<std::int32_t>(value)};
}

std::uint32_t last_or_zero(Step& step, std::size_t index) {
  return index < step.input_count() ? step.word(index) : 0;
}

void set_with_flags(Step& step, std::uint64_t sum) {
  bool is_zero = static_cast<std::uint32_t>(sum) == 0;
  if (step.has("X")) is_zero &= (step.read(condition_code) & zero_flag) != 0;
  step.set(sum);
  if (std::ranges::any_of(step.instruction.outputs, &Operand::sets_condition_code))
    step.write(condition_code, (sum >> 32U & carry_bits) | (is_zero ? zero_flag : 0));
}

// With .X, the carry takes the place of the 1 that a negation adds.
std::uint64_t term(Step& step, std::size_t index, std::uint64_t word) {
  const auto value = static_cast<std::uint32_t>(word);
  if (!step.input(index).negated) return value;
  return std::uint64_t{~value} + (step.has("X") ? 0 : 1);
}
std::uint64_t term(Step& step, std::size_t index) { return term(step, index, step.raw(index, 1)); }

void set_sum(Step& step, std::uint64_t sum) {
  set_with_flags(step, sum + (step.has("X") ? step.read(condition_code) & carry_bits : 0));
}

void add(Step& step) {
  const std::uint64_t sum = (term(step, 0) + term(step, 1)) >> (step.has("RS") ? 16U : 0U);
  set_sum(step, sum + (step.input_count() == 3 ? term(step, 2) : 0));
}

// A LEA's predicate says that an address is not in shared memory. LD finds that by itself here.
void shift_add(Step& step) {
  const std::uint64_t wide = (step.has("HI") ? step.raw(2, 1) << 32U : 0) | step.raw(0, 1);
  const std::uint64_t shifted = wide << last_or_zero(step, step.has("HI") ? 3 : 2);
  set_sum(step, term(step, 0, shifted >> (step.has("HI") ? 32U : 0U)) + term(step, 1));
  step.set_flag(0, true);
}

// XMAD multiplies halves of words.
void multiply_halves(Step& step) {
  const auto half = [&](std::size_t index) {
    return step.word(index) >> (step.input(index).is_upper_half ? 16U : 0U) & 0xffffU;
  };
  std::uint32_t addend = step.word(2);
  if (step.has("CLO")) addend &= 0xffffU;
  if (step.has("CHI")) addend >>= 16U;
  if (step.has("CBCC")) addend += step.word(1) << 16U;
  const std::uint32_t sum = (half(0) * half(1) << (step.has("PSL") ? 16U : 0U)) + addend;
  step.set(step.has("MRG") ? (sum & 0xffffU) | step.word(1) << 16U : sum);
}

void multiply(Step& step) {
  const auto product = static_cast<std::uint64_t>(integer(step, 0)) * integer(step, 1);
  step.set(product >> (step.has("HI") ? 32U : 0U));
}

void set_logical(Step& step, std::uint32_t result) {
  step.set(result);
  step.set_flag(0, step.has("NZ") ? result != 0 : result == 0);
}

void logic(Step& step) {
  const std::uint32_t a = step.word(0);
  const std::uint32_t b = step.word(1);
  if (step.has("PASS_B")) return set_logical(step, b);
  if (step.has("XOR")) return set_logical(step, a ^ b);
  set_logical(step, step.has("OR") ? a | b : a & b);
}

void look_up(Step& step) {
  const std::array inputs{step.word(0), step.word(1), step.word(2)};
  std::uint32_t result = 0;
  for (unsigned bit = 0; bit < 32; ++bit) {
    unsigned row = 0;
    for (const std::uint32_t input : inputs) row = 2 * row + (input >> bit & 1U);
    result |= (step.word(3) >> row & 1U) << bit;
  }
  set_logical(step, result);
}

void shift(Step& step) {
  const unsigned bits = std::min(step.word(1), 32U);
  step.set(step.instruction.opcode == "SHL" ? std::uint64_t{step.word(0)} << bits
                                            : integer(step, 0) >> bits);
}

// SHF.L gives the upper word, and SHF.R the lower.
void funnel_shift(Step& step) {
  if (!step.has("U64")) throw Violation("the checker knows only 64-bit funnel shifts");
  const std::uint64_t value = std::uint64_t{step.word(2)} << 32U | step.word(0);
  const unsigned bits = step.word(1);
  if (bits >= 64) return step.set(0);
  step.set(step.has("L") ? value << bits >> 32U : value >> bits);
}

void extract_field(Step& step) {
  if (!step.has("U32")) throw Violation("the checker does not extend signs");
  const unsigned width = step.word(1) >> 8U & 0xffU;
  step.set(step.word(0) >> (step.word(1) & 0xffU) & ((1ULL << width) - 1));
}

void convert_integer(Step& step) {
  std::int64_t value = static_cast<std::int32_t>(step.raw(0, 1));
  if (step.input(0).absolute) value = std::abs(value);
  step.set(step.input(0).negated ? -value : value);
}

// With .X, the words are upper halves, and the condition code is from subtracting the lower ones.
std::partial_ordering order_of(Step& step) {
  if (step.instruction.opcode == "FSET") return step.single(0) <=> step.single(1);
  const auto order = integer(step, 0) <=> integer(step, 1);
  const std::uint32_t lower = step.has("X") ? step.read(condition_code) : zero_flag;
  if (std::is_neq(order) || (lower & zero_flag) != 0) return order;
  return (lower & carry_bits) != 0 ? std::partial_ordering::greater : std::partial_ordering::less;
}

void set_mask(Step& step) {
  set_with_flags(step, combined(step, satisfies(step, order_of(step)), step.flag(2)) ? ~0U : 0U);
}

void select_by_sign(Step& step) {
  const std::array values{step.word(0), step.word(1)};
  step.set(values.at(satisfies(step, integer(step, 2) <=> 0) ? 0 : 1));
}

void combine_predicates(Step& step) {
  const std::vector<std::string>& operations = step.instruction.modifiers;
  if (operations.at(0) == "XOR" || operations.at(1) != "AND")
    throw Violation("the checker does not know the operation");
  const std::array inputs{step.flag(0), step.flag(1), step.flag(2)};
  step.set_flag(0, combined(step, inputs[0], inputs[1]) && inputs[2]);
}

bool passes(Step& step, std::string_view test) {
  const bool is_zero = (step.read(condition_code) & zero_flag) != 0;
  if (test != "EQ" && test != "NEU") throw Violation("the checker does not know the test");
  return is_zero == (test == "EQ");
}

const std::map<std::string_view, void (*)(Step&)> operations{
    {"IADD", add},
    {"IADD3", add},
    {"IADD32I", add},
    {"ISCADD", shift_add},
    {"ISCADD32I", shift_add},
    {"LEA", shift_add},
    {"XMAD", multiply_halves},
    {"IMUL32I", multiply},
    {"LOP", logic},
    {"LOP32I", logic},
    {"LOP3", look_up},
    {"SHL", shift},
    {"SHR", shift},
    {"SHF", funnel_shift},
    {"BFE", extract_field},
    {"I2I", convert_integer},
    {"MOV32I", [](Step& step) { step.set(step.word(0)); }},
    {"ISETP", [](Step& step) { set_combined(step, satisfies(step, order_of(step))); }},
    {"ISET", set_mask},
    {"FSET", set_mask},
    {"ICMP", select_by_sign},
    {"PSETP", combine_predicates},
    {"CSETP",
     [](Step& step) {
       const bool other = step.flag(1);
       step.set_flag(0, passes(step, step.instruction.modifiers.at(0)) && other);
     }},
};

}  // namespace
}  // namespace maxwell

bool passes(Step& step, const Operand& test) {
  return maxwell::passes(step, std::string_view(test.text).substr(test.text.find('.') + 1));
}

bool run_maxwell_operation(Step& step) {
  const auto found = maxwell::operations.find(step.instruction.opcode);
  if (found == maxwell::operations.end()) return false;
  step.for_each_lane([&] { found->second(step); });
  return true;
}

}  // namespace warpmeter::checker
