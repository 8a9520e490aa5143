#include "sass/rewriter.h"

#include <algorithm>

#include "base/error.h"
#include "sass/assemble.h"
#include "sass/constants.h"
#include "sass/probe_writer.h"

namespace warpmeter::sass {
namespace {

// The GPU fetches ahead, so code ends in padding, as the compiler's does.
constexpr std::size_t padding = 8;

std::int64_t bytes_at(std::size_t index) {
  return static_cast<std::int64_t>(index * instruction_size);
}

// The offset that takes an instruction at one index to another.
std::int64_t distance(std::size_t from, std::size_t to) {
  return bytes_at(to) - bytes_at(from + 1);
}

class FunctionRewriter {
 public:
  FunctionRewriter(const ProbePlan& plan, std::size_t index, const ScratchRegisters& scratch,
                   std::uint64_t counters)
      : architecture_(*plan.program.architecture),
        function_(plan.program.functions[index]),
        code_(function_.steps.size()),
        probes_(plan, scratch, counters, code_),
        registers_(scratch.registers) {
    copy_with_probes(plan.functions[index]);
    for (std::size_t at = 0; at < places_.size(); ++at) {
      mend_offset(at);
      redirect(at);
    }
    code_.resize((code_.size() / padding + 2) * padding, assemble::nop());
  }

  void write_to(CubinEditor& editor, const Cubin& cubin, const SymbolAddresses& addresses) && {
    if (bind_constants(cubin)) keep_bank_address(cubin, addresses, editor);
    editor.replace_relocations(function_.section, relocate(cubin, addresses));
    editor.replace(function_.section, bytes_of(code_));
    editor.symbol(function_.symbol).st_size = bytes_at(code_.size());

    Attributes attributes = function_.attributes;
    attributes.allow_registers(registers_);
    attributes.move_instructions([&](std::uint32_t offset) { return moved(offset); });
    attributes.write_to(editor);
  }

 private:
  // Where an instruction went, as indexes into the new code.
  struct Place {
    std::size_t entry = 0;  // of the probes before it
    std::size_t itself = 0;
  };

  void copy_with_probes(const std::vector<InstructionPlan>& plans) {
    for (std::size_t at = 0; at < plans.size(); ++at) {
      const ProgramInstruction& step = function_.steps[at];
      const std::size_t entry = code_.size();
      probes_.write(plans[at].before, step.bits.get(field::wait_mask));
      places_.push_back({entry, code_.size()});
      Instruction& copy = code_.emplace_back(probes_.adapt(step));
      if (!plans[at].after.empty() || (at + 1 < plans.size() && !plans[at + 1].before.empty())) {
        copy.set(field::reuse, 0);
      }
      probes_.write(plans[at].after, 0);
    }
  }

  // A direct target is followed to its copy. Any other offset keeps naming the old code.
  void mend_offset(std::size_t at) {
    const std::size_t here = places_[at].itself;
    DecodedInstruction copy{code_[here], function_.steps[at].opcode};
    const auto offset = copy.offset(architecture_);
    if (!offset) return;
    std::int64_t target = bytes_at(at + 1) + *offset;
    if (copy.is_direct()) target = bytes_at(places_[target / instruction_size].entry);
    copy.set_offset(architecture_, target - bytes_at(here + 1));
    code_[here] = copy.bits;
  }

  // A pinned instruction runs in its old place: its copy jumps there, and the next place jumps
  // back.
  void redirect(std::size_t at) {
    const Place& place = places_[at];
    if (function_.steps[at].is_pinned(architecture_)) {
      code_[at] = function_.steps[at].bits;
      code_[place.itself] = assemble::bra(architecture_, distance(place.itself, at));
    }
    const bool resumes = at > 0 && function_.steps[at - 1].is_pinned(architecture_);
    if (function_.steps[at].is_pinned(architecture_)) {
      if (resumes || at + 1 == places_.size()) throw Error("it has an LEPC that cannot be kept");
      return;
    }
    const std::size_t target = resumes ? places_[at - 1].itself + 1 : place.entry;
    code_[at] = assemble::bra(architecture_, distance(at, target));
  }

