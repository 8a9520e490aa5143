#include "sass/flow_graph.h"

#include <map>
#include <set>
#include <span>

#include "sass/opcode_names.h"

namespace warpmeter::sass {
namespace {

constexpr Field convergence_barrier{16, 4};

bool is_unconditional(const ProgramInstruction& instruction) {
  return instruction.is_taken_iff_guard() && instruction.is_unpredicated();
}

class FlowGraphBuilder {
 public:
  FlowGraphBuilder(const Function& function, const Architecture& architecture,
                   CountEquations& equations)
      : instructions_(function.instructions),
        architecture_(architecture),
        equations_(equations),
        conserves_warps_(!architecture.is_before_volta()) {}

  std::vector<BasicBlock> build() && {
    find_blocks();
    for (std::size_t block = 0; block < blocks_.size(); ++block) add_edges_from(block);
    for (std::size_t block = 0; block < blocks_.size(); ++block) {
      if (!instructions_[blocks_[block].first].has_unseen_entries) conserve_at_entry(block);
    }
    equate_reconverged_warps();
    return std::move(blocks_);
  }

 private:
  using OpenBarriers = unsigned;  // a mask of convergence barriers

  struct Edge {
    std::size_t from = 0;  // a block
    Passage passage;
  };

  Passage unknown_passage() { return {equations_.add_unknown(), equations_.add_unknown()}; }

  void find_blocks() {
    for (std::size_t index = 0; const ProgramInstruction& instruction : instructions_) {
      if (instruction.starts_block)
        blocks_.push_back({.first = index, .passage = unknown_passage()});
      blocks_.back().last = index++;
      block_of_.push_back(blocks_.size() - 1);
      conserves_warps_ = conserves_warps_ && !is_one_of(*instruction.opcode, yielding_opcodes);
    }
    entries_.resize(blocks_.size() + 1);
  }

  // The block that a direct branch, call or BSSY names.
  [[nodiscard]] std::size_t target_of(std::size_t index) const {
    return block_of_[instructions_[index].target_index(architecture_, index).value()];
  }

  void add_edges_from(std::size_t block) {
    const Passage passage = blocks_[block].passage;
    const ProgramInstruction& last = instructions_[blocks_[block].last];
    if (last.flow() == Flow::branch || last.flow() == Flow::exit) return add_branch_edges(block);
    const bool jumps = last.flow() == Flow::ret || last.flow() == Flow::indirect_branch ||
                       last.flow() == Flow::pop_reconvergence;
    if (jumps && last.is_unpredicated()) return;
    // A callee's threads may exit there, or return apart.
    Passage onward = passage;
    if (last.ends_block(architecture_)) onward.warps = equations_.add_unknown();
    if (last.is_branch()) onward.threads = equations_.add_unknown();
    entries_[block + 1].push_back({block, onward});
  }

  void add_branch_edges(std::size_t index) {
    BasicBlock& block = blocks_[index];
    const ProgramInstruction& branch = instructions_[block.last];
    Passage taken = block.passage;
    if (!is_unconditional(branch)) {
      const bool may_split = branch.flow() == Flow::exit || branch.may_diverge();
      // BRA.DIV and its like do not count as divergent, but a guard can split a warp there too.
      const BasicBlock::Fork fork{
          .taken = unknown_passage(),
          .not_taken = unknown_passage(),
          .splits = may_split ? equations_.add_unknown() : CountEquations::zero,
          .conserves_warps = conserves_warps_ && (may_split || branch.bits.guard().is_constant())};
      equations_.equate({block.passage.threads}, {fork.taken.threads, fork.not_taken.threads});
      if (fork.conserves_warps) {
        equations_.equate({block.passage.warps, fork.splits},
                          {fork.taken.warps, fork.not_taken.warps});
      }
      entries_[index + 1].push_back({index, fork.not_taken});
      block.fork = fork;
      taken = fork.taken;
    }
    if (branch.flow() == Flow::exit) return;
    const std::size_t target = target_of(block.last);
    entries_[target].push_back({index, taken});
    // An unconditional branch backward is often the return from rarely run code at the end.
    for (std::size_t inside = target; block.fork && inside <= index; ++inside)
      ++blocks_[inside].loop_depth;
  }

