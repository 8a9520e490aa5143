#include "sass/access.h"

#include <algorithm>
#include <array>

#include "base/error.h"

namespace warpmeter::sass {
namespace {

// Instructions of one family have their operands in the same places.
enum class Family : std::uint8_t { plain, integer, floating, widest, matrix, copy };

struct AccessLayout {
  unsigned operation = 0;
  std::optional<Space> space;  // none if it is generic
  Action action = Action::load;
  Family family = Family::plain;
};

using enum Space;
using enum Action;

// The tests hold what follows from each row against nvdisasm, on each architecture.
constexpr auto access_layouts = std::to_array<AccessLayout>({
    {0x03b, shared, load, Family::matrix},         // LDSM
    {0x044, shared, store, Family::matrix},        // STSM
    {0x17e, global, load, Family::widest},         // LDG.256
    {0x17f, global, store, Family::widest},        // STG.256
    {0x180, {}, load},                             // LD
    {0x181, global, load},                         // LDG
    {0x183, local, load},                          // LDL
    {0x184, shared, load},                         // LDS
    {0x185, {}, store},                            // ST
    {0x186, global, store},                        // STG
    {0x187, local, store},                         // STL
    {0x188, shared, store},                        // STS
    {0x18a, {}, atomic, Family::integer},          // ATOM
    {0x18b, {}, atomic, Family::integer},          // ATOM.CAS
    {0x18c, shared, atomic, Family::integer},      // ATOMS
    {0x18d, shared, atomic, Family::integer},      // ATOMS.CAS
    {0x18e, global, reduction, Family::integer},   // RED, REDG
    {0x1a2, {}, atomic, Family::floating},         // ATOM
    {0x1a3, global, atomic, Family::floating},     // ATOMG
    {0x1a6, global, reduction, Family::floating},  // REDG
    {0x1a8, global, atomic, Family::integer},      // ATOMG
    {0x1a9, global, atomic, Family::integer},      // ATOMG.CAS
    {0x1ae, global, load, Family::copy},           // LDGSTS
});

constexpr unsigned shared_swap = 0x18d;
constexpr unsigned last_form = 7;  // ATOMS.POPC.INC; LDGSTS whose uniform register is the source's
constexpr Field memory_order{77, 4};

const AccessLayout* layout_of(const DecodedInstruction& step) {
  const auto* found =
      std::ranges::find(access_layouts, step.opcode->operation, &AccessLayout::operation);
  return found == access_layouts.end() ? nullptr : found;
}

class AccessReader {
 public:
  AccessReader(Instruction bits, const AccessLayout& layout, int sm)
      : bits_(bits), layout_(layout), sm_(sm) {}

  // 0 if it is unknown.
  [[nodiscard]] unsigned bytes() const {
    using Sizes = std::array<unsigned, 16>;
    const unsigned type = bits_.get({73, 3});
    switch (layout_.family) {
      case Family::widest:
        return sector_bytes;
      case Family::matrix:
        return 16;
      case Family::floating:
        return Sizes{4, 8, 16, 4, 8, 16, 0, 0, 0, 4, 8, 16, 4, 8, 16, 8}.at(bits_.get({73, 4}));
      case Family::integer:  // before Hopper, it has the floating types too
        return (sm_ < 90 && is_far() ? Sizes{4, 4, 8, 4, 4, 8, 8} : Sizes{4, 4, 8, 8, 16}).at(type);
      case Family::copy:
        if (is_blackwell()) return Sizes{4, 8, 16}.at(bits_.get({74, 2}));
        [[fallthrough]];
      default:
        return Sizes{1, 1, 2, 2, 4, 8, 16, 16}.at(type);
    }
  }

  [[nodiscard]] Address address() const {
    Address address{.base = bits_.get(field::source_a), .offset = offset()};
    if (is_far()) address.wide_base = has_wide_base();
    if (layout_.space == shared && layout_.family != Family::matrix) {
      address.scale = std::array{1U, 4U, 8U, 16U}.at(bits_.get({78, 2}));
    }
    if (!names_uniform() || has_descriptor()) return address;
    const bool has_data = layout_.action != load || layout_.family == Family::copy;
    const Field uniform{has_data ? 64U : 32U, is_blackwell() ? 8U : 6U};
    if (bits_.get_signed(uniform) != -1) address.uniform = bits_.get(uniform);  // -1 is URZ
    return address;
  }