  [[nodiscard]] std::uint32_t moved(std::uint64_t offset) const {
    if (offset % instruction_size != 0 || offset / instruction_size >= places_.size()) {
      throw Error("an attribute of it refers to {:#x}, where it has no instruction", offset);
    }
    return static_cast<std::uint32_t>(bytes_at(places_[offset / instruction_size].itself));
  }

  // True if any instruction reads the address of the __constant__ variables.
  bool bind_constants(const Cubin& cubin) {
    bool any = false;
    for (std::size_t at = 0; at < places_.size(); ++at) {
      DecodedInstruction copy{code_[places_[at].itself], function_.steps[at].opcode};
      any |= bind_bank_address(cubin, architecture_, copy);
      code_[places_[at].itself] = copy.bits;
    }
    return any;
  }

  std::vector<Relocation> relocate(const Cubin& cubin, const SymbolAddresses& addresses) {
    const auto originals = cubin.relocations_of(function_.section);
    std::vector<Relocation> left;
    for (Relocation entry : originals) {
      entry.offset = moved(entry.offset);
      if (!bind_variable(cubin, addresses, entry, code_[entry.offset / instruction_size])) {
        left.push_back(entry);
      }
    }
    for (const ProbeWriter::Call& call : probes_.calls()) {
      if (originals.empty()) throw Error("it calls virtual functions, but has no relocations");
      left.push_back({.table = originals.front().table,
                      .offset = call.at * instruction_size,
                      .type = architecture_.hopper_flow ? relocation::hopper_call_target
                                                        : relocation::call_target,
                      .symbol = call.function});
    }
    return left;
  }

  const Architecture& architecture_;
  const Function& function_;
  std::vector<Instruction> code_;
  ProbeWriter probes_;
  const unsigned registers_;
  std::vector<Place> places_;
};

void declare_needs(const Program& program, const ScratchRegisters& scratch, CubinEditor& editor) {
  Attributes attributes = program.module_attributes;
  for (const Function& function : program.functions) {
    attributes.set(Attribute::registers, function.symbol, scratch.registers);
    // Before Hopper, the count is also in the top byte of this word.
    Elf64_Word& info = editor.section(function.section).sh_info;
    constexpr unsigned shift = 24;
    if (info >> shift != 0) info = info % (1U << shift) | scratch.registers << shift;
  }
  for (const Attribute stack : {Attribute::least_stack, Attribute::most_stack}) {
    const auto size = attributes.get(stack, program.kernel().symbol);
    if (scratch.borrowed && size && *size != Attributes::unknown_stack) {
      attributes.set(stack, program.kernel().symbol, *size + scratch.stack_bytes());
    }
  }
  attributes.write_to(editor);
}

// From Blackwell on, a cubin ends in a second form of its code, which the driver might prefer.
void drop_portable_code(const Cubin& cubin, CubinEditor& editor) {
  const auto is_portable = [](const Section& section) {
    return section.name.starts_with(".nv.merc.") || section.name.starts_with(".nv.capmerc.");
  };
  const auto first = std::ranges::find_if(cubin.sections(), is_portable);
  const auto count = static_cast<std::size_t>(first - cubin.sections().begin());
  const auto is_needed = [](const Section& section) { return section.sh_type == SHT_SYMTAB; };
  if (!std::all_of(first, cubin.sections().end(), is_portable) ||
      std::any_of(first, cubin.sections().end(), is_needed)) {
    throw Error("its module mixes two forms of code");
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
  declare_needs(plan.program, scratch, editor);
  bind_variables(cubin, addresses, editor);
  drop_portable_code(cubin, editor);
  return std::move(editor).finish();
}

}  // namespace warpmeter::sass
