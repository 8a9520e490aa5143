#include "doctor/known_errors.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "doctor/cause_table.h"

namespace warpmeter::doctor {
namespace {

constexpr std::string_view permission_causes =
    "counter-permission counter-permission-container counter-permission-wsl "
    "counter-permission-cloud counter-permission-jetson";
constexpr std::string_view counters_busy_causes = "counters-held wsl-gpu-metrics-unavailable";
constexpr std::string_view no_kernel_causes =
    "gpu-timestamp-conversion tool-older-than-driver killed-before-flush fork-without-exec "
    "capture-range-never-started cuda-graph-kernels-hidden";

constexpr auto known_errors = std::to_array<KnownError>({
    {"Already under profiling", counters_busy_causes},
    {"sampling hardware unit is already in use", counters_busy_causes},
    {"a driver resource was unavailable", "counters-held"},
    {"third-party Profiling module returned an unrecoverable error", "counters-held"},
    {"ERR_NVGPUCTRPERM", permission_causes},
    {"does not have permission to ... Performance Counters", permission_causes},
    {"doesn't have sufficient privileges to expose profiling metrics",
     "counter-permission-container"},
    {"Insufficient privileges to launch app for profiling", "counter-permission-jetson"},
    {"Internal profiling error", "nvprof-wsl-metrics counter-permission tool-older-than-driver"},
    {"nvprof is not supported on devices with compute capability", "nvprof-unsupported-gpu"},
    {"not supported on devices with compute capability 7.5", "nvprof-unsupported-gpu"},
    {"does not contain CUDA kernel data", no_kernel_causes},
    {"does not contain CUDA trace data", no_kernel_causes},
    {"No kernels were profiled",
     "capture-range-never-started fork-without-exec tool-older-than-driver"},
    {"ConvertGpuTicksToSyncNs", "gpu-timestamp-conversion"},
    {"driver version ... is not supported by this build of Nsight Systems",
     "tool-older-than-driver"},
    {"Cuda driver is not compatible with Nsight Compute", "tool-newer-than-driver"},
    {"stub libcuda.so", "tool-newer-than-driver stub-library"},
    {"CUDA driver is a stub library", "stub-library"},
    {"Failed to initialize the profiler: LibraryNotLoaded",
     "gvisor-profiling-blocked tool-newer-than-driver"},
    {"GPU access blocked by the operating system", "wsl-wrong-driver-library"},
    {"Driver/library version mismatch", "nvml-driver-mismatch"},
    {"unsupported display driver / cuda driver combination", "nvml-driver-mismatch"},
    {"Failed to initialize NVML: Unknown Error", "container-lost-gpu"},
    {"couldn't communicate with the NVIDIA driver", "no-gpu wsl-wrong-driver-library"},
    {"forward compatibility was attempted on non supported HW", "nvml-driver-mismatch"},
    {"CUDA driver version is insufficient for CUDA runtime version",
     "tool-newer-than-driver no-gpu stub-library"},
    {"no CUDA-capable device is detected", "no-gpu container-lost-gpu"},
    {"libcupti.so ... cannot open shared object file", "cupti-not-found"},
    {"Cannot lock GPU clock frequencies on MIG", "mig-clock-lock"},
    {"nvmlDeviceGetUtilizationRates ... Not Supported", "mig-no-utilization"},
    {"Profiling is not supported with Multi-Process Server", "mps-active"},
    {"InterprocessLockFailed", "ncu-lock-file"},
    {"nsight-compute-lock", "ncu-lock-file"},
    {"Failed to create directory ... nsight_systems", "tmp-unusable"},
    {"The importer binary and its dependencies were not found", "qdstrm-importer-missing"},
    {"skipping importation of the QDSTRM file", "qdstrm-importer-missing"},
    {"CPU IP/backtrace sampling not supported", "perf-event-paranoid"},
    {"sudo: ncu: command not found", "sudo-path"},
    {"sudo: nsys: command not found", "sudo-path"},
    {"sudo: nvprof: command not found", "sudo-path"},
    {"Launching the workload is taking more time than expected", "replay-hangs-collectives"},
    {"libdcgmmoduleprofiling.so ... cannot open shared object file", "dcgm-module-missing"},
    {"serviced by a module of DCGM that is not currently loaded",
     "dcgm-module-missing dcgm-unsupported-gpu"},
    {"Profiling is not supported for this group of GPUs", "dcgm-unsupported-gpu"},

    {"CUPTI_ERROR_NOT_INITIALIZED", "tool-newer-than-driver tool-older-than-driver no-gpu", "cupti",
     15},
    {"CUPTI_ERROR_HARDWARE_BUSY", counters_busy_causes, "cupti", 26},
    {"CUPTI_ERROR_UM_PROFILING_NOT_SUPPORTED_WITH_MPS", "mps-active", "cupti", 31},
    {"CUPTI_ERROR_VIRTUALIZED_DEVICE_NOT_SUPPORTED", "vgpu-profiling-unavailable", "cupti", 33},
    {"CUPTI_ERROR_INSUFFICIENT_PRIVILEGES", permission_causes, "cupti", 35},
    {"CUPTI_ERROR_LEGACY_PROFILER_NOT_SUPPORTED", "nvprof-unsupported-gpu", "cupti", 38},
    {"CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED", "multiple-cupti-subscribers", "cupti", 39},
    {"CUPTI_ERROR_VIRTUALIZED_DEVICE_INSUFFICIENT_PRIVILEGES", "vgpu-profiling-unavailable",
     "cupti", 40},
    {"CUPTI_ERROR_CONFIDENTIAL_COMPUTING_NOT_SUPPORTED", "confidential-computing", "cupti", 41},
    {"NVPA_STATUS_DRIVER_NOT_LOADED", "no-gpu gvisor-profiling-blocked", "nvp", 10},
    {"NVPA_STATUS_UNSUPPORTED_GPU", "tool-older-than-driver", "nvp", 14},
    {"NVPA_STATUS_INSUFFICIENT_DRIVER_VERSION", "tool-newer-than-driver", "nvp", 15},
    {"NVPA_STATUS_INSUFFICIENT_PRIVILEGE", permission_causes, "nvp", 17},
    {"NVPA_STATUS_RESOURCE_UNAVAILABLE", counters_busy_causes, "nvp", 20},
    {"NVPA_STATUS_VIRTUALIZED_DEVICE_NOT_SUPPORTED", "vgpu-profiling-unavailable", "nvp", 24},
    {"NVPA_STATUS_PROFILING_NOT_ALLOWED", "vgpu-profiling-unavailable confidential-computing",
     "nvp", 25},
    {"NVML_ERROR_DRIVER_NOT_LOADED", "no-gpu wsl-wrong-driver-library", "nvml", 9},
    {"NVML_ERROR_OPERATING_SYSTEM", "wsl-wrong-driver-library", "nvml", 17},
    {"NVML_ERROR_LIB_RM_VERSION_MISMATCH", "nvml-driver-mismatch", "nvml", 18},
    {"NVML_ERROR_UNKNOWN", "container-lost-gpu", "nvml", 999},
    {"CUDA_ERROR_STUB_LIBRARY", "stub-library", "cuda", 34},
    {"CUDA_ERROR_NO_DEVICE", "no-gpu container-lost-gpu", "cuda", 100},
    {"CUDA_ERROR_SYSTEM_DRIVER_MISMATCH", "nvml-driver-mismatch", "cuda", 803},
    {"CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE", "nvml-driver-mismatch", "cuda", 804},
    {"CUDA_ERROR_MPS_CONNECTION_FAILED", "mps-active", "cuda", 805},
    {"CUDA_ERROR_MPS_RPC_FAILURE", "mps-active", "cuda", 806},
    {"CUDA_ERROR_MPS_SERVER_NOT_READY", "mps-active", "cuda", 807},
    {"DCGM_ST_MODULE_NOT_LOADED", "dcgm-module-missing dcgm-unsupported-gpu", "dcgm", 33},
    {"DCGM_ST_IN_USE", "counters-held", "dcgm", 34},
    {"DCGM_ST_PROFILING_NOT_SUPPORTED", "dcgm-unsupported-gpu", "dcgm", 36},
    {"DCGM_ST_PROFILING_LIBRARY_ERROR", "counters-held", "dcgm", 37},
});

static_assert(std::ranges::all_of(known_errors, check_cause_ids, &KnownError::causes));

// How many characters may separate the two halves of a message, or a library's name and its error
// number.
constexpr std::size_t lookahead_length = 120;

bool is_digit(char character) { return character >= '0' && character <= '9'; }
bool is_letter(char character) { return character >= 'a' && character <= 'z'; }

// Keeps only ASCII letters and digits, in lower case, which undoes line wrapping, quoting and
// UTF-16. Also removes ANSI colour codes, and the line prefixes of ncu and nvprof ("==ERROR==").
std::string normalize(std::string_view text) {
  std::string plain;
  bool in_escape = false;
  for (char character : text) {
    if (character >= 'A' && character <= 'Z') character = static_cast<char>(character - 'A' + 'a');
    if (in_escape || character == '\x1b') {
      in_escape = !is_letter(character);
    } else if (is_letter(character) || is_digit(character) || character == '=') {
      plain += character;
    }
    constexpr std::size_t longest_prefix = 11;
    if (character != '=' || !plain.ends_with("==")) continue;
    const std::size_t from = plain.size() - std::min(plain.size(), longest_prefix);
    if (const std::size_t prefix = plain.find("==", from); prefix + 2 < plain.size())
      plain.resize(prefix);
  }
  std::erase(plain, '=');
  return plain;
}

// Returns whether `accepts` is true for the text just after any occurrence of `start`.
bool any_after(std::string_view text, std::string_view start, auto accepts) {
  for (std::size_t at = 0; (at = text.find(start, at)) != std::string_view::npos; ++at) {
    if (accepts(text.substr(at + start.size(), lookahead_length))) return true;
  }
  return false;
}

bool has_message(std::string_view text, std::string_view message) {
  const std::size_t gap = std::min(message.find(" ... "), message.size());
  const std::string end = normalize(message.substr(gap));
  return any_after(text, normalize(message.substr(0, gap)),
                   [&](std::string_view next) { return contains(next, end); });
}

// Matches an error by number, as in "CUPTI error 35" or "NVPW_Device_Init() ... Error code: 20".
// Only the first error number after the library's name counts, and not if another library is named
// in between.
bool has_number(std::string_view text, const KnownError& error) {
  return any_after(text, error.library, [&](std::string_view next) {
    for (std::size_t at = 0; at < next.size(); ++at) {
      const std::string_view before = next.substr(0, at);
      const auto precedes_number = [&](const char* word) { return before.ends_with(word); };
      if (!is_digit(next[at]) ||
          std::ranges::none_of(std::array{"error", "code", "status", "returned", "result"},
                               precedes_number))
        continue;
      const auto is_named_in_between = [&](const KnownError& other) {
        return !other.library.empty() && contains(before, other.library);
      };
      return next.substr(at, next.find_first_not_of("0123456789", at) - at) ==
                 std::to_string(error.number) &&
             std::ranges::none_of(known_errors, is_named_in_between);
    }
    return false;
  });
}

}  // namespace

std::span<const KnownError> all_known_errors() { return known_errors; }

std::vector<const KnownError*> find_known_errors(std::string_view log) {
  const std::string text = normalize(log);
  std::vector<const KnownError*> found;
  for (const KnownError& error : known_errors) {
    if (has_message(text, error.message) || (!error.library.empty() && has_number(text, error))) {
      found.push_back(&error);
    }
  }
  return found;
}

}  // namespace warpmeter::doctor
