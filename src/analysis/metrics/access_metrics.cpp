// The metrics that are computed from the addresses of loads, stores and atomics.

#include <array>

#include "analysis/metrics/metrics.h"

namespace warpmeter::analysis {
namespace {

ComputedValues requests(const KernelAnalysis& launch, AccessKinds kinds) {
  return integer_value(launch.sum(&AccessCount::requests, kinds));
}

// nvprof's "transaction" is a sector of global or local memory, or a wavefront of shared memory.
ComputedValues transactions(const KernelAnalysis& launch, AccessKinds kinds) {
  return integer_value(launch.sum(&AccessCount::units, kinds));
}

ComputedValues transactions_per_request(const KernelAnalysis& launch, AccessKinds kinds) {
  return ratio_value(launch.sum(&AccessCount::units, kinds),
                     launch.sum(&AccessCount::requests, kinds));
}

ComputedValues bank_conflicts(const KernelAnalysis& launch, AccessKinds kinds) {
  return integer_value(launch.sum(&AccessCount::units, kinds) -
                       launch.sum(&AccessCount::fewest, kinds));
}

ComputedValues bytes_moved(const KernelAnalysis& launch, AccessKinds kinds) {
  return integer_value(sass::sector_bytes * launch.sum(&AccessCount::units, kinds));
}

ComputedValues bytes_used(const KernelAnalysis& launch, AccessKinds kinds) {
  return integer_value(launch.sum(&AccessCount::bytes, kinds));
}

template <unsigned TransactionBytes>
ComputedValues efficiency(const KernelAnalysis& launch, AccessKinds kinds) {
  return ratio_value(launch.sum(&AccessCount::bytes, kinds), launch.sum(&AccessCount::units, kinds),
                     100.0 / TransactionBytes);
}

template <Action LoadOrStore>
ComputedValues spilled_bytes(const KernelAnalysis& launch) {
  std::uint64_t bytes = 0;
  for (const LaunchCounts::Access& access : launch.accesses) {
    if (access.spill && access.kind.action == LoadOrStore) bytes += access.bytes;
  }
  return integer_value(bytes);
}

// Traffic is a cost, so less is better. The bytes used are the useful part of it, and have no
// direction: using more of the same sectors is an improvement.
// clang-format off
constexpr auto access_table = std::to_array<Metric>({
    {"global_load_requests", "l1tex__t_requests_pipe_lsu_mem_global_op_ld.sum", "request",
     Better::lower, "memory", {requests, global_loads},
     "Global load requests: warp instructions in which at least one thread took part, including "
     "cp.async."},
    {"gld_transactions", "l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum", "sector", Better::lower,
     "memory", {transactions, global_loads},
     "The 32-byte sectors that global loads requested from L1."},
    {"gld_transactions_per_request",
     "l1tex__average_t_sectors_per_request_pipe_lsu_mem_global_op_ld.ratio", "sector/request",
     Better::lower, "memory access", {transactions_per_request, global_loads},
     "Sectors per global load request."},
    {"gld_bytes", "l1tex__t_bytes_pipe_lsu_mem_global_op_ld.sum", "byte", Better::lower, "memory",
     {bytes_moved, global_loads},
     "The bytes that global loads moved, in whole sectors."},
    {"gld_bytes_used", "smsp__sass_data_bytes_mem_global_op_ld.sum", "byte", Better::neither,
     "memory", {bytes_used, global_loads},
     "The bytes that global loads used. A byte that several threads of a warp access counts "
     "once."},
    {"gld_efficiency", "smsp__sass_average_data_bytes_per_sector_mem_global_op_ld.pct", "%",
     Better::higher, "memory access", {efficiency<sass::sector_bytes>, global_loads},
     "The bytes that global loads used, as a percentage of the bytes that they moved."},
    {"global_store_requests", "l1tex__t_requests_pipe_lsu_mem_global_op_st.sum", "request",
     Better::lower, "memory", {requests, global_stores},
     "Global store requests: warp instructions in which at least one thread took part."},
    {"gst_transactions", "l1tex__t_sectors_pipe_lsu_mem_global_op_st.sum", "sector", Better::lower,
     "memory", {transactions, global_stores},
     "The 32-byte sectors that global stores requested from L1."},
    {"gst_transactions_per_request",
     "l1tex__average_t_sectors_per_request_pipe_lsu_mem_global_op_st.ratio", "sector/request",
     Better::lower, "memory access", {transactions_per_request, global_stores},
     "Sectors per global store request."},
    {"gst_bytes", "l1tex__t_bytes_pipe_lsu_mem_global_op_st.sum", "byte", Better::lower, "memory",
     {bytes_moved, global_stores},
     "The bytes that global stores moved, in whole sectors."},
    {"gst_bytes_used", "smsp__sass_data_bytes_mem_global_op_st.sum", "byte", Better::neither,
     "memory", {bytes_used, global_stores},
     "The bytes that global stores used. A byte that several threads of a warp access counts "
     "once."},
    {"gst_efficiency", "smsp__sass_average_data_bytes_per_sector_mem_global_op_st.pct", "%",
     Better::higher, "memory access", {efficiency<sass::sector_bytes>, global_stores},
     "The bytes that global stores used, as a percentage of the bytes that they moved."},
    {"global_atomic_requests", "l1tex__t_requests_pipe_lsu_mem_global_op_atom.sum", "request",
     Better::lower, "memory", {requests, global_atomics},
     "Global atomic requests: warp instructions that return a result, and in which at least one "
     "thread took part."},
    {"global_atomic_transactions", "l1tex__t_sectors_pipe_lsu_mem_global_op_atom.sum", "sector",
     Better::lower, "memory", {transactions, global_atomics},
     "The 32-byte sectors that global atomics requested from L1."},
    {"global_atomic_transactions_per_request",
     "l1tex__average_t_sectors_per_request_pipe_lsu_mem_global_op_atom.ratio", "sector/request",
     Better::lower, "memory", {transactions_per_request, global_atomics},
     "Sectors per global atomic request."},
    {"global_atomic_efficiency", "", "%", Better::higher, "memory",
     {efficiency<sass::sector_bytes>, global_atomics},
     "The bytes that global atomics used, as a percentage of the bytes that they moved."},
    {"global_reduction_requests", "l1tex__t_requests_pipe_lsu_mem_global_op_red.sum", "request",
     Better::lower, "memory", {requests, global_reductions},
     "Global reduction requests: warp instructions for atomics with no result, in which at least "
     "one thread took part."},
    {"global_reduction_transactions", "l1tex__t_sectors_pipe_lsu_mem_global_op_red.sum", "sector",
     Better::lower, "memory", {transactions, global_reductions},
     "The 32-byte sectors that global reductions requested from L1."},
    {"global_reduction_transactions_per_request",
     "l1tex__average_t_sectors_per_request_pipe_lsu_mem_global_op_red.ratio", "sector/request",
     Better::lower, "memory", {transactions_per_request, global_reductions},
     "Sectors per global reduction request."},
    {"global_reduction_efficiency", "", "%", Better::higher, "memory",
     {efficiency<sass::sector_bytes>, global_reductions},
     "The bytes that global reductions used, as a percentage of the bytes that they moved."},
    {"local_load_requests", "l1tex__t_requests_pipe_lsu_mem_local_op_ld.sum", "request",
     Better::lower, "memory", {requests, local_loads},
     "Local load requests: a warp instruction makes one for each 32 bits of its width."},
    {"local_load_transactions", "l1tex__t_sectors_pipe_lsu_mem_local_op_ld.sum", "sector",
     Better::lower, "memory", {transactions, local_loads},
     "The 32-byte sectors that local loads requested from L1."},
    {"local_load_transactions_per_request",
     "l1tex__average_t_sectors_per_request_pipe_lsu_mem_local_op_ld.ratio", "sector/request",
     Better::lower, "memory", {transactions_per_request, local_loads},
     "Sectors per local load request."},
    {"local_load_efficiency", "smsp__sass_average_data_bytes_per_sector_mem_local_op_ld.pct", "%",
     Better::higher, "memory", {efficiency<sass::sector_bytes>, local_loads},
     "The bytes that local loads used, as a percentage of the bytes that they moved."},
    {"local_store_requests", "l1tex__t_requests_pipe_lsu_mem_local_op_st.sum", "request",
     Better::lower, "memory", {requests, local_stores},
     "Local store requests: a warp instruction makes one for each 32 bits of its width."},
    {"local_store_transactions", "l1tex__t_sectors_pipe_lsu_mem_local_op_st.sum", "sector",
     Better::lower, "memory", {transactions, local_stores},
     "The 32-byte sectors that local stores requested from L1."},
    {"local_store_transactions_per_request",
     "l1tex__average_t_sectors_per_request_pipe_lsu_mem_local_op_st.ratio", "sector/request",
     Better::lower, "memory", {transactions_per_request, local_stores},
     "Sectors per local store request."},
    {"local_store_efficiency", "smsp__sass_average_data_bytes_per_sector_mem_local_op_st.pct", "%",
     Better::higher, "memory", {efficiency<sass::sector_bytes>, local_stores},
     "The bytes that local stores used, as a percentage of the bytes that they moved."},
    {"atomic_transactions", "", "sector", Better::lower, "memory",
     {transactions, global_atomics_and_reductions},
     "The sectors of all global atomics and reductions. Threads on the same address each take a "
     "sector."},
    {"atomic_transactions_per_request", "", "sector/request", Better::lower, "memory",
     {transactions_per_request, global_atomics_and_reductions},
     "Sectors per request, over all global atomics and reductions."},
    {"shared_load_requests", "", "request", Better::lower, "memory", {requests, shared_loads},
     "Shared load requests: warp instructions in which at least one thread took part, including "
     "ldmatrix."},
    {"shared_load_transactions", "l1tex__data_pipe_lsu_wavefronts_mem_shared_op_ld.sum",
     "wavefront", Better::lower, "memory", {transactions, shared_loads},
     "The wavefronts (passes through the banks) that shared loads took."},
    {"shared_load_transactions_per_request", "", "wavefront/request", Better::lower,
     "memory access", {transactions_per_request, shared_loads},
     "Wavefronts per shared load request."},
    {"shared_ld_bank_conflict", "l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_ld.sum",
     "conflict", Better::lower, "memory access", {bank_conflicts, shared_loads},
     "The extra wavefronts that bank conflicts added to shared loads."},
    {"shared_store_requests", "", "request", Better::lower, "memory", {requests, shared_stores},
     "Shared store requests: warp instructions in which at least one thread took part, including "
     "stmatrix but not cp.async."},
    {"shared_store_transactions", "l1tex__data_pipe_lsu_wavefronts_mem_shared_op_st.sum",
     "wavefront", Better::lower, "memory", {transactions, shared_stores},
     "The wavefronts (passes through the banks) that shared stores took."},
    {"shared_store_transactions_per_request", "", "wavefront/request", Better::lower,
     "memory access", {transactions_per_request, shared_stores},
     "Wavefronts per shared store request."},
    {"shared_st_bank_conflict", "l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_st.sum",
     "conflict", Better::lower, "memory access", {bank_conflicts, shared_stores},
     "The extra wavefronts that bank conflicts added to shared stores."},
    {"shared_atomic_requests", "", "request", Better::lower, "memory", {requests, shared_atomics},
     "Shared atomic requests: warp instructions in which at least one thread took part."},
    {"shared_atomic_transactions", "l1tex__data_pipe_lsu_wavefronts_mem_shared_op_atom.sum",
     "wavefront", Better::lower, "memory", {transactions, shared_atomics},
     "The wavefronts (passes through the banks) that shared atomics took."},
    {"shared_atomic_transactions_per_request", "", "wavefront/request", Better::lower, "memory",
     {transactions_per_request, shared_atomics},
     "Wavefronts per shared atomic request."},
    {"shared_atom_bank_conflict", "l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_atom.sum",
     "conflict", Better::lower, "memory", {bank_conflicts, shared_atomics},
     "The extra wavefronts that bank conflicts added to shared atomics."},
    {"shared_efficiency", "smsp__sass_average_data_bytes_per_wavefront_mem_shared.pct", "%",
     Better::higher, "memory", {efficiency<sass::wavefront_bytes>, shared_accesses},
     "The bytes that shared memory accesses used, as a percentage of the 128 per wavefront."},
    {"spill_load_bytes", "", "byte", Better::lower, "memory access",
     {spilled_bytes<Action::load>},
     "The bytes that threads loaded to restore spilled registers."},
    {"spill_store_bytes", "", "byte", Better::lower, "memory access",
     {spilled_bytes<Action::store>},
     "The bytes that threads stored to spill registers."},
});
static_assert(has_complete_rows(access_table));
// clang-format on

}  // namespace

std::span<const Metric> access_metrics() { return access_table; }

}  // namespace warpmeter::analysis
