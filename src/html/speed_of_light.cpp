// The page's data on what limits a launch: the loads of its units and pipes, and its occupancy.

#include <algorithm>
#include <array>
#include <utility>

#include "analysis/metrics/limiter.h"
#include "analysis/metrics/occupancy.h"
#include "html/content.h"

namespace warpmeter::html {
namespace {

using analysis::Limiter;
using analysis::Load;
using analysis::Unit;
using analysis::ValueSource;
using simulation::Pipe;

struct PipeRow {
  Pipe pipe;
  std::string_view name;
  bool only_if_busiest = false;
};

constexpr auto pipe_rows = std::to_array<PipeRow>({
    {Pipe::tensor, "Tensor"},
    {Pipe::fma, "FMA"},
    {Pipe::alu, "ALU"},
    {Pipe::mufu, "MUFU"},
    {Pipe::fp64, "FP64"},
    {Pipe::lsu, "Load and store"},
    {Pipe::adu, "ADU", true},
    {Pipe::uniform, "Uniform", true},
    {Pipe::issue, "Issue"},
});

Json load_json(const Load& load, ValueSource source, bool limits) {
  // A lower bound that rounds to 0% says nothing.
  const bool is_known = load.value() || load.low >= 0.5;
  return {{"percent", is_known ? Json(std::min(load.low, 100.0)) : Json()},
          {"atLeast", !load.value()},
          {"source", label(source)},
          {"limits", limits}};
}

Json unit_json(const Limiter& limiter, Unit unit) {
  return load_json(limiter.loads[unit], limiter.source, limiter.names(unit));
}

Json pipes_json(const analysis::KernelAnalysis& launch, const Limiter& limiter) {
  Json rows = Json::array();
  const auto modelled = speed_of_light(launch);
  if (!modelled || limiter.source == ValueSource::missing) return rows;
  simulation::PipeCycles pipes = modelled->pipes;
  pipes[Pipe::fma] = std::max(pipes[Pipe::fma], std::exchange(pipes[Pipe::fma_heavy], 0));
  for (const auto& [pipe, name, only_if_busiest] : pipe_rows) {
    const bool is_busiest = pipe == pipes.busiest();
    if (only_if_busiest && !is_busiest) continue;
    const double percent = 100 * pipes[pipe] / modelled->elapsed_cycles;
    // Only unseen tensor work leaves the compute load without a value.
    const bool is_bound = pipe == Pipe::tensor && !modelled->loads[Unit::compute].value();
    rows.push_back(
        {{"name", name},
         {"load", load_json({percent, is_bound ? percent + 100 : percent}, ValueSource::modelled,
                            is_busiest && limiter.names(Unit::compute))}});
  }
  return rows;
}

}  // namespace

Json limiter_json(const analysis::KernelAnalysis& launch) {
  const Limiter limiter = limiter_of(launch);
  if (limiter.kind == Limiter::Kind::unknown) return {};
  if (limiter.kind != Limiter::Kind::unit) return {{"name", limiter.name()}, {"load", nullptr}};
  constexpr std::array names{"compute", "L1", "L2", "DRAM"};
  return {{"name", names.at(static_cast<std::size_t>(limiter.unit))},
          {"load", unit_json(limiter, limiter.unit)}};
}

Json speed_of_light_json(const analysis::KernelAnalysis& launch) {
  const Limiter limiter = limiter_of(launch);
  if (limiter.source == ValueSource::missing && !launch.residency) return {};
  const auto theoretical = analysis::occupancy_of(launch.kernel, launch.device);
  return {{"loads",
           {{"compute", unit_json(limiter, Unit::compute)},
            {"l1", unit_json(limiter, Unit::l1)},
            {"l2", unit_json(limiter, Unit::l2)},
            {"dram", unit_json(limiter, Unit::dram)}}},
          {"pipes", pipes_json(launch, limiter)},
          {"clock", reading_json(reading_of(launch, "sm_clock"))},
          {"occupancy", reading_json(reading_of(launch, "achieved_occupancy"))},
          {"theoreticalOccupancy", theoretical ? Json(theoretical->percent) : Json()},
          {"tail", reading_json(reading_of(launch, "achieved_tail"))},
          {"imbalance", reading_json(reading_of(launch, "sm_imbalance"))}};
}

}  // namespace warpmeter::html
