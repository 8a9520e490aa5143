// What a machine's files say about it. Whatever cannot be read is unknown, not false.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/file.h"
#include "model/notice.h"

namespace warpmeter::doctor {

// A process that may hold the GPU's counters.
struct Holder {
  std::int64_t pid = 0;
  std::string name;
  std::optional<std::int64_t> uid;
  std::string unit;  // of systemd; for a container, the one that started it
  std::string container;
  std::string pod;
  std::string slurm_job;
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

  std::vector<Holder> holders;
  bool mps = false;
  std::optional<std::int64_t> perf_paranoia;
  std::optional<std::int64_t> ncu_lock_owner;
  std::optional<std::int64_t> nvidia_tmp_owner;  // only if others cannot write there

  // What trying to start CUDA gave, if that was tried.
  std::optional<Notice> cuda;
};

}  // namespace warpmeter::doctor
