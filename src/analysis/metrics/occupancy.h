// How much of a GPU a launch can fill, by its shape alone.
#pragma once

#include "analysis/table.h"
#include "report/profile.h"

namespace warpmeter::analysis {

struct Occupancy {
  double percent = 0;           // of the warps that an SM can hold
  std::string limited_by;       // "registers", "shared memory", "block size"; empty at 100%
  std::optional<double> waves;  // how many times over the grid fills the GPU
  double warps = 0;             // that it fills an SM with
  // How many blocks an SM has room for, by each of its resources.
  double by_registers = 0;
  double by_shared_memory = 0;
  double by_warps = 0;
  double by_blocks = 0;

  // The share of all the waves that the last one leaves empty.
  [[nodiscard]] std::optional<double> tail_percent() const {
    return waves > 0 ? std::optional(100 * (1 - *waves / std::ceil(*waves))) : std::nullopt;
  }
};

// None if the shape or the GPU is not known well enough.
std::optional<Occupancy> occupancy_of(const Shape& shape, const Device& device);

// The launches of one kernel that have one shape, on one kind of GPU.
struct ShapeSummary {
  Shape shape;
  std::int64_t launches = 0;
  std::optional<std::int64_t> time;
  std::optional<Occupancy> occupancy;
};

// The costliest first.
std::vector<ShapeSummary> summarize_shapes(const report::Profile& profile);

Table kernel_occupancy(const report::Profile& profile);

}  // namespace warpmeter::analysis