  void conserve_at_entry(std::size_t block) {
    std::vector<Count> warps;
    std::vector<Count> threads;
    for (const Edge& edge : entries_[block]) {
      warps.push_back(edge.passage.warps);
      threads.push_back(edge.passage.threads);
    }
    equations_.equate({blocks_[block].passage.threads}, std::move(threads));
    if (conserves_warps_ && !may_merge_at(block))
      equations_.equate({blocks_[block].passage.warps}, std::move(warps));
  }

  [[nodiscard]] bool ends_in_divergent_branch(std::size_t block) const {
    const ProgramInstruction& last = instructions_[blocks_[block].last];
    return blocks_[block].fork && last.flow() == Flow::branch && last.may_diverge();
  }

  // One side of a divergent branch waits while the other runs, and the GPU may choose either. If
  // more of the warp then comes to wait at the same block, as at a loop's exit, they go on as one.
  [[nodiscard]] bool may_merge_at(std::size_t block) const {
    std::set<std::size_t> forks;
    for (const Edge& edge : entries_[block]) {
      if (ends_in_divergent_branch(edge.from)) forks.insert(edge.from);
    }
    return std::ranges::any_of(forks, [&](std::size_t fork) {
      const std::size_t other_side = block == fork + 1 ? target_of(blocks_[fork].last) : fork + 1;
      return other_side == block || can_reach_alone(other_side, forks);
    });
  }

  // Whether a part of a warp can get from `start` to the end of one of the `goals` without the
  // rest. It cannot pass a BAR, or a BSYNC unless it has run the BSSY itself.
  [[nodiscard]] bool can_reach_alone(std::size_t start, const std::set<std::size_t>& goals) const {
    std::set<std::pair<std::size_t, OpenBarriers>> seen;
    for (std::vector next{std::pair{start, OpenBarriers{}}}; !next.empty();) {
      const auto [block, opened_before] = next.back();
      next.pop_back();
      if (block == blocks_.size() || !seen.emplace(block, opened_before).second) continue;
      const std::optional<OpenBarriers> opened = run_alone(blocks_[block], opened_before);
      if (!opened) continue;
      const ProgramInstruction& last = instructions_[blocks_[block].last];
      if (goals.contains(block) || last.flow() == Flow::indirect_branch) return true;
      if (last.flow() == Flow::branch) next.emplace_back(target_of(blocks_[block].last), *opened);
      const bool leaves =
          is_unconditional(last) || (last.flow() == Flow::ret && last.is_unpredicated());
      if (!leaves) next.emplace_back(block + 1, *opened);
    }
    return false;
  }

  // Returns the barriers that are open after the block, or nothing if the part must wait in it.
  [[nodiscard]] std::optional<OpenBarriers> run_alone(const BasicBlock& block,
                                                      OpenBarriers opened) const {
    for (const ProgramInstruction& instruction : code_of(block)) {
      const OpenBarriers named = 1U << instruction.bits.get(convergence_barrier);
      if (instruction.flow() == Flow::set_reconvergence) opened |= named;
      if (instruction.bits.guard() != always) continue;
      if (*instruction.opcode == "BAR") return std::nullopt;
      if (*instruction.opcode != "BSYNC") continue;
      if ((opened & named) == 0) return std::nullopt;
      opened &= ~named;
    }
    return opened;
  }

  [[nodiscard]] std::span<const ProgramInstruction> code_of(const BasicBlock& block) const {
    return std::span(instructions_).first(block.last + 1).subspan(block.first);
  }

  // BSSY notes which threads are together, and the BSYNC before its target waits for all of them.
  // So as many warps leave the BSYNC as ran the BSSY, provided that no thread gets out between.
  void equate_reconverged_warps() {
    std::map<std::size_t, std::vector<std::size_t>> openers;  // by the block after the BSYNC
    for (std::size_t index = 0; conserves_warps_ && index < instructions_.size(); ++index) {
      if (instructions_[index].flow() == Flow::set_reconvergence)
        openers[target_of(index)].push_back(index);
    }
    for (const auto& [after, opening] : openers) {
      if (after == 0 || opening.size() != 1 || !is_closed_region(opening.front(), after - 1))
        continue;
      const Edge& edge = *std::ranges::find(entries_[after], after - 1, &Edge::from);
      equations_.equate({edge.passage.warps}, {blocks_[block_of_[opening.front()]].passage.warps});
    }
  }

