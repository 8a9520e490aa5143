#include "sass/rewriter.h"

#include <algorithm>

#include "base/error.h"
#include "sass/assemble.h"
#include "sass/constants.h"
#include "sass/encoding.h"
#include "sass/probe_writer.h"

namespace warpmeter::sass {
namespace {

// The GPU prefetches instructions, so the code ends in NOPs, as the compiler's code does.
constexpr std::size_t padding_instructions = 8;

std::int64_t bytes_at(std::size_t index) {
  return static_cast<std::int64_t>(index * instruction_size);
}

class FunctionRewriter {
 public:
  FunctionRewriter(const ProbePlan& plan, std::size_t function, const ScratchRegisters& scratch,
                   std::uint64_t counters)
      : architecture_(*plan.program.architecture),
        function_(plan.program.functions[function]),
        scratch_(scratch) {
    Code code{std::vector<Instruction>(function_.instructions.size())};
    ProbeWriter probes(plan, scratch, counters, code);
    copy_with_probes(plan.functions[function], probes, code.instructions);
    calls_ = probes.calls();
    renumber(code.lay_out(architecture_));
    code_ = std::move(code.instructions);
    for (std::size_t index = 0; index < positions_.size(); ++index) {
      fix_relative_offset(index);
      write_trampoline(index);
    }
    code_.resize((code_.size() / padding_instructions + 2) * padding_instructions, assemble::nop());
  }

  void write_to(CubinEditor& editor, const Cubin& cubin, const SymbolAddresses& addresses) && {
    if (bind_constants(cubin)) append_bank_address(cubin, addresses, editor);
    std::vector<Relocation> relocations = bind_relocations(cubin, addresses);
    const EncodedCode encoded = architecture_.encoding().encode(code_, architecture_.sm, scratch_);
    const auto new_offset = [&](std::uint64_t offset) {
      return static_cast<std::uint32_t>(encoded.offsets[copy_at(offset)]);
    };
    for (Relocation& entry : relocations) entry.offset = new_offset(entry.offset);
    relocate_calls(cubin, encoded, relocations);
    editor.replace_relocations(function_.section, relocations);
    editor.replace(function_.section, encoded.bytes);
    editor.symbol(function_.symbol).st_size = encoded.bytes.size();

    Attributes attributes = function_.attributes;
    attributes.raise_register_limit(scratch_.registers);
    attributes.remap_offsets(new_offset);
    attributes.write_to(editor);
  }

 private:
  // Where an original instruction was moved to, as indices into the new code.
  struct Position {
    std::size_t entry = 0;  // the first of the probes before it, where branches land
    std::size_t copy = 0;   // the copied instruction
  };

  void copy_with_probes(const std::vector<InstructionPlan>& plans, ProbeWriter& probes,
                        std::vector<Instruction>& code) {
    for (std::size_t index = 0; index < plans.size(); ++index) {
      const ProgramInstruction& instruction = function_.instructions[index];
      const std::size_t entry = code.size();
      if (instruction.starts_block) probes.note_block_start();
      probes.write(plans[index].before, instruction.bits.get(field::wait_mask));
      positions_.push_back({entry, code.size()});
      Instruction& copy = code.emplace_back(probes.with_probe_scoreboards(instruction));
      // The operand reuse cache does not survive an inserted probe.
      if (!plans[index].after.empty() ||
          (index + 1 < plans.size() && !plans[index + 1].before.empty())) {
        copy.set(field::reuse, 0);
      }
      probes.note_copied(instruction);
      probes.write(plans[index].after, 0);
    }
  }

  void renumber(std::span<const std::size_t> new_index) {
    for (Position& position : positions_)
      position = {new_index[position.entry], new_index[position.copy]};
    for (ProbeWriter::Call& call : calls_) call.index = new_index[call.index];
  }

  // A direct branch is retargeted to the copy of its target. Any other PC-relative offset is
  // adjusted so that it still refers to the original address.
  void fix_relative_offset(std::size_t index) {
    const std::size_t here = positions_[index].copy;
    DecodedInstruction copy{code_[here], function_.instructions[index].opcode};
    const auto offset = copy.offset(architecture_);
    if (!offset) return;
    std::int64_t target = bytes_at(index + 1) + *offset;
    if (copy.is_direct()) target = bytes_at(positions_[target / instruction_size].entry);
    copy.set_offset(architecture_, target - bytes_at(here + 1));
    code_[here] = copy.bits;
  }

  // Replaces an original instruction with a branch to its copy. A position-dependent instruction
  // runs at its original address instead: its copy branches there, and the next trampoline branches
  // back.
  void write_trampoline(std::size_t index) {
    const Position& position = positions_[index];
    if (function_.instructions[index].is_position_dependent(architecture_)) {
      code_[index] = function_.instructions[index].bits;
      code_[position.copy] = assemble::bra(architecture_, branch_distance(position.copy, index));
    }
    const bool resumes =
        index > 0 && function_.instructions[index - 1].is_position_dependent(architecture_);
    if (function_.instructions[index].is_position_dependent(architecture_)) {
      if (resumes || index + 1 == positions_.size())
        throw Error("the kernel has an LEPC that cannot stay at its address");
      return;
    }
    const std::size_t target = resumes ? positions_[index - 1].copy + 1 : position.entry;
    code_[index] = assemble::bra(architecture_, branch_distance(index, target));
  }

