#include "sass/count_equations.h"

#include <algorithm>
#include <utility>

namespace warpmeter::sass {

Count CountEquations::add_unknown() {
  known_.push_back(false);
  equations_of_.emplace_back();
  return static_cast<Count>(known_.size() - 1);
}

void CountEquations::equate(std::vector<Count> left, std::vector<Count> right) {
  const std::size_t index = equations_.size();
  Equation& equation = equations_.emplace_back(Equation{std::move(left), std::move(right)});
  for (const std::vector<Count>* side : {&equation.left, &equation.right}) {
    for (const Count count : *side) {
      if (known_[count]) continue;
      equations_of_[count].push_back(index);
      ++equation.unknowns;
    }
  }
  propagate({index});
}

void CountEquations::mark_measured(Count count) {
  std::vector<std::size_t> affected;
  learn(count, affected);
  propagate(std::move(affected));
}

void CountEquations::learn(Count count, std::vector<std::size_t>& affected) {
  known_[count] = true;
  for (const std::size_t index : std::exchange(equations_of_[count], {})) {
    --equations_[index].unknowns;
    affected.push_back(index);
  }
}

void CountEquations::propagate(std::vector<std::size_t> equations) {
  const auto is_unknown = [this](Count count) { return !known_[count]; };
  while (!equations.empty()) {
    const std::size_t index = equations.back();
    equations.pop_back();
    const Equation& equation = equations_[index];
    if (equation.unknowns != 1) continue;
    const std::vector<Count>& side =
        std::ranges::any_of(equation.left, is_unknown) ? equation.left : equation.right;
    steps_.push_back({*std::ranges::find_if(side, is_unknown), index});
    learn(steps_.back().count, equations);
  }
}

bool CountEquations::solve(std::span<std::int64_t> values) const {
  const auto excess_on_left = [&](const Equation& equation) {
    std::uint64_t excess = 0;  // unsigned, so that it may wrap
    for (const Count count : equation.left) excess += values[count];
    for (const Count count : equation.right) excess -= values[count];
    return static_cast<std::int64_t>(excess);
  };
  for (const auto& [count, index] : steps_) {
    const Equation& equation = equations_[index];
    const std::int64_t excess = excess_on_left(equation);
    values[count] += std::ranges::count(equation.left, count) > 0 ? -excess : excess;
  }
  return std::ranges::all_of(values, [](std::int64_t value) { return value >= 0; }) &&
         std::ranges::all_of(equations_, [&](const Equation& equation) {
           return equation.unknowns > 0 || excess_on_left(equation) == 0;
         });
}

}  // namespace warpmeter::sass
