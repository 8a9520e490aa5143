#include "sass/program.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <set>

#include "base/error.h"
#include "sass/device_launches.h"
#include "sass/encoding.h"
#include "sass/opcode_names.h"

namespace warpmeter::sass {
namespace {

// Each virtual function adds three instructions to every indirect call.
constexpr std::size_t max_virtual_functions = 64;

ProgramInstruction& instruction_at(Function& function, std::optional<std::size_t> index) {
  if (!index || *index >= function.instructions.size())
    throw Error("the kernel branches to an offset that is not an instruction");
  return function.instructions[*index];
}

void mark_target(ProgramInstruction& target) {
  target.starts_block = target.is_branch_target = true;
}

void mark_entry(ProgramInstruction& entry) {
  mark_target(entry);
  entry.has_unseen_entries = true;
}

// The prologue is an ISETP, a branch on its result, and the moves that the branch skips.
std::size_t find_body(const Function& kernel, const Architecture& architecture) {
  const std::vector<ProgramInstruction>& code = kernel.instructions;
  if (code.size() < 3 || *code[0].opcode != "ISETP" || *code[2].opcode != "BMOV") return 0;
  const auto is_move = [](const ProgramInstruction& instruction) {
    return is_one_of(*instruction.opcode, "BMOV UMOV") && instruction.bits.guard() == always;
  };
  const auto body = std::find_if_not(code.begin() + 2, code.end(), is_move) - code.begin();
  std::vector<std::int64_t> entries;  // the instructions that branch into it, or to its end
  for (std::int64_t index = 0; const ProgramInstruction& instruction : code) {
    const auto offset = instruction.is_direct() ? instruction.offset(architecture) : std::nullopt;
    const std::int64_t target = ++index + offset.value_or(0) / std::int64_t{instruction_size};
    if (offset && target <= body) entries.push_back(target == body ? index - 1 : -1);
  }
  if (entries != std::vector<std::int64_t>{1} || !code[1].is_taken_iff_guard() ||
      !code[1].may_diverge() || code[body].has_unseen_entries)
    throw Error("the kernel resets its convergence barriers in an unknown way");
  return body;
}

class ProgramReader {
 public:
  ProgramReader(const Cubin& cubin, std::map<std::uint32_t, std::uint64_t> virtual_functions)
      : cubin_(cubin),
        program_{&architecture_of(cubin.sm()), Attributes(cubin, 0)},
        encoding_(program_.architecture->encoding()),
        virtual_functions_(std::move(virtual_functions)) {}

  Program read(std::uint32_t kernel) && {
    program_.has_separate_functions =
        std::ranges::any_of(cubin_.symbols(), [](const Symbol& symbol) {
          return symbol.is_function() && symbol.is_defined() && !symbol.is_kernel() &&
                 symbol.st_value == 0;
        });
    enqueue(kernel);
    // NOLINTNEXTLINE(modernize-loop-convert): reading a function appends its callees
    for (std::size_t next = 0; next < worklist_.size(); ++next) {
      Function function = decode(worklist_[next]);
      mark_blocks(function);
      mark_spills(function);
      follow_calls(function);
      program_.functions.push_back(std::move(function));
    }
    for (Function& function : program_.functions) {
      if (!function.is_kernel) continue;
      if (function.instructions.front().is_branch_target)
        throw Error("the kernel branches to its own entry point");
      function.body = find_body(function, *program_.architecture);
      function.is_launched_by_device = launched_.contains(function.symbol);
    }
    return std::move(program_);
  }

 private:
  // Queues a function to be decoded, unless its section is already queued.
  void enqueue(std::uint32_t symbol) {
    const Symbol& function = cubin_.symbols()[symbol];
    if (function.st_value != 0)
      throw Error("the function {} is not at the start of its section", function.name);
    const auto section_of = [&](std::uint32_t other) { return cubin_.symbols()[other].st_shndx; };
    if (std::ranges::count(worklist_, function.st_shndx, section_of) == 0)
      worklist_.push_back(symbol);
  }

  [[nodiscard]] Function decode(std::uint32_t symbol) const {
    const std::uint32_t section = cubin_.symbols()[symbol].st_shndx;
    Function function{symbol, section, Attributes(cubin_, section)};
    function.is_kernel = cubin_.symbols()[symbol].is_kernel();
    for (const DecodedInstruction& instruction :
         encoding_.decode(cubin_.sections()[section].bytes, cubin_.sm()))
      function.instructions.push_back({instruction});
    return function;
  }

  ProgramInstruction& at_offset(Function& function, std::uint64_t offset) const {
    const std::optional<std::size_t> index = encoding_.index_at(offset);
    if (!index || *index >= function.instructions.size())
      throw Error("the cubin refers to offset {:#x}, which is not an instruction", offset);
    return function.instructions[*index];
  }

