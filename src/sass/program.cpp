#include "sass/program.h"

#include <algorithm>
#include <array>

#include "base/error.h"

namespace warpmeter::sass {
namespace {

// Each costs every indirect call three instructions.
constexpr std::size_t most_virtual_functions = 64;

ProgramInstruction& step_at(Function& function, std::uint64_t offset) {
  if (offset % instruction_size != 0 || offset / instruction_size >= function.steps.size()) {
    throw Error("it refers to {:#x}, where it has no instruction", offset);
  }
  return function.steps[offset / instruction_size];
}

void mark_target(Function& function, std::uint64_t offset) {
  ProgramInstruction& target = step_at(function, offset);
  target.starts_block = target.jumped_to = true;
}

class Reader {
 public:
  Reader(const Cubin& cubin, std::map<std::uint32_t, std::uint64_t> virtual_functions)
      : cubin_(cubin),
        program_{&architecture_of(cubin.sm()), Attributes(cubin, 0)},
        virtual_functions_(std::move(virtual_functions)) {}

  Program read(std::uint32_t kernel) && {
    program_.has_separate_functions =
        std::ranges::any_of(cubin_.symbols(), [](const Symbol& symbol) {
          return symbol.is_function() && symbol.is_defined() && !symbol.is_kernel() &&
                 symbol.st_value == 0;
        });
    reach(kernel);
    // NOLINTNEXTLINE(modernize-loop-convert): reading a function adds those that it calls
    for (std::size_t next = 0; next < reached_.size(); ++next) {
      Function function = decode(reached_[next]);
      mark_blocks(function);
      mark_spills(function);
      follow_calls(function);
      program_.functions.push_back(std::move(function));
    }
    if (program_.kernel().steps.front().jumped_to) throw Error("it jumps to its own entry");
    return std::move(program_);
  }

 private:
  void reach(std::uint32_t symbol) {
    const Symbol& function = cubin_.symbols()[symbol];
    if (function.st_value != 0) throw Error("{} does not start its section", function.name);
    const auto section_of = [&](std::uint32_t other) { return cubin_.symbols()[other].st_shndx; };
    if (std::ranges::count(reached_, function.st_shndx, section_of) == 0)
      reached_.push_back(symbol);
  }

  [[nodiscard]] Function decode(std::uint32_t symbol) const {
    const std::uint32_t section = cubin_.symbols()[symbol].st_shndx;
    Function function{symbol, section, Attributes(cubin_, section)};
    for (const Instruction& bits : items_in<Instruction>(cubin_.sections()[section].bytes)) {
      const Opcode* opcode = opcode_of(bits, cubin_.sm());
      if (opcode == nullptr) {
        throw Error("it has an unknown instruction, {:#x}", bits.get(field::operation));
      }
      function.steps.push_back({{bits, opcode}});
    }
    return function;
  }

  // Return addresses need no care: each follows a call, and so starts a block anyway.
  void mark_blocks(Function& function) const {
    const Architecture& architecture = *program_.architecture;
    step_at(function, 0).starts_block = true;
    for (const Symbol& inner : cubin_.symbols()) {
      if (inner.is_function() && inner.st_shndx == function.section && inner.st_value != 0) {
        mark_target(function, inner.st_value);
      }
    }
    for (std::uint64_t next = 0; const ProgramInstruction& step : function.steps) {
      next += instruction_size;
      if (step.ends_block(architecture)) step_or_end(function, next).starts_block = true;
      if (const auto offset = step.offset(architecture); offset && step.is_direct()) {
        mark_target(function, next + *offset);
      }
      if (step.flow() == Flow::table_branch) mark_table(function, next - instruction_size);
    }
  }

  // Nothing follows the last step, so the first, which starts a block already, stands in.
  static ProgramInstruction& step_or_end(Function& function, std::uint64_t offset) {
    return step_at(function, offset % (function.steps.size() * instruction_size));
  }

  void mark_table(Function& function, std::uint64_t branch) const {
    const std::vector<std::uint32_t> targets = function.attributes.branch_targets(branch);
    if (targets.empty()) throw Error("it has an indirect branch whose targets are not listed");
    for (const std::uint32_t target : targets) {
      mark_target(function, target);
      if (target > 0 &&
          step_at(function, target - instruction_size).is_pinned(*program_.architecture)) {
        throw Error("it has an indirect branch to just after an LEPC");
      }
    }
  }

  // Where the compiler does not say, whatever has a fixed place on the stack is taken for a spill.
  void mark_spills(Function& function) const {
    const std::vector<std::uint32_t>& listed = function.attributes.spills();
    for (const std::uint32_t offset : listed) step_at(function, offset).spills = true;
    if (!listed.empty() || cubin_.is_from_cuda_13()) return;
    for (ProgramInstruction& step : function.steps) {
      step.spills = (step.opcode->name == "LDL" || step.opcode->name == "STL") &&
                    step.bits.get(field::source_a) == stack_pointer;
    }
  }

