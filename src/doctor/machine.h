// The facts about a machine that affect profiling, mostly from /proc and /etc. A fact that cannot
// be read is unknown, not false. The names in each `fields` function are the keys of a bundle.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "doctor/trials.h"

namespace warpmeter::doctor {

// A process that may be using the GPU's hardware counters.
struct CounterHolder {
  std::int64_t pid = 0;
  std::string name;
  std::optional<std::int64_t> uid;
  std::string unit;  // its systemd unit, or the unit that started its container
  std::string container;
  std::string pod;
  std::string slurm_job;
  std::string user;  // left out of bundles

  static void fields(auto& self, auto&& visit) {
    visit("pid", self.pid);
    visit("name", self.name);
    visit("uid", self.uid);
    visit("unit", self.unit);
    visit("container", self.container);
    visit("pod", self.pod);
    visit("slurm_job", self.slurm_job);
  }
};

// The process name of warpmeter's sampler while it is using the hardware counters.
inline constexpr const char* own_holder_name = "warpmeter-pm";

// Describes any process on this machine. The name is empty if the process is not visible.
CounterHolder identify(std::int64_t pid);

// A GPU that CUDA sees, and the results of the trials on it.
struct TriedGpu {
  std::string name;
  int sm = 0;
  TrialResult tracing;
  TrialResult counting;
  TrialResult counters;
  TrialResult sampling;  // on success, `detail` names the best source of GPU metrics

  static void fields(auto& self, auto&& visit) {
    visit("name", self.name);
    visit("sm", self.sm);
    visit("tracing", self.tracing);
    visit("counting", self.counting);
    visit("counters", self.counters);
    visit("sampling", self.sampling);
  }
};

// An installed copy of nsys, ncu or nvprof.
struct Tool {
  std::string name;
  std::string version;
  std::string importer_fault;  // for nsys: what is wrong with QdstrmImporter, if anything

  static void fields(auto& self, auto&& visit) {
    visit("name", self.name);
    visit("version", self.version);
    visit("importer_fault", self.importer_fault);
  }
};

struct Machine {
  // Reads the files under `root`, which is "/" or a snapshot of another machine. It runs no trials.
  static Machine read(const Path& root);

  std::optional<bool> wsl;
  bool gvisor = false;
  bool jetson = false;
  bool container = false;
  bool kubernetes = false;

  std::string driver;                         // the kernel module's version
  std::vector<std::string> driver_libraries;  // libcuda's versions in the system folders
  std::optional<bool> admin_only;             // only administrators may profile
  std::vector<std::string> option_files;      // modprobe.d files that let all users profile
  std::optional<std::int64_t> uid;
  std::optional<bool> privileged;  // has a capability that allows using the hardware counters

  std::vector<CounterHolder> holders;
  bool mps = false;
  std::optional<std::int64_t> perf_paranoia;
  std::optional<std::int64_t> ncu_lock_owner;
  std::optional<std::int64_t> nvidia_tmp_owner;  // set only if others cannot write there

  bool own_tmp = false;  // TMPDIR is set, and the facts about /tmp describe that folder
  bool tmp_noexec = false;
  bool tmp_full = false;
  bool mig = false;
  std::optional<bool> dcgm_profiling_module;  // known only where DCGM's library is installed

  // These come from environment variables, whose values are not kept.
  std::string provider;   // the cloud provider, for a rented container
  bool injected = false;  // CUDA_INJECTION64_PATH is set
  bool stubs_on_path = false;
  bool gpus_hidden = false;

  // Why CUDA failed to initialise, if it was tried.
  std::string cuda_cause;
  std::string cuda_detail;
  // These are set only if CUDA initialised.
  std::optional<int> cuda_version;
  bool virtual_gpu = false;
  std::vector<TriedGpu> gpus;
  std::vector<Tool> tools;

  static void fields(auto& self, auto&& visit) {
    visit("wsl", self.wsl);
    visit("gvisor", self.gvisor);
    visit("jetson", self.jetson);
    visit("container", self.container);
    visit("kubernetes", self.kubernetes);
    visit("driver", self.driver);
    visit("driver_libraries", self.driver_libraries);
    visit("admin_only", self.admin_only);
    visit("option_files", self.option_files);
    visit("uid", self.uid);
    visit("privileged", self.privileged);
    visit("holders", self.holders);
    visit("mps", self.mps);
    visit("perf_paranoia", self.perf_paranoia);
    visit("ncu_lock_owner", self.ncu_lock_owner);
    visit("nvidia_tmp_owner", self.nvidia_tmp_owner);
    visit("own_tmp", self.own_tmp);
    visit("tmp_noexec", self.tmp_noexec);
    visit("tmp_full", self.tmp_full);
    visit("mig", self.mig);
    visit("dcgm_profiling_module", self.dcgm_profiling_module);
    visit("provider", self.provider);
    visit("injected", self.injected);
    visit("stubs_on_path", self.stubs_on_path);
    visit("gpus_hidden", self.gpus_hidden);
    visit("cuda_cause", self.cuda_cause);
    visit("cuda_detail", self.cuda_detail);
    visit("cuda_version", self.cuda_version);
    visit("virtual_gpu", self.virtual_gpu);
    visit("gpus", self.gpus);
    visit("tools", self.tools);
  }
};

}  // namespace warpmeter::doctor