  // Return addresses need no marking: each follows a call, and so already starts a block.
  void mark_blocks(Function& function) const {
    const Architecture& architecture = *program_.architecture;
    if (function.instructions.empty()) throw Error("the kernel has a function with no code");
    ProgramInstruction& first = function.instructions.front();
    first.starts_block = first.has_unseen_entries = true;
    for (const Symbol& inner : cubin_.symbols()) {
      if (inner.is_function() && inner.st_shndx == function.section && inner.st_value != 0) {
        mark_entry(at_offset(function, inner.st_value));
      }
    }
    for (std::size_t index = 0; const ProgramInstruction& instruction : function.instructions) {
      if (instruction.ends_block(architecture) && index + 1 < function.instructions.size())
        function.instructions[index + 1].starts_block = true;
      if (instruction.offset(architecture) && instruction.is_direct()) {
        // The flow graph has no edge for a SYNC, and so none to the target of an SSY.
        const bool is_seen = instruction.flow() == Flow::branch || *instruction.opcode == "BSSY";
        (is_seen ? mark_target : mark_entry)(
            instruction_at(function, instruction.target_index(architecture, index)));
      }
      if (instruction.flow() == Flow::indirect_branch) mark_jump_table_targets(function, index);
      ++index;
    }
  }

  void mark_jump_table_targets(Function& function, std::size_t branch) const {
    const std::vector<std::uint32_t> targets =
        function.attributes.branch_targets(encoding_.offset_of(branch));
    if (targets.empty())
      throw Error("the kernel has an indirect branch whose targets are not listed");
    for (const std::uint32_t offset : targets) {
      ProgramInstruction& target = at_offset(function, offset);
      mark_entry(target);
      if (&target != function.instructions.data() &&
          std::prev(&target)->is_position_dependent(*program_.architecture)) {
        throw Error("the kernel has an indirect branch to the instruction after an LEPC");
      }
    }
  }

  // Before CUDA 13, a cubin may lack spill annotations. Any LDL or STL at a fixed offset from the
  // stack pointer is then assumed to be a spill.
  void mark_spills(Function& function) const {
    const std::vector<std::uint32_t>& listed = function.attributes.spills();
    for (const std::uint32_t offset : listed) at_offset(function, offset).spills = true;
    if (!listed.empty() || cubin_.is_from_cuda_13()) return;
    for (ProgramInstruction& instruction : function.instructions) {
      instruction.spills = (*instruction.opcode == "LDL" || *instruction.opcode == "STL") &&
                           instruction.bits.get(field::source_a) == stack_pointer;
    }
  }

  void follow_calls(Function& function) {
    for (ProgramInstruction& instruction : function.instructions)
      instruction.may_call_uninstrumented = instruction.flow() == Flow::absolute_call;
    for (const Relocation& relocation : cubin_.relocations_of(function.section)) {
      follow_relocation(function, relocation);
    }
    const auto is_indirect = [](const ProgramInstruction& instruction) {
      return instruction.may_call_uninstrumented && !instruction.is_direct();
    };
    if (std::ranges::none_of(function.instructions, is_indirect)) return;
    program_.virtual_functions = virtual_functions_;
    for (const auto& [symbol, address] : virtual_functions_) enqueue(symbol);
  }

  void follow_relocation(Function& function, const Relocation& entry) {
    ProgramInstruction& instruction = at_offset(function, entry.offset);
    const Symbol& symbol = cubin_.symbols()[entry.symbol];
    const bool is_module_function = symbol.is_function() && symbol.is_defined();
    switch (entry.type) {
      case relocation::call_target:
      case relocation::hopper_call_target:
      case relocation::maxwell_call_target:
        if (instruction.flow() != Flow::absolute_call || entry.addend.value_or(0) != 0) break;
        instruction.may_call_uninstrumented = !is_module_function;
        program_.uses_device_runtime |= is_device_runtime_call(symbol);
        if (is_module_function) enqueue(entry.symbol);
        return;
      case relocation::address_low:
      case relocation::address_high:
      case relocation::maxwell_address_low:
      case relocation::maxwell_address_high:
        // Taking a return address is harmless. A function's address could be stored, and then
        // called by any later kernel.
        if (is_module_function &&
            (symbol.st_shndx != function.section || entry.addend.value_or(0) == 0)) {
          throw Error("the kernel takes the address of {}, which instrumentation would change",
                      symbol.name);
        }
        return;
      case relocation::descriptor_high:
      case relocation::maxwell_descriptor_high:
        return;  // it is of no use without the lower half
      case relocation::descriptor_low:
      case relocation::maxwell_descriptor_low:
        if (!symbol.is_kernel()) break;
        if (!is_only_launched(cubin_, function, encoding_.index_at(entry.offset).value())) {
          throw Error(
              "the kernel takes the address of {}, and may do more with it than launch it through "
              "the device runtime of CUDA 12 or later",
              symbol.name);
        }
        program_.uses_device_runtime = true;
        launched_.insert(entry.symbol);
        return enqueue(entry.symbol);
      case relocation::small_address:
      case relocation::memory_offset:
      case relocation::yield_opcode:
      case relocation::yield_predicate:
        if (!is_module_function) return;
        break;
      default:
        break;
    }
    throw Error("the kernel has an unknown relocation type, {}", entry.type);
  }

