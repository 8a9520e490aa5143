#include "sass/scratch.h"

#include <algorithm>
#include <array>
#include <ranges>
#include <utility>

#include "base/error.h"
#include "sass/opcode_names.h"
#include "sass/tensor.h"

namespace warpmeter::sass {
namespace {

// From Volta on, the driver's register count includes two registers that the code never uses.
unsigned reserved_registers(const Program& program) {
  return program.architecture->is_before_volta() ? 0 : 2;
}

// Whether the architecture gives this FP64 or tensor instruction a variable latency. The kernel's
// code does not show this reliably: the compiler omits an instruction's scoreboard if a later
// instruction in the same pipeline has one, even with another opcode.
bool has_variable_latency(const Opcode& opcode, const Architecture& architecture) {
  if (is_one_of(opcode, "DADD DMUL DFMA DSETP")) return !architecture.fixed_latency_fp64;
  return opcode == "DMMA" || (architecture.is_before_ampere() && opcode.name.ends_with("MMA"));
}

// Besides the opcodes known to have a variable latency, this includes any FP64 or tensor opcode
// that the compiler has given a scoreboard somewhere in the program.
std::set<const Opcode*> variable_latency_writers(const Program& program) {
  std::set<const Opcode*> writers;
  program.for_each_instruction([&](const ProgramInstruction& instruction) {
    const bool has_scoreboard =
        instruction.bits.get(field::write_scoreboard) != no_scoreboard &&
        (instruction.opcode->name.starts_with('D') || instruction.opcode->name.ends_with("MMA")) &&
        !instruction.opcode->has(trait::uniform | trait::asynchronous);
    if (has_scoreboard || instruction.opcode->has(trait::variable_latency_write) ||
        has_variable_latency(*instruction.opcode, *program.architecture)) {
      writers.insert(instruction.opcode);
    }
  });
  return writers;
}

std::set<unsigned> late_readers(const Program& program) {
  std::set<unsigned> operations;
  program.for_each_instruction([&](const ProgramInstruction& instruction) {
    if (instruction.bits.get(field::read_scoreboard) != no_scoreboard &&
        !instruction.opcode->has(trait::uniform | trait::asynchronous))
      operations.insert(instruction.bits.get(field::operation_and_form));
  });
  return operations;
}

// Sharing a scoreboard with the program is safe, since it can only lengthen a wait. To keep waits
// short, take the least used one.
unsigned least_used_scoreboard(const Program& program) {
  constexpr unsigned memory_cost = 20;
  std::array<std::uint64_t, no_scoreboard + 1> load{};
  program.for_each_instruction([&](const ProgramInstruction& instruction) {
    const std::string_view name = instruction.opcode->name;
    const bool slow =
        name.starts_with("LDG") || *instruction.opcode == "LD" || name.starts_with("ATOM");
    load.at(instruction.bits.get(field::write_scoreboard)) += slow ? memory_cost : 1;
    ++load.at(instruction.bits.get(field::read_scoreboard));
  });
  const std::span candidates(load.data(), scoreboard_count);
  return static_cast<unsigned>(std::ranges::min_element(candidates) - candidates.begin());
}

// The scoreboard of cp.async (LDGDEPBAR) is left out. It protects shared memory, not registers, and
// waiting for it would serialise the kernel's software pipeline.
unsigned register_scoreboards(const Program& program, unsigned probe_scoreboard) {
  unsigned mask = 1U << probe_scoreboard;
  program.for_each_instruction([&](const ProgramInstruction& instruction) {
    if (*instruction.opcode == "LDGDEPBAR") return;
    mask |= 1U << instruction.bits.get(field::write_scoreboard) |
            1U << instruction.bits.get(field::read_scoreboard);
    if (instruction.may_call_uninstrumented) mask = all_scoreboards;
  });
  return mask & all_scoreboards;
}

// Takes as many as the probes can use, from the highest down.
std::vector<Predicate> take_predicates(const ProbePlan& plan, PredicateSet available) {
  const bool uses_several = plan.options.accesses && !plan.program.architecture->is_before_volta();
  const std::size_t wanted = uses_several ? ScratchRegisters::most_predicates : 1;
  std::vector<Predicate> taken;
  for (unsigned index = Predicate::count; index-- > 0 && taken.size() < wanted;) {
    if (available[index]) taken.push_back({index});
  }
  return taken;
}

// Returns the predicates that only instructions of fixed latency write, so that a stall is enough
// before a probe saves them.
PredicateSet fixed_latency_predicates(const Program& program,
                                      const std::set<const Opcode*>& variable_latency_writers) {
  PredicateSet variable_latency;
  program.for_each_instruction([&](const ProgramInstruction& instruction) {
    if (variable_latency_writers.contains(instruction.opcode) ||
        instruction.bits.get(field::write_scoreboard) != no_scoreboard) {
      variable_latency |= written_predicates(instruction);
    }
  });
  return ~variable_latency;
}

bool uses_setmaxnreg(const Program& program) {
  return program.any_instruction([](const ProgramInstruction& instruction) {
    return instruction.opcode->has(trait::resizes_registers);
  });
}

bool accesses_local_memory(const ProbePlan& plan) {
  const auto is_local = [](const Probe& probe) { return probe.access.space == Space::local; };
  return std::ranges::any_of(std::views::join(plan.functions), [&](const InstructionPlan& planned) {
    return std::ranges::any_of(planned.accesses, is_local);
  });
}

ScratchRegisters scratch_without_registers(const ProbePlan& plan) {
  const Program& program = plan.program;
  const PredicateSet free = program.free_predicates();
  const std::size_t pairs =
      plan.options.accesses ? ScratchRegisters::access_pairs : ScratchRegisters::basic_pairs;
  const std::size_t temporary_pairs =
      program.architecture->is_before_volta() ? ScratchRegisters::maxwell_pairs : 0;
  return {.pairs = std::vector<Register>(pairs + temporary_pairs),
          .temporary_pairs = temporary_pairs,
          .predicates = take_predicates(plan, free),
          .predicates_borrowed = free.none(),
          .scoreboard = least_used_scoreboard(program),
          .variable_latency_writers = variable_latency_writers(program),
          .late_readers = late_readers(program)};
}

// The registers that a probe itself reads, and those that an asynchronous instruction may be using
// with no scoreboard to wait for.
std::bitset<zero_register + 1> unborrowable_registers(const Program& program) {
  std::bitset<zero_register + 1> excluded;
  const auto exclude = [&](Register first, unsigned count) {
    for (Register reg = first; reg < first + count && reg < excluded.size(); ++reg)
      excluded.set(reg);
  };
  exclude(stack_pointer, 1);
  program.for_each_instruction([&](const ProgramInstruction& instruction) {
    if (const auto target = instruction.target_register()) exclude(*target, 1);
    if (!instruction.opcode->has(trait::asynchronous)) return;
    const unsigned count = async_register_count(instruction.bits, *instruction.opcode);
    if (*instruction.opcode == "STTM") return exclude(instruction.bits.get(field::source_b), count);
    exclude(instruction.bits.get(field::destination), count);
    constexpr unsigned uniform_operands_only = 4;
    if (instruction.bits.get(field::form) != uniform_operands_only)
      exclude(instruction.bits.get(field::source_a), 4);
    if (instruction.bits.get({73, 1}) == 1)
      exclude(instruction.bits.get({40, 8}), 1);  // sparse MMA metadata
  });
  return excluded;
}

void require_stack(const Program& program) {
  const Attributes& attributes = program.module_attributes;
  const auto is_usable = [&](const Function& function) {
    if (attributes.get(Attribute::frame_size, function.symbol).value_or(0) % 8 != 0) return false;
    const auto size = attributes.get(Attribute::min_stack_size, function.symbol);
    return !function.is_kernel ||
           (function.sets_stack_pointer() && size && *size != Attributes::unknown_stack);
  };
  if (!std::ranges::all_of(program.functions, is_usable))
    throw Error("the kernel has no spare registers, and no stack of known size to spill to");
}

}  // namespace

std::optional<ScratchRegisters> spare_scratch(const ProbePlan& plan) {
  const Program& program = plan.program;
  if (uses_setmaxnreg(program) || program.uses_device_runtime) return std::nullopt;
  ScratchRegisters scratch = scratch_without_registers(plan);
  if (scratch.predicates_borrowed) {
    scratch.predicates =
        take_predicates(plan, fixed_latency_predicates(program, scratch.variable_latency_writers));
    if (scratch.predicates.empty()) return std::nullopt;
  }
  scratch.keeps_constants = !program.any_instruction(
      [](const ProgramInstruction& instruction) { return instruction.may_call_uninstrumented; });
  if (plan.options.trace) scratch.pairs.emplace_back();
  Register next = (std::max(program.registers(), 4U) - reserved_registers(program) + 1) / 2 * 2;
  for (Register& pair : scratch.pairs) pair = std::exchange(next, next + 2);
  if (plan.options.trace && !accesses_local_memory(plan))
    scratch.predecessor = scratch.pairs.back() + 1;
  scratch.registers = next + reserved_registers(program);
  if (scratch.registers > register_limit(*program.architecture,
                                         program.kernel().attributes.max_threads_per_block(), 1)) {
    return std::nullopt;
  }
  return scratch;
}

ScratchRegisters borrowed_scratch(const ProbePlan& plan) {
  const Program& program = plan.program;
  require_stack(program);
  ScratchRegisters scratch = scratch_without_registers(plan);
  scratch.borrowed = true;
  scratch.register_scoreboards = register_scoreboards(program, scratch.scoreboard);
  if (scratch.predicates_borrowed) scratch.predicates = take_predicates(plan, ~PredicateSet{});
  scratch.registers = std::max(
      program.uses_device_runtime ? program.registers_of(program.kernel()) : program.registers(),
      min_registers);
  const bool has_one_count = !uses_setmaxnreg(program) && !program.uses_device_runtime;
  const unsigned usable =
      (has_one_count ? scratch.registers : min_registers) - reserved_registers(program);
  const auto excluded = unborrowable_registers(program);
  Register next = 0;
  for (Register& pair : scratch.pairs) {
    while (next + 1 < usable && (excluded[next] || excluded[next + 1])) next += 2;
    if (next + 1 >= usable)
      throw Error("the kernel has no spare registers, and too few that are safe to borrow");
    pair = std::exchange(next, next + 2);
  }
  return scratch;
}

ScratchRegisters dead_scratch(const ProbePlan& plan) {
  const Program& program = plan.program;
  const unsigned scoreboard = least_used_scoreboard(program);
  return {.pairs = {4, 6, 8, 10, 12, 14},
          .dead = true,
          .predicates = {Predicate{0}},
          .scoreboard = scoreboard,
          .register_scoreboards = register_scoreboards(program, scoreboard),
          .registers = std::max(program.registers(), min_registers),
          .variable_latency_writers = variable_latency_writers(program),
          .late_readers = late_readers(program)};
}

// Each of an SM's four sub-partitions has its own register file. Registers are allocated in
// multiples of eight per thread.
unsigned register_limit(const Architecture& architecture, std::uint64_t threads_per_block,
                        std::uint64_t blocks) {
  const auto fitting = [](std::uint64_t warps, std::uint64_t registers) {
    constexpr unsigned sub_partitions = 4;
    const std::uint64_t warps_per_partition =
        std::max<std::uint64_t>((warps + sub_partitions - 1) / sub_partitions, 1);
    return static_cast<unsigned>(registers / sub_partitions / warp_size / warps_per_partition / 8 *
                                 8);
  };
  constexpr std::uint64_t sm_registers = 65536;
  // A block may have only half of them on Jetson Nano, TX1 and TX2.
  const bool has_half = architecture.sm == 53 || architecture.sm == 62;
  const std::uint64_t warps = (threads_per_block + warp_size - 1) / warp_size;
  return std::min({fitting(warps * blocks, sm_registers),
                   fitting(warps, has_half ? sm_registers / 2 : sm_registers), zero_register});
}

}  // namespace warpmeter::sass
