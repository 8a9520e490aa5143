// A kernel and every function that it may call or launch, decoded and divided into basic blocks.
#pragma once

#include <algorithm>
#include <bitset>

#include "sass/access.h"
#include "sass/attributes.h"
#include "sass/variables.h"

namespace warpmeter::sass {

using PredicateSet = std::bitset<Predicate::count + 1>;

struct ProgramInstruction : DecodedInstruction {
  bool starts_block = false;
  bool is_branch_target = false;    // it can be reached other than by falling through
  bool has_unseen_entries = false;  // it can be reached by a launch, a call or an indirect branch
  bool may_call_uninstrumented = false;  // its callee may be outside the `Program`
  bool spills = false;                   // it spills a register to the stack, or refills one
};

// One section of code. Device functions that ptxas compiled together with a kernel are inside the
// kernel's section.
struct Function {
  std::uint32_t symbol = 0;
  std::uint32_t section = 0;
  Attributes attributes;
  std::vector<ProgramInstruction> instructions;
  // On sm_87, a kernel begins with a prologue that resets the convergence barriers, unless a branch
  // skips it. No probe may run before that. This is the index of the first instruction after it.
  std::size_t body = 0;
  bool is_kernel = false;
  bool is_launched_by_device = false;  // some function of the `Program` may launch it

  // An instruction's successors in the control-flow graph. A call within the section has edges both
  // to its target and to the instruction after it.
  [[nodiscard]] std::vector<std::size_t> successors(std::size_t index,
                                                    const Architecture& architecture) const;
  // Whether a kernel's body begins by setting the stack pointer, as it does in all compiled code.
  [[nodiscard]] bool sets_stack_pointer() const;
};

struct Program {
  const Architecture* architecture = nullptr;
  Attributes module_attributes;
  std::vector<Function> functions;  // the kernel first
  // The address of each virtual function in the original module, by symbol. Vtables point to the
  // original code, so a call to one of these addresses is redirected to the instrumented function.
  std::map<std::uint32_t, std::uint64_t> virtual_functions;
  // Whether the module has device functions in separate sections, as with -rdc or -G. If it does
  // not, a call to uninstrumented code can only be to the driver's printf, malloc or assert.
  bool has_separate_functions = false;
  // It calls the device runtime, so it may launch kernels, with shapes that we do not know.
  bool uses_device_runtime = false;

  [[nodiscard]] const Function& kernel() const { return functions.front(); }
  // A function's register count, as the driver counts registers, and the highest of any function.
  [[nodiscard]] unsigned registers_of(const Function& function) const;
  [[nodiscard]] unsigned registers() const;
  // Whether the instruction may call one of the module's functions that is not among these.
  [[nodiscard]] bool calls_unknown_code(const ProgramInstruction& instruction) const {
    return instruction.may_call_uninstrumented && !instruction.is_direct() &&
           has_separate_functions;
  }
  // The predicate registers that no instruction uses.
  [[nodiscard]] PredicateSet free_predicates() const;

  [[nodiscard]] bool any_instruction(auto&& test) const {
    return std::ranges::any_of(functions, [&](const Function& function) {
      return std::ranges::any_of(function.instructions, test);
    });
  }

  void for_each_instruction(auto&& visit) const {
    for (const Function& function : functions) {
      for (const ProgramInstruction& instruction : function.instructions) visit(instruction);
    }
  }
};

// Decodes `kernel` and its callees. Throws Error, with the reason, unless all of the code is
// understood.
Program read_program(const Cubin& cubin, std::string_view kernel, const SymbolAddresses& addresses);

// The predicates that the instruction may write. Pn and UPn share an index.
PredicateSet written_predicates(const DecodedInstruction& instruction);

}  // namespace warpmeter::sass
