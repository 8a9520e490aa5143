// A kernel and all the functions that it may call, decoded and cut into basic blocks.
#pragma once

#include <algorithm>
#include <bitset>

#include "sass/access.h"
#include "sass/attributes.h"
#include "sass/variables.h"

namespace warpmeter::sass {

struct ProgramInstruction : DecodedInstruction {
  bool starts_block = false;
  bool jumped_to = false;   // it is not reached from the step before alone
  bool may_escape = false;  // it may call code that is not part of the program
  bool spills = false;      // it puts a register on the stack for want of room, or fetches one back
};

// One section of code. The functions that ptxas compiled along with a kernel are inside the
// kernel's.
struct Function {
  std::uint32_t symbol = 0;
  std::uint32_t section = 0;
  Attributes attributes;
  std::vector<ProgramInstruction> steps;
};

struct Program {
  const Architecture* architecture = nullptr;
  Attributes module_attributes;
  std::vector<Function> functions;  // the kernel first
  // Objects point to the original module's code. A call to one of these addresses is led to the
  // twin's function instead.
  std::map<std::uint32_t, std::uint64_t> virtual_functions;
  // Whether its module has device functions in sections of their own, as with -rdc or -G. If not, a
  // call that escapes can only be to the driver's printf, malloc or assert.
  bool has_separate_functions = false;

  [[nodiscard]] const Function& kernel() const { return functions.front(); }
  // The most that any function needs, as the driver counts them.
  [[nodiscard]] unsigned registers() const;
  // One that no instruction mentions.
  [[nodiscard]] std::optional<Predicate> free_predicate() const;
  // Whether the kernel's first instruction sets the stack pointer, as in all compiled code.
  [[nodiscard]] bool has_stack() const;
  // Whether it has any means of seeing what other blocks write while it runs.
  [[nodiscard]] bool may_wait_for_blocks() const;

  [[nodiscard]] bool any_instruction(auto&& holds) const {
    return std::ranges::any_of(functions, [&](const Function& function) {
      return std::ranges::any_of(function.steps, holds);
    });
  }

  void for_each_instruction(auto&& visit) const {
    for (const Function& function : functions) {
      for (const ProgramInstruction& step : function.steps) visit(step);
    }
  }
};

// Throws Error, with the reason, unless all of the code is understood.
Program read_program(const Cubin& cubin, std::string_view kernel, const SymbolAddresses& addresses);

using PredicateSet = std::bitset<Predicate::count + 1>;

// Those that it may write, uniform or not.
PredicateSet written_predicates(const DecodedInstruction& step);

}  // namespace warpmeter::sass
