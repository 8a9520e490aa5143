#include "model/rank.h"

#include <utility>

#include "base/units.h"

namespace warpmeter {
namespace {

std::optional<std::uint32_t> rank_from(auto value_of) {
  const auto number = [&](const char* name) -> std::optional<std::uint32_t> {
    const auto value = parse_integer(value_of(name));
    if (value && std::in_range<std::uint32_t>(*value)) return *value;
    return std::nullopt;
  };
  // The innermost launcher takes priority: srun may start mpirun, and either may start torchrun.
  for (const char* name : {"RANK", "OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK"}) {
    if (const auto rank = number(name)) return rank;
  }
  // Slurm also sets SLURM_PROCID for a batch script, which is not a task of a job step.
  return number("SLURM_STEP_NUM_TASKS") > 1U ? number("SLURM_PROCID") : std::nullopt;
}

}  // namespace

std::optional<std::uint32_t> rank_in(const Environment& variables) {
  return rank_from(
      [&](const char* name) { return variables.contains(name) ? variables.at(name) : ""; });
}

std::optional<std::uint32_t> rank_of_this_process() {
  return rank_from([](const char* name) { return get_variable(name).value_or(""); });
}

bool is_only_rank() {
  for (const char* name :
       {"WORLD_SIZE", "OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"}) {
    if (const auto size = get_variable(name)) return size == "1";
  }
  return false;
}

}  // namespace warpmeter