  const Cubin& cubin_;
  Program program_;
  const Encoding& encoding_;
  std::map<std::uint32_t, std::uint64_t> virtual_functions_;
  std::vector<std::uint32_t> worklist_;
  std::set<std::uint32_t> launched_;
};

}  // namespace

Program read_program(const Cubin& cubin, std::string_view kernel,
                     const SymbolAddresses& addresses) {
  const auto symbol = cubin.find_kernel(kernel);
  if (!symbol) throw Error("the module has no SASS for the kernel");
  Program without_virtuals = ProgramReader(cubin, {}).read(*symbol);
  const std::size_t count = addresses.virtual_functions.size();
  // A kernel that uses the device runtime keeps its register count, which a virtual function may
  // exceed.
  if (count == 0 || count > max_virtual_functions || without_virtuals.uses_device_runtime)
    return without_virtuals;
  try {
    Program with_virtuals = ProgramReader(cubin, addresses.virtual_functions).read(*symbol);
    const bool is_usable =
        with_virtuals.free_predicates().any() && !with_virtuals.uses_device_runtime;
    return is_usable ? std::move(with_virtuals) : std::move(without_virtuals);
  } catch (const Error&) {
    // Virtual calls then run the original code, so the counts are a lower bound.
    return without_virtuals;
  }
}

unsigned Program::registers_of(const Function& function) const {
  const auto count = module_attributes.get(Attribute::register_count, function.symbol);
  if (count ? *count > zero_register : function.is_kernel)
    throw Error("the cubin has no valid register count for the kernel");
  return count.value_or(0);
}

unsigned Program::registers() const {
  unsigned highest = 0;
  for (const Function& function : functions) highest = std::max(highest, registers_of(function));
  return highest;
}

PredicateSet Program::free_predicates() const {
  PredicateSet used;
  for_each_instruction([&](const ProgramInstruction& instruction) {
    if (instruction.opcode->has(trait::uniform)) return;
    used |= written_predicates(instruction);
    used.set(instruction.bits.guard().index).set(instruction.bits.predicate_in().index);
  });
  return ~used.set(always.index);
}

std::vector<std::size_t> Function::successors(std::size_t index,
                                              const Architecture& architecture) const {
  const ProgramInstruction& instruction = instructions[index];
  std::vector<std::size_t> next;
  const bool never_falls_through =
      instruction.is_unpredicated() &&
      (instruction.is_taken_iff_guard() || instruction.flow() == Flow::ret ||
       instruction.flow() == Flow::pop_reconvergence);
  if (!never_falls_through && index + 1 < instructions.size()) next.push_back(index + 1);
  const bool has_listed_targets =
      instruction.flow() == Flow::indirect_branch || instruction.flow() == Flow::pop_reconvergence;
  const Encoding& encoding = architecture.encoding();
  const std::vector<std::uint32_t> listed =
      has_listed_targets ? attributes.branch_targets(encoding.offset_of(index))
                         : std::vector<std::uint32_t>{};
  for (const std::uint32_t offset : listed) {
    const std::optional<std::size_t> target = encoding.index_at(offset);
    if (!target || *target >= instructions.size())
      throw Error("the kernel lists a branch target that is not an instruction");
    next.push_back(*target);
  }
  const bool is_indirect_call = instruction.flow() == Flow::call && !instruction.is_direct();
  if (is_indirect_call || (has_listed_targets && listed.empty())) {
    next.resize(instructions.size());
    std::iota(next.begin(), next.end(), 0);
  } else if (const auto target = instruction.target_index(architecture, index);
             target && instruction.is_direct() && instruction.flow() != Flow::set_reconvergence) {
    next.push_back(*target);
  }
  return next;
}

bool Function::sets_stack_pointer() const {
  const ProgramInstruction& first = instructions[body];
  return is_one_of(*first.opcode, "MOV IMAD LDC") && first.bits.guard() == always &&
         first.bits.get(field::destination) == stack_pointer;
}

PredicateSet written_predicates(const DecodedInstruction& instruction) {
  PredicateSet written;
  if (instruction.opcode->has(trait::sets_predicate | trait::sets_one_predicate))
    written.set(instruction.bits.get(field::predicate_out));
  if (instruction.opcode->has(trait::sets_predicate))
    written.set(instruction.bits.get(field::second_predicate_out));
  return instruction.opcode->has(trait::sets_any_predicate) ? written.set() : written;
}

}  // namespace warpmeter::sass