 private:
  [[nodiscard]] bool is_set(unsigned bit) const { return bits_.get({bit, 1}) == 1; }
  [[nodiscard]] bool is_blackwell() const { return sm_ >= 100; }
  [[nodiscard]] bool is_far() const { return layout_.space.value_or(global) == global; }
  [[nodiscard]] bool is_far_atomic() const { return is_far() && layout_.action == atomic; }

  [[nodiscard]] bool names_uniform() const {
    return bits_.get(field::has_uniform_operand) == 1 &&
           (layout_.family != Family::copy || bits_.get(field::form) == last_form);
  }

  // The uniform register then holds a cache policy, and no part of the address.
  [[nodiscard]] bool has_descriptor() const {
    if (sm_ < 80 || layout_.space == shared) return false;
    if (layout_.action == reduction) return is_set(is_blackwell() ? 81 : 71);
    if (layout_.action != atomic) return is_set(76);
    if (!is_blackwell()) return is_set(71);
    return is_set(layout_.family == Family::floating ? 90 : 76);
  }

  [[nodiscard]] bool has_wide_base() const {
    if (!names_uniform() || layout_.family == Family::widest) return true;
    if (layout_.family == Family::copy) return is_set(is_blackwell() ? 83 : 70);
    if (is_far_atomic()) return is_set(is_blackwell() ? 63 : 70);
    return is_set(90);
  }

  [[nodiscard]] std::int32_t offset() const {
    const auto read = [&](Field part) { return static_cast<std::int32_t>(bits_.get_signed(part)); };
    if (layout_.family == Family::copy) return read({32, 12});
    if (layout_.family == Family::widest)
      return 32 * read({40, layout_.action == load ? 17U : 19U});
    if (names_uniform()) return read({40, is_far_atomic() && is_blackwell() ? 23U : 24U});
    return read(!layout_.space && layout_.family == Family::plain ? field::immediate
                                                                  : Field{40, 24});
  }

  const Instruction bits_;
  const AccessLayout& layout_;
  const int sm_;
};

}  // namespace

std::string_view name_of(Space space) {
  return std::array{"global", "local", "shared"}.at(static_cast<std::size_t>(space));
}

std::string_view name_of(Action action) {
  return std::array{"load", "store", "atomic", "reduction"}.at(static_cast<std::size_t>(action));
}

std::optional<Access> access_of(const DecodedInstruction& step, const Architecture& architecture) {
  const AccessLayout* layout = layout_of(step);
  if (layout == nullptr) return std::nullopt;
  const AccessReader reader(step.bits, *layout, architecture.sm);
  Access access{.space = layout->space.value_or(global),
                .generic = !layout->space,
                .action = layout->action,
                .bytes = reader.bytes(),
                .address = reader.address(),
                .compares = layout->operation == shared_swap};
  if (access.bytes == 0) throw Error("it has an {} of an unknown size", step.opcode->name);
  if (layout->family == Family::copy) access.condition = step.bits.predicate_in();
  if (layout->family == Family::matrix) access.matrix_rows = 8U << step.bits.get({72, 2}) % 3;
  const bool counts_at_once = layout->space == shared && step.bits.get(field::form) == last_form;
  access.serial = (access.action == atomic || access.action == reduction) && !counts_at_once;
  return access;
}

bool writes_unseen(const DecodedInstruction& step) {
  constexpr std::array<std::string_view, 9> writers{
      "SUATOM", "SURED", "SUST", "UBLKCP", "UBLKRED", "UREDGR", "USTGR", "UTMAREDG", "UTMASTG"};
  return std::ranges::count(writers, step.opcode->name) > 0;
}

bool is_strong_load(const DecodedInstruction& step, const Architecture& architecture) {
  if (step.opcode->name != "LD" && step.opcode->name != "LDG") return false;
  const unsigned order = step.bits.get(memory_order);
  constexpr unsigned read_only = 4;
  constexpr unsigned first_strong_on_turing = 8;
  return architecture.sm == 75 ? order >= first_strong_on_turing : order != 0 && order != read_only;
}

bool has_system_scope(const DecodedInstruction& step, const Architecture& architecture) {
  const AccessLayout* layout = layout_of(step);
  if (layout == nullptr || layout->space.value_or(global) != global) return false;
  const unsigned order = step.bits.get(memory_order);
  if (architecture.sm == 75) return order == 0b1011 || order == 0b1111;  // strong, and MMIO
  return order == 0b1010 || order == 0b1100;
}

}  // namespace warpmeter::sass
