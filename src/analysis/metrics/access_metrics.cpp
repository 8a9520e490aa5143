// The metrics that follow from the addresses of loads, stores and atomics.

#include <array>

#include "analysis/metrics/metrics.h"

namespace warpmeter::analysis {
namespace {

using Kinds = std::string_view;

Figures requests(const KernelAnalysis& launch, Kinds kinds) {
  return whole_figure(launch.sum(&AccessCount::requests, kinds));
}

Figures units(const KernelAnalysis& launch, Kinds kinds) {
  return whole_figure(launch.sum(&AccessCount::units, kinds));
}

Figures units_per_request(const KernelAnalysis& launch, Kinds kinds) {
  return ratio_figure(launch.sum(&AccessCount::units, kinds),
                      launch.sum(&AccessCount::requests, kinds));
}

Figures excess(const KernelAnalysis& launch, Kinds kinds) {
  return whole_figure(launch.sum(&AccessCount::units, kinds) -
                      launch.sum(&AccessCount::fewest, kinds));
}

Figures moved(const KernelAnalysis& launch, Kinds kinds) {
  return whole_figure(sector_size * launch.sum(&AccessCount::units, kinds));
}

Figures used(const KernelAnalysis& launch, Kinds kinds) {
  return whole_figure(launch.sum(&AccessCount::bytes, kinds));
}

template <unsigned UnitSize>
Figures efficiency(const KernelAnalysis& launch, Kinds kinds) {
  return ratio_figure(launch.sum(&AccessCount::bytes, kinds),
                      launch.sum(&AccessCount::units, kinds), 100.0 / UnitSize);
}

Figures spilled(const KernelAnalysis& launch, Kinds action) {
  std::uint64_t bytes = 0;
  for (const LaunchCounts::Access& access : launch.accesses) {
    if (access.spill && access.action_name == action) bytes += access.bytes;
  }
  return whole_figure(bytes);
}

// clang-format off
constexpr auto access_table = std::to_array<Metric>({
    {"global_load_requests", "l1tex__t_requests_pipe_lsu_mem_global_op_ld.sum", "request",
     "memory", requests, "global load",
     "Global loads in which some thread of a warp took part. cp.async is among them."},
    {"gld_transactions", "l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum", "sector", "memory",
     units, "global load",
     "The 32-byte sectors that global loads asked of L1."},
    {"gld_transactions_per_request",
     "l1tex__average_t_sectors_per_request_pipe_lsu_mem_global_op_ld.ratio", "sector/request",
     "memory access", units_per_request, "global load",
     "Sectors for each request of global loads."},
    {"gld_bytes", "l1tex__t_bytes_pipe_lsu_mem_global_op_ld.sum", "byte", "memory", moved,
     "global load",
     "The bytes that global loads moved, in whole sectors."},
    {"gld_bytes_used", "smsp__sass_data_bytes_mem_global_op_ld.sum", "byte", "memory", used,
     "global load",
     "The bytes that global loads were for. One that several threads of a warp share counts "
     "once."},
    {"gld_efficiency", "smsp__sass_average_data_bytes_per_sector_mem_global_op_ld.pct", "%",
     "memory access", efficiency<sector_size>, "global load",
     "The bytes that global loads used, against those that they moved."},
    {"global_store_requests", "l1tex__t_requests_pipe_lsu_mem_global_op_st.sum", "request",
     "memory", requests, "global store",
     "Global stores in which some thread of a warp took part."},
    {"gst_transactions", "l1tex__t_sectors_pipe_lsu_mem_global_op_st.sum", "sector", "memory",
     units, "global store",
     "The 32-byte sectors that global stores asked of L1."},
    {"gst_transactions_per_request",
     "l1tex__average_t_sectors_per_request_pipe_lsu_mem_global_op_st.ratio", "sector/request",
     "memory access", units_per_request, "global store",
     "Sectors for each request of global stores."},
    {"gst_bytes", "l1tex__t_bytes_pipe_lsu_mem_global_op_st.sum", "byte", "memory", moved,
     "global store",
     "The bytes that global stores moved, in whole sectors."},
    {"gst_bytes_used", "smsp__sass_data_bytes_mem_global_op_st.sum", "byte", "memory", used,
     "global store",
     "The bytes that global stores were for. One that several threads of a warp share counts "
     "once."},
    {"gst_efficiency", "smsp__sass_average_data_bytes_per_sector_mem_global_op_st.pct", "%",
     "memory access", efficiency<sector_size>, "global store",
     "The bytes that global stores used, against those that they moved."},
    {"global_atomic_requests", "l1tex__t_requests_pipe_lsu_mem_global_op_atom.sum", "request",
     "memory", requests, "global atomic",
     "Global atomics with a result in which some thread of a warp took part."},
    {"global_atomic_transactions", "l1tex__t_sectors_pipe_lsu_mem_global_op_atom.sum", "sector",
     "memory", units, "global atomic",
     "The 32-byte sectors that global atomics with a result asked of L1."},
    {"global_atomic_transactions_per_request",
     "l1tex__average_t_sectors_per_request_pipe_lsu_mem_global_op_atom.ratio", "sector/request",
     "memory", units_per_request, "global atomic",
     "Sectors for each request of global atomics with a result."},
    {"global_atomic_efficiency", "", "%", "memory", efficiency<sector_size>, "global atomic",
     "The bytes that global atomics with a result used, against those that they moved."},
    {"global_reduction_requests", "l1tex__t_requests_pipe_lsu_mem_global_op_red.sum", "request",
     "memory", requests, "global reduction",
     "Global atomics with no result in which some thread of a warp took part."},
    {"global_reduction_transactions", "l1tex__t_sectors_pipe_lsu_mem_global_op_red.sum", "sector",
     "memory", units, "global reduction",
     "The 32-byte sectors that global atomics with no result asked of L1."},
    {"global_reduction_transactions_per_request",
     "l1tex__average_t_sectors_per_request_pipe_lsu_mem_global_op_red.ratio", "sector/request",
     "memory", units_per_request, "global reduction",
     "Sectors for each request of global atomics with no result."},
    {"global_reduction_efficiency", "", "%", "memory", efficiency<sector_size>, "global reduction",
     "The bytes that global atomics with no result used, against those that they moved."},
    {"local_load_requests", "l1tex__t_requests_pipe_lsu_mem_local_op_ld.sum", "request", "memory",
     requests, "local load",
     "Local loads by warps, one for each word of a wide one."},
    {"local_load_transactions", "l1tex__t_sectors_pipe_lsu_mem_local_op_ld.sum", "sector",
     "memory", units, "local load",
     "The 32-byte sectors that local loads asked of L1."},
    {"local_load_transactions_per_request",
     "l1tex__average_t_sectors_per_request_pipe_lsu_mem_local_op_ld.ratio", "sector/request",
     "memory", units_per_request, "local load",
     "Sectors for each request of local loads."},
    {"local_load_efficiency", "smsp__sass_average_data_bytes_per_sector_mem_local_op_ld.pct", "%",
     "memory", efficiency<sector_size>, "local load",
     "The bytes that local loads used, against those that they moved."},
    {"local_store_requests", "l1tex__t_requests_pipe_lsu_mem_local_op_st.sum", "request", "memory",
     requests, "local store",
     "Local stores by warps, one for each word of a wide one."},
    {"local_store_transactions", "l1tex__t_sectors_pipe_lsu_mem_local_op_st.sum", "sector",
     "memory", units, "local store",
     "The 32-byte sectors that local stores asked of L1."},
    {"local_store_transactions_per_request",
     "l1tex__average_t_sectors_per_request_pipe_lsu_mem_local_op_st.ratio", "sector/request",
     "memory", units_per_request, "local store",
     "Sectors for each request of local stores."},
    {"local_store_efficiency", "smsp__sass_average_data_bytes_per_sector_mem_local_op_st.pct", "%",
     "memory", efficiency<sector_size>, "local store",
     "The bytes that local stores used, against those that they moved."},
    {"atomic_transactions", "", "sector", "memory", units, "global atomic reduction",
     "The sectors of all global atomics. Threads on one address each take their own."},
    {"atomic_transactions_per_request", "", "sector/request", "memory", units_per_request,
     "global atomic reduction",
     "Sectors for each request of all global atomics."},
    {"shared_load_requests", "", "request", "memory", requests, "shared load",
     "Shared loads in which some thread of a warp took part, ldmatrix included."},
    {"shared_load_transactions", "l1tex__data_pipe_lsu_wavefronts_mem_shared_op_ld.sum",
     "wavefront", "memory", units, "shared load",
     "The passes through the banks that shared loads took."},
    {"shared_load_transactions_per_request", "", "wavefront/request", "memory access",
     units_per_request, "shared load",
     "Wavefronts for each request of shared loads."},
    {"shared_ld_bank_conflict", "l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_ld.sum",
     "conflict", "memory access", excess, "shared load",
     "The wavefronts of shared loads that were due to bank conflicts."},
    {"shared_store_requests", "", "request", "memory", requests, "shared store",
     "Shared stores in which some thread of a warp took part, stmatrix included and cp.async "
     "not."},
    {"shared_store_transactions", "l1tex__data_pipe_lsu_wavefronts_mem_shared_op_st.sum",
     "wavefront", "memory", units, "shared store",
     "The passes through the banks that shared stores took."},
    {"shared_store_transactions_per_request", "", "wavefront/request", "memory access",
     units_per_request, "shared store",
     "Wavefronts for each request of shared stores."},
    {"shared_st_bank_conflict", "l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_st.sum",
     "conflict", "memory access", excess, "shared store",
     "The wavefronts of shared stores that were due to bank conflicts."},
    {"shared_atomic_requests", "", "request", "memory", requests, "shared atomic",
     "Shared atomics in which some thread of a warp took part."},
    {"shared_atomic_transactions", "l1tex__data_pipe_lsu_wavefronts_mem_shared_op_atom.sum",
     "wavefront", "memory", units, "shared atomic",
     "The passes through the banks that shared atomics took."},
    {"shared_atomic_transactions_per_request", "", "wavefront/request", "memory",
     units_per_request, "shared atomic",
     "Wavefronts for each request of shared atomics."},
    {"shared_atom_bank_conflict", "l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_atom.sum",
     "conflict", "memory", excess, "shared atomic",
     "The wavefronts of shared atomics that were due to bank conflicts."},
    {"shared_efficiency", "smsp__sass_average_data_bytes_per_wavefront_mem_shared.pct", "%",
     "memory", efficiency<wavefront_size>, "shared load store atomic",
     "The bytes that shared accesses used, against the 128 that a wavefront can carry."},
    {"spill_load_bytes", "", "byte", "memory access", spilled, "load",
     "The bytes that threads fetched back from the stack, having spilled them."},
    {"spill_store_bytes", "", "byte", "memory access", spilled, "store",
     "The bytes that threads put on the stack for want of registers."},
});
// clang-format on

}  // namespace

std::span<const Metric> access_metrics() { return access_table; }

}  // namespace warpmeter::analysis
