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

  // Appends a range of instructions but for the slow paths within it, which are left for later.
  std::vector<Jump> moved;
  const auto append_path = [&](std::size_t begin, std::size_t end) {
    for (auto jump = std::ranges::lower_bound(jumps, begin, {}, &Jump::from);
         jump != jumps.end() && jump->from < end; ++jump) {
      if (jump->skipped == Jump::Skipped::usual_path || jump->from < begin) continue;
      append(std::exchange(begin, jump->to), jump->from + 1);
      moved.push_back(*jump);
    }
    append(begin, end);
  };
  append_path(0, generated.size());
  std::vector<std::pair<std::size_t, std::size_t>> returns;  // a new index, and an old one
  for (const Jump::Skipped kind : {Jump::Skipped::slow_path, Jump::Skipped::cold_path}) {
    // NOLINTNEXTLINE(modernize-loop-convert): a path adds those within it to the list
    for (std::size_t next = 0; next < moved.size(); ++next) {
      const Jump jump = moved[next];
      if (jump.skipped != kind) continue;
      append_path(jump.from + 1, jump.to);
      returns.emplace_back(instructions.size(), jump.to);
      instructions.push_back(assemble::bra(architecture, 0));
    }
  }

  for (const auto& [branch, target] : returns) aim(branch, new_index.at(target));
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
