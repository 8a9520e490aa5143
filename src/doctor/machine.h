// What a machine's files say about it. Whatever cannot be read is unknown, not false.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "doctor/trials.h"

namespace warpmeter::doctor {

// A process that may hold the GPU's counters.
struct CounterHolder {
  std::int64_t pid = 0;
  std::string name;
  std::optional<std::int64_t> uid;
  std::string unit;  // of systemd; for a container, the one that started it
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

// What warpmeter's own sampler calls itself while it has the counters.
inline constexpr const char* own_holder_name = "warpmeter-pm";

// Any process of this machine's. Its name is empty if it cannot be seen.
CounterHolder identify(std::int64_t pid);

// A GPU that CUDA sees, and what came of trying it.
struct TriedGpu {
  std::string name;
  int sm = 0;
  TrialResult tracing;
  TrialResult counting;
  TrialResult counters;
  TrialResult sampling;  // if it works, its detail is the best source

  static void fields(auto& self, auto&& visit) {
    visit("name", self.name);
    visit("sm", self.sm);
    visit("tracing", self.tracing);
    visit("counting", self.counting);
    visit("counters", self.counters);
    visit("sampling", self.sampling);
  }
};

// nsys, ncu or nvprof, as installed.
struct Tool {
  std::string name;
  std::string version;
  std::string importer_fault;  // nsys's

  static void fields(auto& self, auto&& visit) {
    visit("name", self.name);
    visit("version", self.version);
    visit("importer_fault", self.importer_fault);
  }
};

struct Machine {
  static Machine read(const Path& root);

  std::optional<bool> wsl;
  bool gvisor = false;
  bool jetson = false;
  bool container = false;
  bool kubernetes = false;

  std::string driver;                         // the kernel module's version
  std::vector<std::string> driver_libraries;  // the versions of those in the system's folders
  std::optional<bool> admin_only;             // the counters
  std::vector<std::string> option_files;      // those in modprobe.d that open the counters to all
  std::optional<std::int64_t> uid;
  std::optional<bool> privileged;  // enough for the counters

  std::vector<CounterHolder> holders;
  bool mps = false;
  std::optional<std::int64_t> perf_paranoia;
  std::optional<std::int64_t> ncu_lock_owner;
  std::optional<std::int64_t> nvidia_tmp_owner;  // only if others cannot write there

  bool own_tmp = false;  // TMPDIR is set, and the facts about /tmp are of that folder
  bool tmp_noexec = false;
  bool tmp_full = false;
  bool mig = false;
  std::optional<bool> dcgm_profiling_module;  // known only where DCGM's library is installed

  // From the variables, none of whose values is kept.
  std::string provider;  // of a rented container
  bool injected = false;
  bool stubs_on_path = false;
  bool gpus_hidden = false;

  // Why CUDA did not start, if that was tried.
  std::string cuda_cause;
  std::string cuda_detail;
  // If it did start.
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
