// The module's variables. A twin must use the original's, since the program may hold their
// addresses.
#pragma once

#include <string>

#include "sass/cubin.h"
#include "sass/instruction.h"

namespace warpmeter::sass {

// The kinds of relocation that are understood.
namespace relocation {
inline constexpr std::uint32_t address = 2;
inline constexpr std::uint32_t generic_address = 4;
inline constexpr std::uint32_t small_address = 55;
inline constexpr std::uint32_t address_low = 56;
inline constexpr std::uint32_t address_high = 57;
inline constexpr std::uint32_t call_target = 58;
inline constexpr std::uint32_t yield_opcode = 68;
inline constexpr std::uint32_t yield_predicate = 69;
inline constexpr std::uint32_t memory_offset = 74;
inline constexpr std::uint32_t hopper_call_target = 75;
}  // namespace relocation

// The section of the __constant__ variables.
inline constexpr std::string_view user_bank = ".nv.constant3";

// Where the driver put the original module's variables and virtual functions, by symbol.
struct SymbolAddresses {
  std::map<std::uint32_t, std::uint64_t> variables;
  std::map<std::uint32_t, std::uint64_t> virtual_functions;
};

// The symbols of all __device__, __managed__ and __constant__ variables, and of strings and tables.
std::vector<std::uint32_t> variables_of(const Cubin& cubin);

// A place that holds a virtual function's address. Only separately compiled code has these.
struct VirtualSlot {
  std::uint32_t table = 0;  // a variable
  std::uint64_t offset = 0;
  std::uint32_t function = 0;
};
std::vector<VirtualSlot> virtual_slots(const Cubin& cubin);

// If the relocation asks for a variable's address, fills the original's in and returns true.
bool bind_variable(const Cubin& cubin, const SymbolAddresses& addresses,
                   const Relocation& relocation, Instruction& instruction);

// Does the same for the addresses that code loads from constant banks, and shrinks the twin's own
// variables, which are then unused.
void bind_variables(const Cubin& cubin, const SymbolAddresses& addresses, CubinEditor& editor);

}  // namespace warpmeter::sass
