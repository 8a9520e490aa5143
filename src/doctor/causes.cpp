#include "doctor/causes.h"

#include <algorithm>
#include <array>

#include "model/notice.h"

namespace warpmeter::doctor {
namespace {

constexpr std::string_view get_matching_cupti =
    "Install the CUPTI of the driver's CUDA version (the CUDA toolkit, conda's cuda-cupti, or "
    "pip's nvidia-cuda-cupti), and name it with --cupti if it is still not found.";

constexpr auto causes = std::to_array<Cause>({
    {cause::capture_damaged, "A capture is cut short or damaged. The rest of it was read.",
     "If it was copied, copy it again. Otherwise record again."},
    {cause::capture_range_never_started,
     "The capture window never opened, so nothing was recorded.",
     "Check that the program gets that far, or run without these options."},
    {cause::collector_failed, "Some or all of the tracing could not be started.",
     "Try another CUPTI with --cupti."},
    {cause::confidential_computing,
     "The GPU is in confidential-computing mode, which bars tracing.",
     "Ask the host's owner for the devtools mode."},
    {cause::counted_in_part,
     "Some kernels called code that was not counted, such as the driver's printf or malloc. Their "
     "counts are lower bounds.",
     ""},
    {cause::counter_permission, "The driver lets only administrators trace on this machine.",
     "Run as root, or load the nvidia module with NVreg_RestrictProfilingToAdminUsers=0."},
    {cause::counting_unavailable,
     "The driver or CUPTI is too old for counting. All else was recorded.", get_matching_cupti},
    {cause::cupti_not_found, "No usable CUPTI was found, so GPU work was not recorded.",
     get_matching_cupti},
    {cause::disk_full, "There was no room for the whole recording.",
     "Free some space, put the report elsewhere with -o, or record less with --duration."},
    {cause::gpu_timestamp_conversion,
     "The GPU's clock disagreed with the host's, as it can on WSL2 and in sandboxes. No work was "
     "dropped, but start times, idle time and NVTX projections are estimates.",
     "`warpmeter stats -r gpu_work_trace` marks each doubtful time."},
    {cause::killed_before_flush,
     "A process ended without shutting down (a signal, _exit or exec). Work from its last second "
     "may be missing.",
     ""},
    {cause::launches_without_kernels, "Kernels were launched but not recorded.",
     "Look for an error that the program got from CUDA. Otherwise try another CUPTI with --cupti."},
    {cause::multiple_cupti_subscribers,
     "CUPTI serves one profiler per process, and there were two.",
     "Turn the other one (torch.profiler, for instance) off for this run."},
    {cause::no_cuda_use, "The program did not use CUDA.",
     "If it should have, check that it keeps CUDA_INJECTION64_PATH and the WARPMETER_ variables: "
     "sudo, ssh, docker and `env -i` drop them. Put `warpmeter run` after those."},
    {cause::no_gpu, "There is no GPU that CUDA can use here, so no GPU work was recorded.",
     "See whether nvidia-smi lists one. A container needs `--gpus all`."},
    {cause::no_launch_chosen, "Metrics were asked for, but no launch was chosen for counting.",
     "Check -k, -s and -c against the kernels that the program launches."},
    {cause::not_counted, "Some launches ran as they were, and their metrics are missing.", ""},
    {cause::nvml_driver_mismatch,
     "The driver's libraries and its kernel module are of different versions.",
     "Reboot if the driver was just upgraded. Otherwise repair its packages."},
    {cause::records_dropped, "CUPTI dropped records, so counts and totals are too low.",
     "Record less at a time, with --duration or --capture-range."},
    {cause::still_running, "A process was still running, and its later work is missing.",
     "Have the program wait for the processes that it starts."},
    {cause::stub_library, "libcuda is the toolkit's stub, which is only for linking.",
     "Take the stubs folder out of LD_LIBRARY_PATH and /etc/ld.so.conf.d."},
    {cause::tool_newer_than_driver,
     "CUPTI is too new for the driver, so GPU work was not recorded.", get_matching_cupti},
    {cause::tool_older_than_driver, "CUPTI is too old for this GPU, so GPU work was not recorded.",
     get_matching_cupti},
    {cause::unified_memory_unavailable,
     "Unified-memory migrations cannot be traced on this machine. All else was recorded.", ""},
    {cause::vgpu_profiling_unavailable, "This virtual GPU does not allow tracing.",
     "Ask for profiling to be enabled in the hypervisor, or use a whole GPU."},
    {cause::work_unfinished, "Some GPU work is counted, but has no duration.",
     "If the program exits in order, have it wait for the GPU first."},
});

}  // namespace

std::span<const Cause> all_causes() { return causes; }

const Cause* find_cause(std::string_view id) {
  const auto* found = std::ranges::find(causes, id, &Cause::id);
  return found == causes.end() ? nullptr : found;
}

}  // namespace warpmeter::doctor
