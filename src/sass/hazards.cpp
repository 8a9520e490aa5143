#include "sass/hazards.h"

#include <algorithm>

#include "sass/encoding.h"
#include "sass/opcode_names.h"
#include "sass/volta_access.h"

namespace warpmeter::sass {
namespace {

using volta::cache_operation;
using volta::fence_scope;
using volta::gpu_scope;

constexpr unsigned last_prefetch = 2;

bool is_system_fence(const ProgramInstruction& instruction) {
  return *instruction.opcode == "MEMBAR" && instruction.bits.get(fence_scope) > gpu_scope;
}

// The CCTL operations after the prefetches include `discard`, which destroys data that a replay
// would read.
bool is_destructive_cache_operation(const ProgramInstruction& instruction) {
  return *instruction.opcode == "CCTL" && instruction.bits.get(cache_operation) > last_prefetch &&
         instruction.bits.get(field::source_a) != zero_register;
}

// Whether the instruction can let a thread observe a write made after the kernel started. A weak
// load can do so only after a fence; without a fence, that is a data race.
bool observes_concurrent_writes(const ProgramInstruction& instruction,
                                const Architecture& architecture) {
  return is_strong_load(instruction, architecture) ||
         architecture.encoding().is_global_fence(instruction) ||
         is_one_of(*instruction.opcode, "ATOM ATOMG SUATOM SULD");
}

// Whether the instruction reads a special register that may differ between runs. Thread and block
// indices, lane masks and the memory windows do not.
bool reads_nondeterministic_register(const ProgramInstruction& instruction) {
  if (!is_one_of(*instruction.opcode, "S2R S2UR CS2R CS2UR")) return false;
  constexpr unsigned lane = 0x00;
  constexpr unsigned first_index = 0x20;
  constexpr unsigned last_lane_mask = 0x3c;
  constexpr unsigned block_in_cluster = 0x88;
  constexpr unsigned zero = 0xff;
  const unsigned special = instruction.bits.get({72, 8});
  return special != lane && special != block_in_cluster && special != zero &&
         (special < first_index || special > last_lane_mask);
}

// A shared-memory atomic depends on the order of threads if its result is used. So does any
// compare-and-swap, since that is how floating-point atomic adds are implemented there.
bool is_order_dependent_shared_atomic(const ProgramInstruction& instruction,
                                      const Architecture& architecture) {
  return *instruction.opcode == "ATOMS" &&
         (instruction.bits.get(field::destination) != zero_register ||
          access_of(instruction, architecture).value().is_shared_cas);
}

// Finds the instructions of a kernel that a thread may run an unbounded number of times.
class LoopFinder {
 public:
  LoopFinder(const Function& kernel, const Architecture& architecture) {
    for (std::size_t index = 0; index < kernel.instructions.size(); ++index) {
      successors_.push_back(kernel.successors(index, architecture));
      if (kernel.instructions[index].flow() == Flow::call) calls_.push_back(index);
    }
  }

  // True if the instruction is on a cycle, or is reachable from a call that is on a cycle.
  [[nodiscard]] bool may_repeat(std::size_t index) const {
    return reaches(successors_[index], index) || std::ranges::any_of(calls_, [&](std::size_t call) {
             std::vector<std::size_t> targets = successors_[call];
             if (targets.size() == 2) std::erase(targets, call + 1);
             return reaches(targets, index) && reaches(successors_[call], call);
           });
  }

 private:
  [[nodiscard]] bool reaches(std::vector<std::size_t> from, std::size_t goal) const {
    std::vector<bool> seen(successors_.size());
    while (!from.empty()) {
      const std::size_t index = from.back();
      from.pop_back();
      if (index == goal) return true;
      if (seen.at(index)) continue;
      seen[index] = true;
      from.insert(from.end(), successors_[index].begin(), successors_[index].end());
    }
    return false;
  }

  std::vector<std::vector<std::size_t>> successors_;
  std::vector<std::size_t> calls_;
};

}  // namespace

Hazards find_hazards(const Program& program) {
  const Architecture& architecture = *program.architecture;
  // These two matter only to a replay. Before Volta they are not decoded, and are taken as present.
  const bool assume_worst = architecture.is_before_volta();
  // A kernel can poll without a loop, by launching itself again.
  Hazards found{.may_wait = program.uses_device_runtime,
                .system_scope = assume_worst,
                .untracked_writes = assume_worst};
  std::optional<LoopFinder> loops;  // built on demand, since few kernels need it
  const auto may_repeat = [&](std::size_t index) {
    return (loops ? *loops : loops.emplace(program.kernel(), architecture)).may_repeat(index);
  };
  for (const Function& function : program.functions) {
    const bool is_callee = &function != &program.kernel();
    for (std::size_t index = 0; const ProgramInstruction& instruction : function.instructions) {
      const bool observes = observes_concurrent_writes(instruction, architecture);
      // The driver's printf, malloc and assert work in a grid of any size, so they never wait for a
      // block to start. But a call may act as the fence of a loop that does.
      const bool may_poll = observes || instruction.may_call_uninstrumented ||
                            is_one_of(*instruction.opcode, "CCTL MEMBAR NANOSLEEP");
      const bool repeats = may_poll && (is_callee || may_repeat(index));
      found.may_wait |= program.calls_unknown_code(instruction) || (observes && repeats);
      found.blocks_may_wait |= repeats || program.calls_unknown_code(instruction);
      found.synchronizes |= observes || is_one_of(*instruction.opcode, "RED REDG");
      found.system_scope = found.system_scope ||
                           volta::has_system_scope(instruction, architecture) ||
                           is_system_fence(instruction);
      found.untracked_writes = found.untracked_writes || has_untracked_writes(instruction) ||
                               is_destructive_cache_operation(instruction);
      ++index;
    }
  }
  return found;
}

bool is_nondeterministic(const ProgramInstruction& instruction, const Architecture& architecture) {
  return observes_concurrent_writes(instruction, architecture) ||
         reads_nondeterministic_register(instruction) ||
         is_order_dependent_shared_atomic(instruction, architecture);
}

}  // namespace warpmeter::sass
