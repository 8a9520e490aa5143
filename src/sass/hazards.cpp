#include "sass/hazards.h"

#include <algorithm>
#include <numeric>

namespace warpmeter::sass {
namespace {

constexpr Field fence_scope{76, 3};
constexpr unsigned gpu_scope = 2;
constexpr Field cache_operation{87, 4};
constexpr unsigned invalidate_all = 4;
constexpr unsigned last_prefetch = 2;

bool is_one_of(const ProgramInstruction& step, std::initializer_list<std::string_view> names) {
  return std::ranges::count(names, step.opcode->name) > 0;
}

bool is_global_fence(const ProgramInstruction& step) {
  if (step.opcode->name == "CCTL") return step.bits.get(cache_operation) == invalidate_all;
  return step.opcode->name == "MEMBAR" && step.bits.get(fence_scope) >= gpu_scope;
}

bool is_system_fence(const ProgramInstruction& step) {
  return step.opcode->name == "MEMBAR" && step.bits.get(fence_scope) > gpu_scope;
}

// `discard` is among the others, and destroys what a second run would read.
bool is_destructive_cache_operation(const ProgramInstruction& step) {
  return step.opcode->name == "CCTL" && step.bits.get(cache_operation) > last_prefetch &&
         step.bits.get(field::source_a) != zero_register;
}

// Whether it can show a thread what was written after the kernel began. A plain load can do so only
// after a fence; without one, it is a data race.
bool sees_new_writes(const ProgramInstruction& step, const Architecture& architecture) {
  return is_strong_load(step, architecture) || is_global_fence(step) ||
         is_one_of(step, {"ATOM", "ATOMG", "SUATOM", "SULD"});
}

// Thread and block indices, lane masks and the memory windows are the same in every run.
bool reads_varying_register(const ProgramInstruction& step) {
  if (!is_one_of(step, {"S2R", "S2UR", "CS2R", "CS2UR"})) return false;
  constexpr unsigned lane = 0x00;
  constexpr unsigned first_index = 0x20;
  constexpr unsigned last_lane_mask = 0x3c;
  constexpr unsigned block_in_cluster = 0x88;
  constexpr unsigned zero = 0xff;
  const unsigned special = step.bits.get({72, 8});
  return special != lane && special != block_in_cluster && special != zero &&
         (special < first_index || special > last_lane_mask);
}

// A compare-and-swap is also how floating-point sums are made there, and they depend on the order.
bool is_order_dependent_shared_atomic(const ProgramInstruction& step,
                                      const Architecture& architecture) {
  return step.opcode->name == "ATOMS" && (step.bits.get(field::destination) != zero_register ||
                                          access_of(step, architecture).value().compares);
}

// Where a thread may go next. A call leads both to its target and to the step after it.
std::vector<std::size_t> successors(const Function& function, std::size_t at,
                                    const Architecture& architecture) {
  const ProgramInstruction& step = function.steps[at];
  std::vector<std::size_t> next;
  const bool leaves = step.bits.guard() == always && step.bits.predicate_in() == always &&
                      (step.guard_decides() || step.flow() == Flow::leave_function);
  if (!leaves && at + 1 < function.steps.size()) next.push_back(at + 1);
  if (step.flow() == Flow::table_branch) {
    for (const std::uint32_t target : function.attributes.branch_targets(at * instruction_size))
      next.push_back(target / instruction_size);
  } else if (step.flow() == Flow::call && !step.is_direct()) {
    next.resize(function.steps.size());
    std::iota(next.begin(), next.end(), 0);
  } else if (const auto offset = step.offset(architecture);
             offset && step.is_direct() && step.flow() != Flow::mark) {
    next.push_back(at + 1 + *offset / std::int64_t{instruction_size});
  }
  return next;
}

// Tells which of a kernel's steps a thread may run any number of times.
class Loops {
 public:
  Loops(const Function& kernel, const Architecture& architecture) {
    for (std::size_t at = 0; at < kernel.steps.size(); ++at) {
      successors_.push_back(successors(kernel, at, architecture));
      if (kernel.steps[at].flow() == Flow::call) calls_.push_back(at);
    }
  }

  // Either it lies on a cycle, or a call that does may lead to it.
  [[nodiscard]] bool may_repeat(std::size_t at) const {
    return leads_to(successors_[at], at) || std::ranges::any_of(calls_, [&](std::size_t call) {
             std::vector<std::size_t> targets = successors_[call];
             if (targets.size() == 2) std::erase(targets, call + 1);
             return leads_to(targets, at) && leads_to(successors_[call], call);
           });
  }

 private:
  [[nodiscard]] bool leads_to(std::vector<std::size_t> from, std::size_t goal) const {
    std::vector<bool> seen(successors_.size());
    while (!from.empty()) {
      const std::size_t at = from.back();
      from.pop_back();
      if (at == goal) return true;
      if (seen.at(at)) continue;
      seen[at] = true;
      from.insert(from.end(), successors_[at].begin(), successors_[at].end());
    }
    return false;
  }

  std::vector<std::vector<std::size_t>> successors_;
  std::vector<std::size_t> calls_;
};

}  // namespace

Hazards find_hazards(const Program& program) {
  const Architecture& architecture = *program.architecture;
  Hazards found;
  std::optional<Loops> loops;  // few kernels need them
  const auto may_repeat = [&](std::size_t at) {
    return (loops ? *loops : loops.emplace(program.kernel(), architecture)).may_repeat(at);
  };
  for (const Function& function : program.functions) {
    const bool is_called = &function != &program.kernel();
    for (std::size_t at = 0; const ProgramInstruction& step : function.steps) {
      const bool observes = sees_new_writes(step, architecture);
      const bool calls_unknown_code =
          step.may_escape && !step.is_direct() && program.has_separate_functions;
      found.may_wait =
          found.may_wait || calls_unknown_code || (observes && (is_called || may_repeat(at)));
      found.synchronizes |= observes || is_one_of(step, {"RED", "REDG"});
      found.system_scope |= has_system_scope(step, architecture) || is_system_fence(step);
      found.unseen_writes |= writes_unseen(step) || is_destructive_cache_operation(step);
      found.nondeterministic |= observes || reads_varying_register(step) ||
                                is_order_dependent_shared_atomic(step, architecture);
      ++at;
    }
  }
  return found;
}

}  // namespace warpmeter::sass
