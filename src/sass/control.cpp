#include "sass/control.h"

namespace warpmeter::sass {
namespace {

constexpr unsigned register_form = 1;
constexpr unsigned immediate_form = 4;

constexpr Field branch_mode{32, 2};    // plain, or decided for the whole warp: .U, .DIV, .CONV
constexpr Field keeps_threads{80, 1};  // BAR.DEFER_BLOCKING
constexpr Field absolute_return{85, 1};
constexpr Field collective{86, 1};

// Branch offsets count words of four bytes. From Hopper on, their low byte lies apart.
constexpr int word_size = 4;
constexpr Field branch_words{34, 48};
constexpr Field branch_low_words{16, 8};
constexpr int low_range = 256;
constexpr Field mark_words{34, 30};
constexpr Field address_bytes{24, 58};

bool opens_collective(const DecodedInstruction& decoded, const Architecture& architecture) {
  return decoded.flow() == Flow::join_masked && architecture.hopper_flow &&
         decoded.bits.get(collective) == 1;
}

}  // namespace

bool DecodedInstruction::is_branch() const {
  return flow() == Flow::branch || flow() == Flow::table_branch || flow() == Flow::call ||
         flow() == Flow::absolute_call || flow() == Flow::leave_function;
}

bool DecodedInstruction::ends_block(const Architecture& architecture) const {
  if (flow() == Flow::barrier) return bits.get(keeps_threads) == 0;
  // A collective region is kept free of probes. All threads that enter it pass through it.
  if (flow() == Flow::join_masked) return !opens_collective(*this, architecture);
  return is_branch() || flow() == Flow::join || flow() == Flow::exit;
}

bool DecodedInstruction::is_direct() const {
  if (flow() == Flow::call || flow() == Flow::absolute_call) {
    return bits.get(field::form) == immediate_form && bits.get(field::has_uniform_operand) == 0;
  }
  return flow() == Flow::branch || flow() == Flow::mark || flow() == Flow::join_masked;
}

std::optional<Register> DecodedInstruction::target_register() const {
  if (!is_branch() || is_direct() || bits.get(field::has_uniform_operand) == 1) return std::nullopt;
  const bool calls = flow() == Flow::call || flow() == Flow::absolute_call;
  if (calls && bits.get(field::form) != register_form) return std::nullopt;
  return bits.get(field::source_a);
}

bool DecodedInstruction::guard_decides() const {
  const bool plain_branch = flow() == Flow::branch && bits.get(branch_mode) == 0 &&
                            bits.get(field::has_uniform_operand) == 0;
  return (plain_branch || flow() == Flow::exit) && bits.predicate_in() == always;
}

bool DecodedInstruction::may_split() const {
  if (!is_branch() || (flow() == Flow::branch && bits.get(branch_mode) != 0)) return false;
  return !bits.guard().is_constant() || !bits.predicate_in().is_constant();
}

bool DecodedInstruction::is_pinned(const Architecture& architecture) const {
  return flow() == Flow::read_address && !architecture.hopper_flow;
}

std::optional<std::int64_t> DecodedInstruction::offset(const Architecture& architecture) const {
  if (flow() == Flow::mark) return bits.get_signed(mark_words) * word_size;
  if (flow() == Flow::read_address && architecture.hopper_flow) {
    return bits.get_signed(address_bytes);
  }
  const bool absolute = flow() == Flow::absolute_call ||
                        (flow() == Flow::leave_function && bits.get(absolute_return) == 1);
  if ((!is_branch() || absolute) && !opens_collective(*this, architecture)) return std::nullopt;
  const std::int64_t words = bits.get_signed(branch_words);
  if (!architecture.hopper_flow) return words * word_size;
  return (words * low_range + bits.get(branch_low_words)) * word_size;
}

void DecodedInstruction::set_offset(const Architecture& architecture, std::int64_t bytes) {
  if (flow() == Flow::mark) {
    bits.set(mark_words, bytes / word_size);
  } else if (flow() == Flow::read_address) {
    bits.set(address_bytes, bytes);
  } else {
    set_branch_offset(bits, architecture, bytes);
  }
}

void set_branch_offset(Instruction& branch, const Architecture& architecture, std::int64_t bytes) {
  const std::int64_t words = bytes / word_size;
  if (architecture.hopper_flow) {
    branch.set(branch_low_words, words).set(branch_words, words >> branch_low_words.width);
  } else {
    branch.set(branch_words, words);
  }
}

}  // namespace warpmeter::sass
