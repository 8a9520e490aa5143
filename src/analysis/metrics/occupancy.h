// Theoretical occupancy: how much of a GPU a launch can fill, given only its shape.
#pragma once

#include <span>

#include "analysis/table.h"
#include "report/profile.h"

namespace warpmeter::analysis {

enum class OccupancyLimit : std::uint8_t { registers, shared_memory, block_size };
std::string_view label(OccupancyLimit limit);
// Returns, for example, "registers and shared memory".
std::string label(std::span<const OccupancyLimit> limits);

struct Occupancy {
  double percent = 0;                      // of the most warps that an SM can hold
  std::vector<OccupancyLimit> limited_by;  // empty at 100%
  std::optional<double> waves;             // how many times the grid fills the whole GPU
  double warps = 0;                        // the resident warps on a full SM
  // The blocks per SM that each resource allows. The smallest of these applies.
  double by_registers = 0;
  double by_shared_memory = 0;
  double by_warps = 0;
  double by_blocks = 0;

  // The tail effect: the unused part of the last wave, as a percentage of all the waves.
  [[nodiscard]] std::optional<double> tail_percent() const {
    return waves > 0 ? std::optional(100 * (1 - *waves / std::ceil(*waves))) : std::nullopt;
  }
};

// Returns nullopt if the GPU's architecture is unknown, or the shape is incomplete or does not fit
// on an SM.
std::optional<Occupancy> occupancy_of(const Shape& shape, const Device& device);

// The launches of one kernel and shape on one model of GPU.
struct ShapeSummary {
  Shape shape;
  std::int64_t launches = 0;
  std::optional<std::int64_t> time;  // the total, in nanoseconds
  std::optional<Occupancy> occupancy;
};

// Returns them in descending order of time.
std::vector<ShapeSummary> summarize_shapes(const report::Profile& profile);

Table kernel_occupancy(const report::Profile& profile);

}  // namespace warpmeter::analysis
