// What a load, store or atomic does to memory, and where its instruction says the address is.
#pragma once

#include <optional>

#include "sass/control.h"

namespace warpmeter::sass {

enum class Space : std::uint8_t { global, local, shared };  // as QSPC numbers them
enum class Action : std::uint8_t { load, store, atomic, reduction };

std::string_view name_of(Space space);
std::string_view name_of(Action action);

inline constexpr unsigned sector_bytes = 32;
inline constexpr unsigned bank_bytes = 4;
inline constexpr unsigned wavefront_bytes = warp_size * bank_bytes;

// base * scale + uniform + offset
struct Address {
  Register base = zero_register;
  bool wide_base = false;  // a pair
  unsigned scale = 1;
  std::optional<unsigned> uniform;  // a uniform register; a pair unless the space is small
  std::int32_t offset = 0;
};

struct Access {
  Space space = Space::global;
  bool generic = false;  // each thread's address tells its space
  Action action = Action::load;
  unsigned bytes = 0;  // at each address
  Address address;
  Predicate condition;       // that must hold besides the guard
  unsigned matrix_rows = 0;  // of LDSM and STSM, whose first so many lanes each give one
  bool serial = false;       // threads with one address take turns
  bool compares = false;     // a compare-and-swap in shared memory, which passes twice

  [[nodiscard]] bool has_wide_address() const { return generic || space == Space::global; }
};

// None for any other instruction. Of cp.async, it is the load. Throws Error if its size is unknown.
std::optional<Access> access_of(const DecodedInstruction& step, const Architecture& architecture);

// Whether it changes global memory in a way that `access_of` does not describe.
bool writes_unseen(const DecodedInstruction& step);

// Whether it is a load that is volatile, or has a memory order.
bool is_strong_load(const DecodedInstruction& step, const Architecture& architecture);

// Whether it is volatile or ordered for the whole system, as signals to a host or a peer must be.
bool has_system_scope(const DecodedInstruction& step, const Architecture& architecture);

}  // namespace warpmeter::sass
