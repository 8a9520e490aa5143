// Decodes loads, stores and atomics: their memory space, their size and their address operands.
#pragma once

#include <optional>

#include "sass/control.h"

namespace warpmeter::sass {

enum class Space : std::uint8_t { global, local, shared };  // numbered as in QSPC's encoding
enum class Action : std::uint8_t { load, store, atomic, reduction };

// A reduction is an atomic that returns nothing.
constexpr bool is_atomic(Action action) {
  return action == Action::atomic || action == Action::reduction;
}

std::string_view name_of(Space space);
std::string_view name_of(Action action);
// These two return nothing for an unknown name.
std::optional<Space> space_named(std::string_view name);
std::optional<Action> action_named(std::string_view name);

inline constexpr unsigned sector_bytes = 32;
inline constexpr unsigned bank_bytes = 4;
inline constexpr unsigned wavefront_bytes = warp_size * bank_bytes;

// An address operand. Its value is base * scale + uniform + offset.
struct Address {
  Register base = zero_register;
  // Whether `base` is a 64-bit register pair.
  bool wide_base = false;
  unsigned scale = 1;
  // A uniform register. It is the first of a pair if `Access::has_wide_address` is true.
  std::optional<unsigned> uniform;
  std::int32_t offset = 0;
};

struct Access {
  Space space = Space::global;
  bool generic = false;  // generic addressing: each thread's address selects its space
  Action action = Action::load;
  unsigned bytes = 0;  // per address
  Address address;
  Predicate condition;         // must be true as well as the guard predicate
  unsigned matrix_rows = 0;    // LDSM and STSM: lanes 0 to matrix_rows - 1 each address a row
  bool serialized = false;     // threads with the same address are served one at a time
  bool is_shared_cas = false;  // ATOMS.CAS, which takes two passes through shared memory
  // ATOMS.CAST.SPIN, from which floating-point atomics are built. It serves one lane in each bank,
  // and the others fail and try again.
  bool fails_on_conflict = false;
  bool bypasses_l1 = false;  // it goes to L2 even if L1 has the data

  // Whether each thread whose guard is true accesses `space`.
  [[nodiscard]] bool involves_all_enabled_lanes() const {
    return !generic && condition == always && matrix_rows % warp_size == 0;
  }
  // Whether the address has 64 bits. Local and shared addresses have 32.
  [[nodiscard]] bool has_wide_address() const { return generic || space == Space::global; }
};

// Returns nothing if the instruction is not a load, store or atomic. For cp.async (LDGSTS),
// describes the global load. Throws Error if the access size is unknown.
std::optional<Access> access_of(const DecodedInstruction& instruction,
                                const Architecture& architecture);

// Whether the instruction writes global memory in a way that `access_of` does not describe, such as
// through a surface or the TMA.
bool has_untracked_writes(const DecodedInstruction& instruction);

// Whether the instruction is a strong load: one that is volatile or has a memory order.
bool is_strong_load(const DecodedInstruction& instruction, const Architecture& architecture);

}  // namespace warpmeter::sass
