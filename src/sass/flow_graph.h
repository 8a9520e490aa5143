// A function's basic blocks, and the equations that its control flow sets between their counts.
//
// Threads are conserved: all that enter a block leave it by one of its edges. Warps are too, except
// that a divergent branch makes one more, and that they merge where they wait together. As
// everywhere in counting, a part of a diverged warp counts as a warp.
#pragma once

#include "sass/count_equations.h"
#include "sass/program.h"

namespace warpmeter::sass {

// The warps and threads that pass some point in the code.
struct Passage {
  Count warps = CountEquations::zero;
  Count threads = CountEquations::zero;
};

struct BasicBlock {
  // The two ways out of a block that ends in a conditional branch or exit.
  struct Fork {
    Passage taken;
    Passage not_taken;
    Count splits = CountEquations::zero;  // the warps that went both ways
    bool conserves_warps = false;         // the warps on one side follow from those on the other
  };

  std::size_t first = 0;  // the indices of its first and last instructions
  std::size_t last = 0;
  unsigned loop_depth = 0;  // an estimate, which only guides the choice of probes
  Passage passage;
  std::optional<Fork> fork;
};

// Returns the blocks in the order of their addresses, and adds their counts to `equations`.
std::vector<BasicBlock> build_flow_graph(const Function& function, const Architecture& architecture,
                                         CountEquations& equations);

}  // namespace warpmeter::sass
