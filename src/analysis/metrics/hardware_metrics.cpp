// Short names and sets for the common metrics that only hardware counters can give. Any other
// hardware metric can be requested by its ncu name.

#include <array>

#include "analysis/metrics/metrics.h"
#include "base/text.h"

namespace warpmeter::analysis {
namespace {

// The stall reasons have no direction: they are shares of one total, so fixing one stall raises the
// others.
//
// A verdict quotes the meaning of a stall reason, and adds ", 40% of the time."
// clang-format off
constexpr auto hardware_table = std::to_array<Metric>({
    {"eligible_warps_per_cycle", "smsp__warps_eligible.avg.per_cycle_active", "warp/cycle",
     Better::neither, "occupancy", {},
     "The average warps per scheduler that were ready to issue."},
    {"stall_memory_dependency", "smsp__warp_issue_stalled_long_scoreboard_per_warp_active.pct", "%",
     Better::neither, "stalls", {},
     "Warps wait for global, local or texture memory (long scoreboard)."},
    {"stall_short_scoreboard", "smsp__warp_issue_stalled_short_scoreboard_per_warp_active.pct", "%",
     Better::neither, "stalls", {},
     "Warps wait for shared memory or a special function (short scoreboard)."},
    {"stall_wait", "smsp__warp_issue_stalled_wait_per_warp_active.pct", "%", Better::neither,
     "stalls", {},
     "Warps wait for an earlier fixed-latency instruction."},
    {"stall_sync", "smsp__warp_issue_stalled_barrier_per_warp_active.pct", "%", Better::neither,
     "stalls", {},
     "Warps wait for the rest of their block at a barrier."},
    {"stall_membar", "smsp__warp_issue_stalled_membar_per_warp_active.pct", "%", Better::neither,
     "stalls", {},
     "Warps wait for a memory fence."},
    {"stall_memory_throttle", "smsp__warp_issue_stalled_lg_throttle_per_warp_active.pct", "%",
     Better::neither, "stalls", {},
     "Warps wait for room in the queue for global and local memory (LG throttle)."},
    {"stall_mio_throttle", "smsp__warp_issue_stalled_mio_throttle_per_warp_active.pct", "%",
     Better::neither, "stalls", {},
     "Warps wait for room in the queue that special functions, shuffles, indexed constants and "
     "shared memory all pass (MIO throttle)."},
    {"stall_texture", "smsp__warp_issue_stalled_tex_throttle_per_warp_active.pct", "%",
     Better::neither, "stalls", {},
     "Warps wait for room in the texture queue."},
    {"stall_pipe_busy", "smsp__warp_issue_stalled_math_pipe_throttle_per_warp_active.pct", "%",
     Better::neither, "stalls", {},
     "Warps wait for a busy math pipe."},
    {"stall_constant_memory_dependency", "smsp__warp_issue_stalled_imc_miss_per_warp_active.pct",
     "%", Better::neither, "stalls", {},
     "Warps wait on a constant cache miss."},
    {"stall_inst_fetch", "smsp__warp_issue_stalled_no_instruction_per_warp_active.pct", "%",
     Better::neither, "stalls", {},
     "Warps wait for their next instruction to be fetched."},
    {"stall_branch_resolving", "smsp__warp_issue_stalled_branch_resolving_per_warp_active.pct", "%",
     Better::neither, "stalls", {},
     "Warps wait for a branch target to be resolved."},
    {"stall_dispatch", "smsp__warp_issue_stalled_dispatch_stall_per_warp_active.pct", "%",
     Better::neither, "stalls", {},
     "Warps wait for the dispatcher."},
    {"stall_drain", "smsp__warp_issue_stalled_drain_per_warp_active.pct", "%", Better::neither,
     "stalls", {},
     "Warps that have exited wait for their stores to finish."},
    {"stall_sleeping", "smsp__warp_issue_stalled_sleeping_per_warp_active.pct", "%",
     Better::neither, "stalls", {},
     "Warps are asleep."},
    {"stall_not_selected", "smsp__warp_issue_stalled_not_selected_per_warp_active.pct", "%",
     Better::neither, "stalls", {},
     "Warps are ready, but the scheduler selects another warp."},
});
static_assert(has_complete_rows(hardware_table));
// clang-format on

}  // namespace

std::span<const Metric> hardware_metrics() { return hardware_table; }

// Blackwell has no imc_miss stall: see `ncu --query-metrics --chip gb100`, and gb202.
bool Metric::exists_on(int sm) const { return sm < 100 || !contains(ncu_name, "_imc_miss_"); }

}  // namespace warpmeter::analysis
