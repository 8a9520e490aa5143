#include "sass/recursion.h"

#include <set>

namespace warpmeter::sass {
namespace {

using Entry = std::pair<std::uint32_t, std::uint64_t>;  // a function's section and offset
using CallGraph = std::map<Entry, std::set<Entry>>;     // the callees of each function

// A section also holds the functions that ptxas compiled together with its own.
void add_calls(CallGraph& graph, const Cubin& cubin, const Function& function,
               const Architecture& architecture) {
  std::set<std::uint64_t> starts{0};
  for (const Symbol& symbol : cubin.symbols()) {
    if (symbol.is_function() && symbol.st_shndx == function.section) starts.insert(symbol.st_value);
  }
  const auto callees_at = [&](std::uint64_t offset) -> std::set<Entry>& {
    return graph[{function.section, *std::prev(starts.upper_bound(offset))}];
  };
  for (std::uint64_t next = 0; const ProgramInstruction& instruction : function.instructions) {
    next += instruction_size;
    if (instruction.flow() != Flow::call || !instruction.is_direct()) continue;
    const std::uint64_t target = next + instruction.offset(architecture).value_or(0);
    if (starts.contains(target))
      callees_at(next - instruction_size).insert({function.section, target});
  }
  for (const Relocation& entry : cubin.relocations_of(function.section)) {
    if (entry.type == relocation::call_target || entry.type == relocation::hopper_call_target)
      callees_at(entry.offset).insert({cubin.symbols()[entry.symbol].st_shndx, 0});
  }
}

}  // namespace

// Functions that call none of the remaining ones are removed until only cycles are left.
bool has_recursion(const Cubin& cubin, const Program& program) {
  CallGraph graph;
  for (const Function& function : program.functions)
    add_calls(graph, cubin, function, *program.architecture);
  const auto is_leaf = [&](const CallGraph::value_type& node) {
    return std::ranges::none_of(node.second,
                                [&](const Entry& callee) { return graph.contains(callee); });
  };
  while (std::erase_if(graph, is_leaf) > 0) {
  }
  return !graph.empty();
}

}  // namespace warpmeter::sass
