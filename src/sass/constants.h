// The module's __constant__ variables. Code reads them from a bank that the driver gives each
// module, so a twin needs a copy of the original's before each launch.
//
// A pointer to one is made from the bank's address, which the driver puts among the kernel's
// parameters. Such a pointer may outlive the launch, so a twin uses the original's address instead.
// That is kept at the end of its own bank, which an instruction reads just as it does a parameter.
#pragma once

#include <set>

#include "sass/control.h"
#include "sass/program.h"
#include "sass/variables.h"

namespace warpmeter::sass {

// The bank, named by one variable in it.
struct ConstantBank {
  std::uint32_t variable = 0;
  std::uint64_t offset = 0;  // of that variable
  std::uint64_t size = 0;
};
std::optional<ConstantBank> constant_bank(const Cubin& cubin);

// If the instruction reads the bank's address, has it read the original's and returns true. The
// twin then needs `keep_bank_address`.
bool bind_bank_address(const Cubin& cubin, const Architecture& architecture,
                       DecodedInstruction& instruction);
void keep_bank_address(const Cubin& cubin, const SymbolAddresses& addresses, CubinEditor& editor);

// The symbols whose addresses the code itself asks for: by a relocation, or from the bank of
// addresses.
std::set<std::uint32_t> symbols_named_by(const Cubin& cubin, const Program& program);

}  // namespace warpmeter::sass
