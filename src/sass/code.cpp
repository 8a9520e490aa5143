#include "sass/code.h"

#include <algorithm>
#include <utility>

#include "sass/assemble.h"

namespace warpmeter::sass {

std::vector<std::size_t> Code::lay_out(const Architecture& architecture) {
  const std::vector<Instruction> generated = std::exchange(instructions, {});
  std::vector<std::size_t> new_index(generated.size());
  const auto append = [&](std::size_t begin, std::size_t end) {
    for (std::size_t index = begin; index < end; ++index) {
      new_index[index] = instructions.size();
      instructions.push_back(generated[index]);
    }
  };
  const auto aim = [&](std::size_t branch, std::size_t target) {
    set_branch_offset(instructions[branch], architecture, branch_distance(branch, target));
  };

  // A slow path within another moves with it.
  std::vector<Jump> moved;
  std::size_t next = 0;
  for (const Jump& jump : jumps) {
    if (jump.skipped == Jump::Skipped::usual_path || jump.from < next) continue;
    append(std::exchange(next, jump.to), jump.from + 1);
    moved.push_back(jump);
  }
  append(next, generated.size());
  std::ranges::stable_sort(moved, {}, &Jump::skipped);
  for (const Jump& jump : moved) {
    append(jump.from + 1, jump.to);
    instructions.push_back(
        assemble::bra(architecture, branch_distance(instructions.size(), new_index.at(jump.to))));
  }

  for (const Jump& jump : std::exchange(jumps, {}))
    aim(new_index[jump.from], new_index.at(jump.to));
  for (const Jump& jump : moved) {
    Instruction& branch = instructions[new_index[jump.from]];
    branch.only_if(!branch.guard());
    aim(new_index[jump.from], new_index[jump.from + 1]);
  }
  return new_index;
}

}  // namespace warpmeter::sass
