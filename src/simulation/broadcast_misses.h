// Lets the warps of a thread block wait for each other's misses in L1.
//
// Where they all read the same addresses, as in a loop over particles or coefficients, only the
// first to come misses. The others count as hits, but wait as long unless they have fallen behind.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <vector>

namespace warpmeter::simulation {

// Each thread block has one of these.
class BroadcastMisses {
 public:
  // Returns when the data of this warp's next execution of the instruction arrives. It is unset if
  // the warp is the first of its group of `sharers` to ask, and the caller must then set it.
  std::optional<double>& next_fill(std::uint32_t instruction, std::size_t warp, unsigned sharers) {
    const std::size_t trip = trips_[{instruction, warp}]++;
    std::vector<std::optional<double>>& fills = fills_[{instruction, warp / sharers}];
    fills.resize(std::max(fills.size(), trip + 1));
    return fills[trip];
  }

 private:
  using Key = std::pair<std::uint32_t, std::size_t>;  // an instruction, and a warp or a group

  std::map<Key, std::size_t> trips_;
  std::map<Key, std::vector<std::optional<double>>> fills_;  // by trip
};

}  // namespace warpmeter::simulation