  void follow_calls(Function& function) {
    for (ProgramInstruction& step : function.steps)
      step.may_escape = step.flow() == Flow::absolute_call;
    for (const Relocation& relocation : cubin_.relocations_of(function.section)) {
      follow(function, relocation);
    }
    const auto is_indirect = [](const ProgramInstruction& step) {
      return step.may_escape && !step.is_direct();
    };
    if (std::ranges::none_of(function.steps, is_indirect)) return;
    program_.virtual_functions = virtual_functions_;
    for (const auto& [symbol, address] : virtual_functions_) reach(symbol);
  }

  void follow(Function& function, const Relocation& place) {
    ProgramInstruction& step = step_at(function, place.offset);
    const Symbol& symbol = cubin_.symbols()[place.symbol];
    const bool own_code = symbol.is_function() && symbol.is_defined();
    switch (place.type) {
      case relocation::call_target:
      case relocation::hopper_call_target:
        if (step.flow() != Flow::absolute_call || place.addend.value_or(0) != 0) break;
        step.may_escape = !own_code;
        if (own_code) reach(place.symbol);
        return;
      case relocation::address_low:
      case relocation::address_high:
        // A return address is harmless. A function's may be kept, and called by any later kernel.
        if (own_code && (symbol.st_shndx != function.section || place.addend.value_or(0) == 0)) {
          throw Error("it takes the address of {}, which a copy would change", symbol.name);
        }
        return;
      case relocation::small_address:
      case relocation::memory_offset:
      case relocation::yield_opcode:
      case relocation::yield_predicate:
        if (!own_code) return;
        break;
      default:
        break;
    }
    throw Error("it has an unknown relocation, {}", place.type);
  }

  const Cubin& cubin_;
  Program program_;
  std::map<std::uint32_t, std::uint64_t> virtual_functions_;
  std::vector<std::uint32_t> reached_;
};

}  // namespace

Program read_program(const Cubin& cubin, std::string_view kernel,
                     const SymbolAddresses& addresses) {
  const auto symbol = cubin.find_kernel(kernel);
  if (!symbol) throw Error("its module has no code for it");
  Program alone = Reader(cubin, {}).read(*symbol);
  const std::size_t count = addresses.virtual_functions.size();
  if (count == 0 || count > most_virtual_functions) return alone;
  try {
    Program whole = Reader(cubin, addresses.virtual_functions).read(*symbol);
    return whole.free_predicate() ? std::move(whole) : std::move(alone);
  } catch (const Error&) {
    return alone;  // its virtual calls then reach the original, and the counts are a lower bound
  }
}

unsigned Program::registers() const {
  const auto of = [&](const Function& function) {
    return module_attributes.get(Attribute::registers, function.symbol);
  };
  auto most = of(kernel());
  for (const Function& function : functions) most = most ? std::max(most, of(function)) : most;
  if (!most || *most > zero_register) throw Error("it does not say how many registers it uses");
  return *most;
}

std::optional<Predicate> Program::free_predicate() const {
  PredicateSet used;
  for_each_instruction([&](const ProgramInstruction& step) {
    if (step.opcode->has(trait::uniform)) return;
    used |= written_predicates(step);
    used.set(step.bits.guard().index).set(step.bits.predicate_in().index);
  });
  for (unsigned index = Predicate::count; index-- > 0;) {
    if (!used[index]) return Predicate{index};
  }
  return std::nullopt;
}

bool Program::has_stack() const {
  const ProgramInstruction& first = kernel().steps.front();
  const std::string_view name = first.opcode->name;
  return (name == "MOV" || name == "IMAD" || name == "LDC") && first.bits.guard() == always &&
         first.bits.get(field::destination) == stack_pointer;
}

PredicateSet written_predicates(const DecodedInstruction& step) {
  PredicateSet written;
  if (step.opcode->has(trait::sets_predicate)) {
    written.set(step.bits.get(field::predicate_out));
    written.set(step.bits.get(field::second_predicate_out));
  }
  return step.opcode->has(trait::sets_any_predicate) ? written.set() : written;
}

bool Program::may_wait_for_blocks() const {
  constexpr std::array<std::string_view, 7> means{"ATOM",      "ATOMG",  "CCTL", "MEMBAR",
                                                  "NANOSLEEP", "SUATOM", "SULD"};
  return any_instruction([&](const ProgramInstruction& step) {
    return is_strong_load(step, *architecture) ||
           std::ranges::count(means, step.opcode->name) > 0 || step.may_escape;
  });
}

}  // namespace warpmeter::sass