  // Whether all paths from the BSSY at `opener` lead to a BSYNC at the end of the block `closer`,
  // and no other path does.
  [[nodiscard]] bool is_closed_region(std::size_t opener, std::size_t closer) const {
    const Instruction bssy = instructions_[opener].bits;
    const ProgramInstruction& bsync = instructions_[blocks_[closer].last];
    if (*bsync.opcode != "BSYNC" || bsync.bits.guard() != always || bssy.guard() != always ||
        bsync.bits.get(convergence_barrier) != bssy.get(convergence_barrier))
      return false;
    const std::size_t head = block_of_[opener];
    const auto region = blocks_reached(head, closer);
    if (!region || !region->contains(closer)) return false;
    const auto is_inside = [&](const Edge& edge) {
      return edge.from != closer && region->contains(edge.from);
    };
    return std::ranges::all_of(*region, [&](std::size_t block) {
      if (block == head) return std::ranges::none_of(entries_[block], is_inside);
      return std::ranges::all_of(entries_[block], is_inside) &&
             !instructions_[blocks_[block].first].has_unseen_entries;
    });
  }

  // The blocks that threads can reach from `start`, without passing the end of `stop` or, if there
  // is none, a return. Returns nothing if they may leave or regroup in any other way on the way.
  [[nodiscard]] std::optional<std::set<std::size_t>> blocks_reached(
      std::size_t start, std::optional<std::size_t> stop) const {
    std::set<std::size_t> reached;
    for (std::vector<std::size_t> next{start}; !next.empty();) {
      const std::size_t block = next.back();
      next.pop_back();
      if (!reached.insert(block).second) continue;
      if (block == blocks_.size() || !keeps_threads(blocks_[block], !stop)) return std::nullopt;
      const ProgramInstruction& last = instructions_[blocks_[block].last];
      if (block == stop || (last.flow() == Flow::ret && last.is_unpredicated())) continue;
      if (last.flow() == Flow::call) {
        // A callee's own calls are followed as if they were branches.
        const std::size_t callee = target_of(blocks_[block].last);
        if (stop && !blocks_reached(callee, std::nullopt)) return std::nullopt;
        if (!stop) next.push_back(callee);
      }
      if (last.flow() == Flow::branch) next.push_back(target_of(blocks_[block].last));
      if (!is_unconditional(last)) next.push_back(block + 1);
    }
    return reached;
  }

  [[nodiscard]] bool keeps_threads(const BasicBlock& block, bool in_callee) const {
    return std::ranges::none_of(code_of(block), [&](const ProgramInstruction& instruction) {
      if (instruction.flow() == Flow::ret) return !in_callee;
      if (*instruction.opcode == "CALL")
        return instruction.flow() != Flow::call || !instruction.is_direct();
      return is_one_of(*instruction.opcode, "EXIT BREAK BMOV WARPSYNC BRX BRXU");
    });
  }

  const std::vector<ProgramInstruction>& instructions_;
  const Architecture& architecture_;
  CountEquations& equations_;
  // A warp that yields lets its other parts run, and they may then merge anywhere. Before Volta,
  // nothing is assumed of how a warp regroups, so each block counts its own warps.
  bool conserves_warps_;
  std::vector<BasicBlock> blocks_;
  std::vector<std::size_t> block_of_;       // by instruction
  std::vector<std::vector<Edge>> entries_;  // by block, and one more for the end of the code
};

}  // namespace

std::vector<BasicBlock> build_flow_graph(const Function& function, const Architecture& architecture,
                                         CountEquations& equations) {
  return FlowGraphBuilder(function, architecture, equations).build();
}

}  // namespace warpmeter::sass
