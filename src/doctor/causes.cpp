#include "doctor/causes.h"

#include <algorithm>
#include <array>

#include "model/notice.h"

namespace warpmeter::doctor {
namespace {

constexpr std::string_view get_matching_cupti =
    "Install the CUPTI of the driver's CUDA version (the CUDA toolkit, conda's cuda-cupti, or "
    "pip's nvidia-cuda-cupti), and name it with --cupti if it is still not found.";

constexpr std::string_view count_instead = "warpmeter run --metrics basic ./app";
constexpr std::string_view trace_instead = "warpmeter run ./app";

constexpr auto causes = std::to_array<Cause>({
    {cause::capture_damaged, "A capture is cut short or damaged. The rest of it was read.",
     "If it was copied, copy it again. Otherwise record again."},
    {cause::capture_range_never_started,
     "The capture window never opened, so nothing was recorded.",
     "Check that the program gets that far, or run without these options."},
    {cause::collector_failed, "Some or all of the tracing failed.",
     "Try another CUPTI with --cupti."},
    {cause::confidential_computing,
     "The GPU is in confidential-computing mode, which bars tracing.",
     "Ask the host's owner for the devtools mode."},
    {cause::counted_in_part,
     "Some kernels called code that was not counted, such as the driver's printf or malloc. Their "
     "counts are lower bounds.",
     ""},
    {cause::counter_permission, "The driver lets only administrators profile on this machine.",
     "Run as root, or have an administrator load the nvidia module with "
     "NVreg_RestrictProfilingToAdminUsers=0.",
     "On plain Linux, /proc/driver/nvidia/params then has RmProfilingAdminOnly: 1.", count_instead},
    {cause::counting_unavailable,
     "The driver or CUPTI is too old for counting. All else was recorded.", get_matching_cupti},
    {cause::cupti_not_found, "No usable CUPTI was found, so GPU work was not recorded.",
     get_matching_cupti},
    {cause::disk_full, "There was no room for the whole recording.",
     "Free some space, put the report elsewhere with -o, or record less with --duration."},
    {cause::driver_fault, "The driver or CUPTI crashed, or hung.",
     "Look for Xid lines in `dmesg`, which may take root, and try another CUPTI in "
     "WARPMETER_CUPTI. A GPU that hangs needs its administrator to reset it."},
    {cause::gpu_timestamp_conversion,
     "The GPU's clock disagrees with the host's, as it can on WSL2 and in sandboxes. nsys then "
     "drops the kernels. warpmeter keeps them, but start times, idle time and NVTX projections are "
     "estimates.",
     "`warpmeter stats -r gpu_work_trace` marks each doubtful time. nsys needs "
     "CuptiUseRawGpuTimestamps=false in the file that `nsys -z` names.",
     "The report then has launch calls but no kernels.", trace_instead},
    {cause::graphs_not_expanded,
     "Graphs were recorded as wholes, so the kernels in them are in no table. They count as busy "
     "time.",
     "Record with `warpmeter run`, or give nsys --cuda-graph-trace=node."},
    {cause::killed_before_flush,
     "A process ended without shutting down (a signal, _exit or exec). Work from its last second "
     "may be missing, and in nsys much more.",
     "", "See how the program ended.", trace_instead},
    {cause::launches_without_kernels, "Kernels were launched but not recorded.",
     "Look for an error that the program got from CUDA. Otherwise try another CUPTI with --cupti."},
    {cause::memory_not_returned,
     "An allocation failed while warpmeter held a little GPU memory, which it could not give back "
     "because running work might have been waiting for the program.",
     "Count fewer kernels with -k, or leave more memory free."},
    {cause::multiple_cupti_subscribers,
     "CUPTI serves one profiler at a time in a process, and there were two.",
     "To record everything, turn the other one (torch.profiler, for instance) off."},
    {cause::no_cuda_recorded, "The file holds no CUDA activity.",
     "If the program uses CUDA, the tool was not asked to trace it or could not. `warpmeter "
     "doctor` on that machine says why."},
    {cause::not_read, "Part of another tool's file could not be used. All else was read.", ""},
    {cause::no_cuda_use, "The program did not use CUDA.",
     "If it should have, check that it keeps CUDA_INJECTION64_PATH and the WARPMETER_ variables: "
     "sudo, ssh, docker and `env -i` drop them. Put `warpmeter run` after those."},
    {cause::no_gpu, "There is no GPU that CUDA can use here, so no GPU work was recorded.",
     "See whether nvidia-smi lists one. A container needs `--gpus all`."},
    {cause::no_hardware_counters, "Metrics that need hardware counters are missing.", ""},
    {cause::no_launch_chosen, "Metrics were asked for, but no launch was chosen for counting.",
     "Check -k, -s and -c against the kernels that the program launches."},
    {cause::no_pm_sampling, "GPU metrics come from slower sources.", ""},
    {cause::sampling_failed, "Some GPU metrics are missing.",
     "`warpmeter stats -r gpu_metrics` says which were had."},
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
     "The profiler or its CUPTI is too new for the driver, so GPU work was not recorded.",
     get_matching_cupti, "Its CUDA version is then above the one that nvidia-smi prints."},
    {cause::tool_older_than_driver,
     "The profiler or its CUPTI is too old for this GPU or driver, so GPU work may not be "
     "recorded.",
     get_matching_cupti, "Its CUDA version is then below the one that nvidia-smi prints."},
    {cause::unified_memory_unavailable,
     "Unified-memory migrations cannot be traced on this machine. All else was recorded.", ""},
    {cause::vgpu_profiling_unavailable, "This virtual GPU does not allow profiling.",
     "Ask for profiling to be enabled in the hypervisor, or use a whole GPU.",
     "`nvidia-smi -q` then gives VGPU as the virtualization mode."},
    {cause::work_unfinished, "Some GPU work is counted, but has no duration.",
     "Have the program wait for the GPU before it exits, or starts a profiler of its own."},

    // These are only ever the doctor's findings.
    {"counters-held",
     "Another process holds the GPU's performance counters, which serve one at a time.",
     "Pause or stop every holder: DCGM, and an exporter with an engine of its own too. A service "
     "or a pod needs its administrator; a profiler can be left to finish.",
     "DCGM holds them only while it watches a DCGM_FI_PROF_ field: pause it and try again.",
     count_instead},
    {"counters-unsupported", "CUPTI cannot use this GPU's hardware counters.",
     "They need CUPTI 12.6 or later, a warpmeter built with headers as new, and a GPU that is no "
     "CMP, and is not in SLI.",
     "", count_instead},
    {"counting-failed", "Probes cannot count on this GPU.",
     "Counting needs Turing or later. If the self-test failed on one of those, that is a bug in "
     "warpmeter: please report it, with `warpmeter doctor --bundle`.",
     "", trace_instead},
    {"counter-permission-container",
     "The host keeps the counters for administrators, and this container lacks the capability.",
     "Start the container with --cap-add SYS_ADMIN, or add SYS_ADMIN to the pod's securityContext, "
     "or have the host's administrator open the counters to all.",
     "It is this if you are in a container that you or your cluster started.", count_instead},
    {"counter-permission-cloud",
     "A rented container makes you root, but without the capability that the counters need.",
     "Nothing inside the container helps. Ask the provider, or rent a whole virtual machine.",
     "It is this if you are root and did not start the container yourself.", count_instead},
    {"counter-permission-wsl",
     "Windows keeps the GPU's counters for administrators. sudo and modprobe.d do nothing in WSL2.",
     "In Windows, as an administrator, open the NVIDIA Control Panel, enable Developer Settings in "
     "the Desktop menu, and under Developer, Manage GPU Performance Counters, allow all users.",
     "It is this if `uname -r` mentions Microsoft.", count_instead},
    {"counter-permission-jetson", "On a Jetson, only root may profile.",
     "Run the profiler with sudo.", "It is this if /etc/nv_tegra_release exists."},
    {"wsl-gpu-metrics-unavailable",
     "On WSL2, the GPU's sampler can be reported as in use with no holder in Linux.",
     "There is no sure fix. Allow the counters for all users in Windows's NVIDIA Control Panel, "
     "close GPU tools running in Windows, and reboot.",
     "It is this if `uname -r` mentions Microsoft.", count_instead},
    {"nvprof-wsl-metrics", "nvprof cannot collect metrics or events on WSL2.",
     "No setting changes that. warpmeter counts nvprof's instruction metrics on Turing and later.",
     "It is this if `uname -r` mentions Microsoft.",
     "warpmeter run --metrics inst_fp_32,inst_fp_64 ./app"},
    {"nvprof-unsupported-gpu",
     "nvprof and CUPTI's old profiling interface give no metrics from compute capability 7.5 on, "
     "and nvprof nothing at all from 8.0.",
     "Use another tool.", "", count_instead},
    {"wsl-wrong-driver-library",
     "A Linux driver's libraries hide those that WSL2 provides in /usr/lib/wsl/lib.",
     "Remove the Linux driver packages (nvidia-driver-*, libnvidia-compute-*), which takes root. "
     "The toolkit can stay.",
     "`ldconfig -p | grep -E 'libcuda.so|libnvidia-ml'` then lists another folder."},
    {"container-lost-gpu",
     "A running container has lost its GPU, as happens when the host's systemd reloads.",
     "Recreate the container.", "It is this if the GPU worked in this container earlier."},
    {"gvisor-profiling-blocked", "gVisor does not pass the counters through unless it is told to.",
     "The host's administrator must allow runsc's profiling driver capability.",
     "`dmesg` then mentions gVisor.", count_instead},
    {"mig-clock-lock", "ncu locks the GPU's clocks by default, which a MIG instance may not do.",
     "Give ncu --clock-control none.", "", count_instead},
    {"mig-no-utilization", "Under MIG, NVML and nvidia-smi give no utilisation.",
     "No setting changes that. Read an instance's activity from NVML's GPM, on Hopper and later, "
     "or from DCGM's profiling fields.",
     "`nvidia-smi -L` then lists MIG devices.", trace_instead},
    {"mps-active",
     "The Multi-Process Service shares the GPU between processes, which profilers cannot always "
     "tell apart.",
     "Profile one client at a time, or stop MPS.", "`pgrep -f nvidia-cuda-mps` then finds it."},
    {"ncu-lock-file",
     "ncu's lock file in the temporary folder belongs to another user, which blocks even root.",
     "Give ncu a temporary folder of your own, in TMPDIR.", "", count_instead},
    {"tmp-unusable",
     "The temporary folder is full or noexec, or its nvidia folder belongs to another user.",
     "Give the tool a temporary folder of your own, in TMPDIR.", "", trace_instead},
    {"qdstrm-importer-missing",
     "nsys left a .qdstrm file, because its importer or the libdw that it needs is missing.",
     "Install libdw and the whole of Nsight Systems, and run QdstrmImporter on the file.", "",
     trace_instead},
    {"perf-event-paranoid",
     "The kernel forbids CPU sampling. This has nothing to do with the GPU's counters.",
     "Give nsys --sample=none --cpuctxsw=none, or have an administrator lower "
     "kernel.perf_event_paranoid.",
     "", trace_instead},
    {"sudo-path", "sudo has a PATH of its own, and the tool is not on it.",
     "Give sudo the tool's full path, as `command -v` prints it.", "", count_instead},
    {"fork-without-exec", "The GPU work is in a child process that the tool did not follow.",
     "Give nsys --trace-fork-before-exec=true, or ncu --target-processes all.",
     "It is this if the program uses multiprocessing or another fork.", trace_instead},
    {"cuda-graph-kernels-hidden",
     "nsys records a CUDA graph as a whole by default, without its kernels.",
     "Give nsys --cuda-graph-trace=node.", "The report then has cudaGraphLaunch calls.",
     trace_instead},
    {"replay-hangs-collectives",
     "ncu replays one kernel at a time, so one that waits for a peer, as NCCL's do, never ends.",
     "Leave such kernels out with -k.", "It is this if ncu is stuck at 0% on one of them.",
     count_instead},
    {"dcgm-module-missing", "DCGM's profiling module is not installed.",
     "Install DCGM's proprietary package, which takes root.",
     "`ldconfig -p | grep libdcgmmoduleprofiling` then finds nothing."},
    {"dcgm-unsupported-gpu", "DCGM gives profiling metrics only on data-centre GPUs.",
     "Nothing changes that. Leave the DCGM_FI_PROF_ fields out.",
     "It is this if the profiling module is installed.", count_instead},
});

}  // namespace

std::span<const Cause> all_causes() { return causes; }

const Cause* find_cause(std::string_view id) {
  const auto* found = std::ranges::find(causes, id, &Cause::id);
  return found == causes.end() ? nullptr : found;
}

}  // namespace warpmeter::doctor
