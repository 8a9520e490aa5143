// One 128-bit SASS instruction, and the bit fields that keep their position from Volta on.
#pragma once

#include <cstddef>
#include <cstdint>

namespace warpmeter::sass {

// A range of bits in an instruction.
struct Field {
  unsigned first = 0;
  unsigned width = 0;
};

namespace field {
// The low 12 bits are the opcode: the operation, and the form of its operands.
inline constexpr Field operation_and_form{0, 12};
inline constexpr Field operation{0, 9};
inline constexpr Field form{9, 3};    // which operands are registers, constants or immediates
inline constexpr Field guard{12, 4};  // the guard predicate, as in @!P0
inline constexpr Field destination{16, 8};
inline constexpr Field source_a{24, 8};
inline constexpr Field source_b{32, 8};
inline constexpr Field immediate{32, 32};
inline constexpr Field branch_mode{32, 2};  // 0, or decided for the whole warp: .U, .DIV, .CONV
inline constexpr Field source_c{64, 8};
inline constexpr Field predicate_out{81, 3};
inline constexpr Field second_predicate_out{84, 3};
inline constexpr Field predicate_in{87, 4};
inline constexpr Field has_uniform_operand{91, 1};

// The control code. The compiler, not the hardware, resolves dependencies between instructions. An
// instruction of fixed latency is followed by enough stall cycles. An instruction of variable
// latency holds a scoreboard until it has read or written its registers, and the instructions that
// depend on it name that scoreboard in their wait mask.
inline constexpr Field stall{105, 4};
inline constexpr Field keeps_scheduler{109, 1};  // if clear, the warp yields to the others
inline constexpr Field write_scoreboard{110, 3};
inline constexpr Field read_scoreboard{113, 3};
inline constexpr Field wait_mask{116, 6};
inline constexpr Field reuse{122, 4};  // .reuse: caches operands for the next instruction
}  // namespace field

// Values of field::form.
inline constexpr unsigned register_form = 1;
inline constexpr unsigned immediate_form = 4;

inline constexpr std::size_t instruction_size = 16;
inline constexpr unsigned warp_size = 32;
inline constexpr unsigned scoreboard_count = 6;
inline constexpr unsigned no_scoreboard = 7;
inline constexpr unsigned all_scoreboards = (1U << scoreboard_count) - 1;

using Register = unsigned;
inline constexpr Register stack_pointer = 1;
inline constexpr Register zero_register = 255;  // RZ

// A predicate operand, which may be negated: P0 to P6, or PT, which is always true.
struct Predicate {
  static constexpr unsigned count = 7;
  static constexpr unsigned negation_bit = 8;

  unsigned index = count;
  bool negated = false;

  static constexpr Predicate from_bits(unsigned bits) {
    return {bits % negation_bit, bits >= negation_bit};
  }
  [[nodiscard]] constexpr unsigned bits() const { return index + (negated ? negation_bit : 0); }
  [[nodiscard]] constexpr bool is_constant() const { return index == count; }
  constexpr Predicate operator!() const { return {index, !negated}; }
  bool operator==(const Predicate&) const = default;
};

inline constexpr Predicate always;           // PT
inline constexpr Predicate never = !always;  // !PT

class Instruction {
 public:
  // The field must be at most 32 bits wide.
  [[nodiscard]] constexpr unsigned get(Field range) const {
    return static_cast<unsigned>((bits_ >> range.first) & mask(range));
  }

  [[nodiscard]] constexpr std::int64_t get_signed(Field range) const {
    const unsigned unused = 64 - range.width;
    return static_cast<std::int64_t>(static_cast<std::uint64_t>(bits_ >> range.first) << unused) >>
           unused;
  }

  constexpr Instruction& set(Field range, std::uint64_t value) {
    bits_ = (bits_ & ~(mask(range) << range.first)) | ((value & mask(range)) << range.first);
    return *this;
  }

  [[nodiscard]] constexpr Predicate guard() const {
    return Predicate::from_bits(get(field::guard));
  }
  [[nodiscard]] constexpr Predicate predicate_in() const {
    return Predicate::from_bits(get(field::predicate_in));
  }

  constexpr Instruction& only_if(Predicate guard) { return set(field::guard, guard.bits()); }
  constexpr Instruction& stall(unsigned cycles) { return set(field::stall, cycles); }
  // Adds a mask of scoreboards to those that the instruction already waits for.
  constexpr Instruction& wait_for(unsigned scoreboards) {
    return set(field::wait_mask, get(field::wait_mask) | scoreboards);
  }

  bool operator==(const Instruction&) const = default;

 private:
  __extension__ using Bits = unsigned __int128;

  static constexpr Bits mask(Field range) { return (Bits{1} << range.width) - 1; }

  Bits bits_ = 0;
};

static_assert(sizeof(Instruction) == instruction_size);

}  // namespace warpmeter::sass
