// The metrics that follow from a launch's shape, or from its counts and its duration.

#include <array>
#include <functional>

#include "analysis/metrics/metrics.h"
#include "analysis/metrics/occupancy.h"
#include "analysis/metrics/roofline.h"

namespace warpmeter::analysis {
namespace {

// Large numbers need no decimals.
Figures rounded(std::optional<double> value, std::string_view unit = {}) {
  if (!value) return {{.unit = unit}};
  const bool whole = std::abs(*value) >= 1000 || *value == std::trunc(*value);
  return {{{}, whole ? exact_cell(std::round(*value)) : Decimal{*value, *value < 1 ? 3 : 2}, unit}};
}

template <auto Part>
Figures of_occupancy(const KernelAnalysis& launch, std::string_view /*operands*/) {
  const auto occupancy = occupancy_of(launch.kernel, launch.device);
  return occupancy ? rounded(std::invoke(Part, *occupancy)) : Figures{{}};
}

// Only the timeline has the registers and the shared memory.
template <auto Part>
Figures resource(const KernelAnalysis& launch, std::string_view /*operands*/) {
  return launch.kernel.registers > 0 ? whole_figure(std::invoke(Part, launch.kernel)) : Figures{{}};
}

Figures thread_count(const KernelAnalysis& launch, std::string_view /*operands*/) {
  return rounded(launch.kernel.grid.size() * launch.kernel.block.size());
}

Figures sm_count(const KernelAnalysis& launch, std::string_view /*operands*/) {
  return launch.device.sm_count > 0 ? whole_figure(launch.device.sm_count) : Figures{{}};
}

template <Dim3 Shape::* Which>
Figures volume_of(const KernelAnalysis& launch, std::string_view /*operands*/) {
  return rounded((launch.kernel.*Which).size());
}

Figures clean_duration(const KernelAnalysis& launch, std::string_view /*operands*/) {
  return rounded(launch.duration);
}

template <auto Part>
Figures of_roofline(const KernelAnalysis& launch, std::string_view unit_at_dram) {
  const Roofline roofline = roofline_of(launch);
  return rounded(std::invoke(Part, roofline), roofline.at_dram ? unit_at_dram : "");
}

template <std::uint64_t AccessCount::* Measure, unsigned Bytes>
Figures throughput(const KernelAnalysis& launch, std::string_view kinds) {
  if (!launch.has_accesses() || launch.duration.value_or(0) <= 0) return {{}};
  return rounded(1e9 * Bytes * static_cast<double>(launch.sum(Measure, kinds)) /
                 launch.duration.value_or(1));
}

// clang-format off
constexpr auto shape_table = std::to_array<Metric>({
    {"theoretical_occupancy", "sm__maximum_warps_per_active_cycle_pct", "%", "launch",
     of_occupancy<&Occupancy::percent>, "",
     "The share of an SM's warps that its blocks can fill."},
    {"theoretical_warps", "sm__maximum_warps_avg_per_active_cycle", "warp", "launch",
     of_occupancy<&Occupancy::warps>, "",
     "How many warps that is."},
    {"occupancy_limit_registers", "launch__occupancy_limit_registers", "block", "launch",
     of_occupancy<&Occupancy::by_registers>, "",
     "The blocks that an SM has registers for. The least of these four limits holds."},
    {"occupancy_limit_shared_mem", "launch__occupancy_limit_shared_mem", "block", "launch",
     of_occupancy<&Occupancy::by_shared_memory>, "",
     "The blocks that an SM has shared memory for, if all of it may be used."},
    {"occupancy_limit_warps", "launch__occupancy_limit_warps", "block", "launch",
     of_occupancy<&Occupancy::by_warps>, "",
     "The blocks whose warps an SM can hold."},
    {"occupancy_limit_blocks", "launch__occupancy_limit_blocks", "block", "launch",
     of_occupancy<&Occupancy::by_blocks>, "",
     "The blocks that an SM can hold, of any size."},
    {"waves", "launch__waves_per_multiprocessor", "wave", "launch",
     of_occupancy<&Occupancy::waves>, "",
     "How many times over the grid fills the GPU."},
    {"tail", "", "%", "launch", of_occupancy<&Occupancy::tail_percent>, "",
     "The share of all the waves that the last one leaves empty."},
    {"registers", "launch__registers_per_thread", "register", "launch",
     resource<&Shape::registers>, "",
     "For each thread."},
    {"shared_memory", "launch__shared_mem_per_block", "byte", "launch",
     resource<&Shape::shared>, "",
     "For each block, static and dynamic."},
    {"static_shared_memory", "launch__shared_mem_per_block_static", "byte", "launch",
     resource<&Shape::static_shared>, "",
     "The part that the kernel declares."},
    {"dynamic_shared_memory", "launch__shared_mem_per_block_dynamic", "byte", "launch",
     resource<&Shape::dynamic_shared>, "",
     "The part that the launch asks for."},
    {"grid_size", "launch__grid_size", "block", "launch", volume_of<&Shape::grid>, "",
     "The blocks that were launched."},
    {"block_size", "launch__block_size", "thread", "launch", volume_of<&Shape::block>, "",
     "The threads of each."},
    {"thread_count", "launch__thread_count", "thread", "launch", thread_count, "",
     "The threads of all."},
    {"sm_count", "launch__sm_count", "SM", "launch", sm_count, "",
     "The SMs of the GPU."},
});

constexpr auto timed_table = std::to_array<Metric>({
    {"duration", "gpu__time_duration.sum", "ns", "roofline sol", clean_duration, "",
     "Its time without probes: that of running it again, or else the median of its like."},
    {"flops_per_second", "", "flop/s", "roofline", of_roofline<&Roofline::flop_rate>, "",
     "Operations of every precision, tensor cores included."},
    {"bytes_per_second", "", "L1 byte/s", "roofline", of_roofline<&Roofline::byte_rate>,
     "DRAM byte/s",
     "Global and local bytes, as asked of L1. If dram_read_bytes and dram_write_bytes were "
     "measured, it is those, and the unit says so."},
    {"arithmetic_intensity", "", "flop/L1 byte", "roofline", of_roofline<&Roofline::intensity>,
     "flop/DRAM byte",
     "Those operations for each of those bytes."},
    {"compute_share", "", "%", "roofline", of_roofline<&Roofline::compute_share>, "",
     "Its flops against the GPU's peak for their precisions, at the highest clock."},
    {"memory_share", "", "%", "roofline", of_roofline<&Roofline::memory_share>, "",
     "Its bytes against the peak of DRAM. Caches can take bytes at L1 past 100."},
    {"gld_throughput", "l1tex__t_bytes_pipe_lsu_mem_global_op_ld.sum.per_second", "byte/s",
     "throughput", throughput<&AccessCount::units, sector_size>, "global load",
     "The bytes that global loads moved, in whole sectors."},
    {"gst_throughput", "l1tex__t_bytes_pipe_lsu_mem_global_op_st.sum.per_second", "byte/s",
     "throughput", throughput<&AccessCount::units, sector_size>, "global store",
     "The bytes that global stores moved, in whole sectors."},
    {"local_load_throughput", "l1tex__t_bytes_pipe_lsu_mem_local_op_ld.sum.per_second", "byte/s",
     "throughput", throughput<&AccessCount::units, sector_size>, "local load",
     "The bytes that local loads moved, in whole sectors."},
    {"local_store_throughput", "l1tex__t_bytes_pipe_lsu_mem_local_op_st.sum.per_second", "byte/s",
     "throughput", throughput<&AccessCount::units, sector_size>, "local store",
     "The bytes that local stores moved, in whole sectors."},
    {"gld_requested_throughput", "", "byte/s", "throughput", throughput<&AccessCount::bytes, 1>,
     "global load",
     "The bytes that global loads were for."},
    {"gst_requested_throughput", "", "byte/s", "throughput", throughput<&AccessCount::bytes, 1>,
     "global store",
     "The bytes that global stores were for."},
});
// clang-format on

}  // namespace

std::span<const Metric> shape_metrics() { return shape_table; }
std::span<const Metric> time_metrics() { return timed_table; }

}  // namespace warpmeter::analysis