  // The index of the copy of the instruction that was at `offset`.
  [[nodiscard]] std::size_t copy_at(std::uint64_t offset) const {
    const std::optional<std::size_t> index = architecture_.encoding().index_at(offset);
    if (!index || *index >= positions_.size())
      throw Error("the cubin refers to offset {:#x}, which is not an instruction", offset);
    return positions_[*index].copy;
  }

  // Returns true if any instruction reads the address of the __constant__ variables' bank.
  bool bind_constants(const Cubin& cubin) {
    bool any = false;
    for (std::size_t index = 0; index < positions_.size(); ++index) {
      DecodedInstruction copy{code_[positions_[index].copy], function_.instructions[index].opcode};
      any |= bind_bank_address(cubin, architecture_, copy);
      code_[positions_[index].copy] = copy.bits;
    }
    return any;
  }

  // Resolves the relocations that refer to variables, and returns the rest for the driver to apply.
  std::vector<Relocation> bind_relocations(const Cubin& cubin, const SymbolAddresses& addresses) {
    std::vector<Relocation> remaining;
    for (const Relocation& entry : cubin.relocations_of(function_.section)) {
      if (!bind_variable(cubin, addresses, entry, code_[copy_at(entry.offset)]))
        remaining.push_back(entry);
    }
    return remaining;
  }

  // Adds a relocation for each call that a probe makes.
  void relocate_calls(const Cubin& cubin, const EncodedCode& encoded,
                      std::vector<Relocation>& relocations) const {
    const auto originals = cubin.relocations_of(function_.section);
    for (const ProbeWriter::Call& call : calls_) {
      if (originals.empty())
        throw Error("the kernel calls virtual functions, but has no relocation table");
      relocations.push_back({.table = originals.front().table,
                             .offset = encoded.offsets[call.index],
                             .type = architecture_.hopper_flow ? relocation::hopper_call_target
                                                               : relocation::call_target,
                             .symbol = call.function});
    }
  }

  const Architecture& architecture_;
  const Function& function_;
  std::vector<Instruction> code_;
  std::vector<ProbeWriter::Call> calls_;
  const ScratchRegisters& scratch_;
  std::vector<Position> positions_;
};

// Updates the register counts and the stack sizes that the driver allocates. Kernels that launch
// each other keep their own counts, so that every launch still fits.
void declare_resources(const Program& program, const ScratchRegisters& scratch,
                       CubinEditor& editor) {
  Attributes attributes = program.module_attributes;
  const bool keeps_counts = program.uses_device_runtime;
  for (const Function& function : program.functions) {
    const unsigned registers =
        keeps_counts ? std::max(program.registers_of(function), min_registers) : scratch.registers;
    attributes.set(Attribute::register_count, function.symbol, registers);
    // Before Hopper, the register count is also in the top byte of the section's sh_info.
    Elf64_Word& info = editor.section(function.section).sh_info;
    constexpr unsigned shift = 24;
    if (info >> shift != 0) info = info % (1U << shift) | registers << shift;
    if (!function.is_kernel || !scratch.borrowed) continue;
    for (const Attribute stack : {Attribute::min_stack_size, Attribute::max_stack_size}) {
      const auto size = attributes.get(stack, function.symbol);
      if (size && *size != Attributes::unknown_stack)
        attributes.set(stack, function.symbol, *size + scratch.stack_bytes());
    }
  }
  attributes.write_to(editor);
}

// From Blackwell on, a cubin ends in a second form of its code, the Mercury sections. The driver
// might prefer that uninstrumented code, so it is dropped.
void drop_mercury_sections(const Cubin& cubin, CubinEditor& editor) {
  const auto is_mercury = [](const Section& section) {
    return section.name.starts_with(".nv.merc.") || section.name.starts_with(".nv.capmerc.");
  };
  const auto first = std::ranges::find_if(cubin.sections(), is_mercury);
  const auto count = static_cast<std::size_t>(first - cubin.sections().begin());
  const auto is_needed = [](const Section& section) { return section.sh_type == SHT_SYMTAB; };
  if (!std::all_of(first, cubin.sections().end(), is_mercury) ||
      std::any_of(first, cubin.sections().end(), is_needed)) {
    throw Error("the cubin has .nv.merc sections that cannot be removed");
  }
  editor.drop_sections_from(count);
}

}  // namespace

Bytes instrument_module(const Cubin& cubin, const SymbolAddresses& addresses, const ProbePlan& plan,
                        const ScratchRegisters& scratch, std::uint64_t counters) {
  CubinEditor editor(cubin);
  for (std::size_t index = 0; index < plan.functions.size(); ++index) {
    FunctionRewriter(plan, index, scratch, counters).write_to(editor, cubin, addresses);
  }
  declare_resources(plan.program, scratch, editor);
  bind_variables(cubin, addresses, editor);
  drop_mercury_sections(cubin, editor);
  return std::move(editor).finish();
}

}  // namespace warpmeter::sass
