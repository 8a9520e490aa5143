// Linear equations between execution counts. While probes are planned, they tell which counts
// already follow from those that are measured. After a launch, they give the values.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace warpmeter::sass {

// Identifies one count, such as the threads that enter a basic block.
using Count = std::uint32_t;

class CountEquations {
 public:
  static constexpr Count zero = 0;

  Count add_unknown();
  // States that the counts on the left add up to the same as those on the right.
  void equate(std::vector<Count> left, std::vector<Count> right);
  // Makes a count known, along with every count that then follows.
  void mark_measured(Count count);

  [[nodiscard]] bool is_known(Count count) const { return known_[count]; }
  [[nodiscard]] std::size_t size() const { return known_.size(); }

  // `values` has an entry for each count. Given the measured ones, fills in those that follow.
  // Returns false if the measurements contradict each other.
  [[nodiscard]] bool solve(std::span<std::int64_t> values) const;

 private:
  struct Equation {
    std::vector<Count> left;
    std::vector<Count> right;
    std::size_t unknowns = 0;
  };

  // A count, and the equation in which it was the last unknown.
  struct Step {
    Count count = 0;
    std::size_t equation = 0;
  };

  void propagate(std::vector<std::size_t> equations);
  void learn(Count count, std::vector<std::size_t>& affected);

  std::vector<bool> known_{true};
  std::vector<std::vector<std::size_t>> equations_of_{{}};  // by count, while it is unknown
  std::vector<Equation> equations_;
  std::vector<Step> steps_;
};

}  // namespace warpmeter::sass
