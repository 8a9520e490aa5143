#include "sass/scratch.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/error.h"
#include "sass/tensor.h"

namespace warpmeter::sass {
namespace {

// The driver's count includes two registers that the code never names.
constexpr unsigned reserved_registers = 2;
// A kernel may have this many at any occupancy, and setmaxnreg leaves it no fewer.
constexpr unsigned least_registers = 24;

// Whether the architecture gives this FP64 or tensor instruction a variable latency. The kernel's
// own code cannot tell: the compiler leaves the scoreboard off an instruction if a later one in the
// same pipeline has one, even of another opcode.
bool has_variable_latency(const Opcode& opcode, int sm) {
  constexpr auto fp64 = std::to_array<std::string_view>({"DADD", "DMUL", "DFMA", "DSETP"});
  if (std::ranges::count(fp64, opcode.name) > 0) return sm != 90 && sm != 100;
  return opcode.name == "DMMA" || (sm == 75 && opcode.name.ends_with("MMA"));
}

// Any other FP64 or tensor opcode counts as late if the compiler has given it a scoreboard.
std::set<const Opcode*> late_writers(const Program& program) {
  std::set<const Opcode*> late;
  program.for_each_instruction([&](const ProgramInstruction& step) {
    const bool shown = step.bits.get(field::write_scoreboard) != no_scoreboard &&
                       (step.opcode->name.starts_with('D') || step.opcode->name.ends_with("MMA")) &&
                       !step.opcode->has(trait::uniform | trait::in_background);
    if (shown || step.opcode->has(trait::writes_late) ||
        has_variable_latency(*step.opcode, program.architecture->sm)) {
      late.insert(step.opcode);
    }
  });
  return late;
}

// Sharing one is safe, since it can only make either side wait longer. So take the least busy.
unsigned quietest_scoreboard(const Program& program) {
  constexpr unsigned memory_cost = 20;
  std::array<std::uint64_t, no_scoreboard + 1> load{};
  program.for_each_instruction([&](const ProgramInstruction& step) {
    const std::string_view name = step.opcode->name;
    const bool slow = name.starts_with("LDG") || name == "LD" || name.starts_with("ATOM");
    load.at(step.bits.get(field::write_scoreboard)) += slow ? memory_cost : 1;
    ++load.at(step.bits.get(field::read_scoreboard));
  });
  const std::span real(load.data(), scoreboard_count);
  return static_cast<unsigned>(std::ranges::min_element(real) - real.begin());
}

// That of cp.async stands for shared memory, and waiting for it would undo a kernel's pipeline.
unsigned register_scoreboards(const Program& program, unsigned own) {
  unsigned mask = 1U << own;
  program.for_each_instruction([&](const ProgramInstruction& step) {
    if (step.opcode->name == "LDGDEPBAR") return;
    mask |=
        1U << step.bits.get(field::write_scoreboard) | 1U << step.bits.get(field::read_scoreboard);
    if (step.may_escape) mask = all_scoreboards;
  });
  return mask & all_scoreboards;
}

// One whose value is settled a few cycles after any instruction that writes it.
std::optional<Predicate> prompt_predicate(const Program& program,
                                          const std::set<const Opcode*>& late) {
  PredicateSet unsettled;
  program.for_each_instruction([&](const ProgramInstruction& step) {
    if (late.contains(step.opcode) || step.bits.get(field::write_scoreboard) != no_scoreboard) {
      unsettled |= written_predicates(step);
    }
  });
  for (unsigned index = Predicate::count; index-- > 0;) {
    if (!unsettled[index]) return Predicate{index};
  }
  return std::nullopt;
}

bool uses_setmaxnreg(const Program& program) {
  return program.any_instruction(
      [](const ProgramInstruction& step) { return step.opcode->has(trait::resizes_registers); });
}

ScratchRegisters without_registers(const ProbePlan& plan) {
  const Program& program = plan.program;
  const auto free = program.free_predicate();
  return {.pairs = std::vector<Register>(plan.options.accesses ? 7 : 4),
          .predicate = free.value_or(Predicate{}),
          .predicate_borrowed = !free,
          .scoreboard = quietest_scoreboard(program),
          .late_writers = late_writers(program)};
}

// Those that a probe itself reads, and those that may be in use with no scoreboard to wait for.
std::bitset<zero_register + 1> untouchable_registers(const Program& program) {
  std::bitset<zero_register + 1> kept;
  const auto keep = [&](Register first, unsigned count) {
    for (Register at = first; at < first + count && at < kept.size(); ++at) kept.set(at);
  };
  keep(stack_pointer, 1);
  program.for_each_instruction([&](const ProgramInstruction& step) {
    if (const auto target = step.target_register()) keep(*target, 1);
    if (!step.opcode->has(trait::in_background)) return;
    const unsigned count = background_registers(step.bits, *step.opcode);
    if (step.opcode->name == "STTM") return keep(step.bits.get(field::source_b), count);
    keep(step.bits.get(field::destination), count);
    constexpr unsigned uniform_operands_only = 4;
    if (step.bits.get(field::form) != uniform_operands_only)
      keep(step.bits.get(field::source_a), 4);
    if (step.bits.get({73, 1}) == 1) keep(step.bits.get({40, 8}), 1);  // a sparse product's pattern
  });
  return kept;
}

void require_stack(const Program& program) {
  const Attributes& attributes = program.module_attributes;
  const auto size = attributes.get(Attribute::least_stack, program.kernel().symbol);
  const bool aligned = std::ranges::all_of(program.functions, [&](const Function& function) {
    return attributes.get(Attribute::frame_size, function.symbol).value_or(0) % 8 == 0;
  });
  if (!program.has_stack() || !size || *size == Attributes::unknown_stack || !aligned) {
    throw Error("it has no register to spare, and no stack of known size to keep some on");
  }
}

}  // namespace

std::optional<ScratchRegisters> spare_scratch(const ProbePlan& plan) {
  const Program& program = plan.program;
  if (uses_setmaxnreg(program)) return std::nullopt;
  ScratchRegisters scratch = without_registers(plan);
  if (scratch.predicate_borrowed) {
    const auto prompt = prompt_predicate(program, scratch.late_writers);
    if (!prompt) return std::nullopt;
    scratch.predicate = *prompt;
  }
  Register next = (std::max(program.registers(), 4U) - reserved_registers + 1) / 2 * 2;
  for (Register& pair : scratch.pairs) pair = std::exchange(next, next + 2);
  scratch.registers = next + reserved_registers;
  if (scratch.registers > register_limit(program.kernel().attributes.thread_bound(), 1)) {
    return std::nullopt;
  }
  return scratch;
}

ScratchRegisters borrowed_scratch(const ProbePlan& plan) {
  const Program& program = plan.program;
  require_stack(program);
  ScratchRegisters scratch = without_registers(plan);
  scratch.borrowed = true;
  scratch.register_scoreboards = register_scoreboards(program, scratch.scoreboard);
  if (scratch.predicate_borrowed) scratch.predicate = {Predicate::count - 1};
  scratch.registers = std::max(program.registers(), least_registers);
  const unsigned usable =
      (uses_setmaxnreg(program) ? least_registers : scratch.registers) - reserved_registers;
  const auto kept = untouchable_registers(program);
  Register next = 0;
  for (Register& pair : scratch.pairs) {
    while (next + 1 < usable && (kept[next] || kept[next + 1])) next += 2;
    if (next + 1 >= usable) throw Error("it has no register to spare, and too few to borrow");
    pair = std::exchange(next, next + 2);
  }
  return scratch;
}

// Each quarter of an SM has its own registers, and hands them to a thread in eights.
unsigned register_limit(std::uint64_t threads_per_block, std::uint64_t blocks) {
  constexpr unsigned quarters = 4;
  constexpr std::uint64_t registers_per_lane = 512;
  const std::uint64_t warps = (threads_per_block + warp_size - 1) / warp_size * blocks;
  const std::uint64_t per_quarter = std::max<std::uint64_t>((warps + quarters - 1) / quarters, 1);
  return std::min(static_cast<unsigned>(registers_per_lane / per_quarter / 8 * 8), zero_register);
}

}  // namespace warpmeter::sass
