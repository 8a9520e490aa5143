#include "doctor/findings.h"

#include <algorithm>
#include <array>

#include "base/format.h"
#include "base/text.h"

namespace warpmeter::doctor {
namespace {

using enum Certainty;

// Each rule sets the certainty that the facts give a cause, and adds what is particular to them.
using Rule = void (*)(const Machine&, Finding&);

void note(Finding& finding, Certainty certainty, std::string evidence) {
  finding.certainty = certainty;
  finding.evidence.push_back(std::move(evidence));
}

void suggest(Finding& finding, const std::string& command, std::string undo = {}) {
  if (std::ranges::count(finding.commands, command) > 0) return;
  finding.commands.push_back(command);
  if (!undo.empty()) finding.undo.push_back(std::move(undo));
}

void on_wsl(const Machine& machine, Finding& finding) {
  if (machine.wsl == true) note(finding, likely, "This is WSL2.");
  if (machine.wsl == false) note(finding, unlikely, "This is not WSL2.");
}

std::string describe(const CounterHolder& holder) {
  std::string text = sformat("{} is running as process {}", holder.name, holder.pid);
  if (holder.uid)
    text += ", user " + (holder.user.empty() ? std::to_string(*holder.uid) : holder.user);
  for (const auto& [kind, name] : {std::pair{"container", &holder.container},
                                   {"pod", &holder.pod},
                                   {"Slurm job", &holder.slurm_job},
                                   {"unit", &holder.unit}}) {
    if (!name->empty()) text += sformat(", {} {}", kind, *name);
  }
  return text + ".";
}

void held(const Machine& machine, Finding& finding) {
  for (const CounterHolder& holder : machine.holders) {
    note(finding, likely, describe(holder));
    const auto stop = [&](std::string_view manager, const std::string& name) {
      suggest(finding, sformat("sudo {} stop -- {}", manager, shell_quote(name)),
              sformat("sudo {} start -- {}", manager, shell_quote(name)));
    };
    if (holder.name == "nv-hostengine" && holder.container.empty()) {
      suggest(finding, "dcgmi profile --pause", "dcgmi profile --resume");
    } else if (holder.name.starts_with("dcgm") || holder.name == "dynolog") {
      // A profiler is left to finish, and so is a pod, which Kubernetes would only start again.
      if (!holder.unit.empty()) stop("systemctl", holder.unit);
      if (holder.unit.empty() && holder.pod.empty() && !holder.container.empty())
        stop("docker", holder.container);
    }
  }
  if (!machine.holders.empty())
    finding.evidence.emplace_back("Running is no proof of holding them.");
  if (machine.container)
    finding.evidence.emplace_back("This is a container: holders on the host cannot be seen.");
  if (machine.holders.empty())
    finding.evidence.emplace_back("No process that is known to take the counters can be seen.");
}

// False if the facts say that permission is not what is lacking.
bool weigh_permission(const Machine& machine, Finding& finding, bool fits_here) {
  if (!fits_here || machine.wsl == true || machine.jetson || machine.admin_only == false ||
      machine.privileged == true) {
    note(finding, unlikely, "The counters are open to you here, or are closed in another way.");
    return false;
  }
  if (machine.admin_only == true) {
    note(finding, machine.privileged == false ? confirmed : likely,
         "/proc/driver/nvidia/params has RmProfilingAdminOnly: 1.");
    if (machine.privileged == false)
      finding.evidence.emplace_back("You lack the capability SYS_ADMIN.");
  }
  return true;
}

void permission(const Machine& machine, Finding& finding) {
  if (!weigh_permission(
          machine, finding,
          machine.provider.empty() && (!machine.container || machine.admin_only != true)))
    return;
  for (const std::string& file : machine.option_files) {
    finding.evidence.push_back(
        sformat("{} has the option, so the module has not been loaded with it yet.", file));
  }
  if (machine.option_files.empty()) {
    suggest(finding,
            "echo 'options nvidia NVreg_RestrictProfilingToAdminUsers=0' | sudo tee "
            "/etc/modprobe.d/nvidia-profiling.conf",
            "sudo rm /etc/modprobe.d/nvidia-profiling.conf");
  }
  suggest(finding, "sudo update-initramfs -u || sudo dracut -f");
  suggest(finding, "sudo reboot");
}

void permission_in_container(const Machine& machine, Finding& finding) {
  if (!machine.provider.empty())
    return note(finding, unlikely, "You did not start this container.");
  if (weigh_permission(machine, finding, machine.container || !machine.uid) && machine.container) {
    finding.evidence.emplace_back(machine.kubernetes ? "This is a Kubernetes pod."
                                                     : "This is a container.");
  }
}

void permission_in_cloud(const Machine& machine, Finding& finding) {
  if (!weigh_permission(machine, finding,
                        machine.uid.value_or(0) == 0 || !machine.provider.empty()))
    return;
  // But for its provider's variables, a rented container looks like any other.
  if (machine.provider.empty()) {
    finding.certainty = std::max(finding.certainty, possible);
  } else {
    finding.evidence.push_back(sformat("This container is {}'s.", machine.provider));
  }
}

void permission_on_wsl(const Machine& machine, Finding& finding) {
  on_wsl(machine, finding);
  for (const std::string& file :
       machine.wsl == true ? machine.option_files : std::vector<std::string>{}) {
    finding.evidence.push_back(sformat("{} does nothing here: the driver is Windows's.", file));
  }
}

void permission_on_jetson(const Machine& machine, Finding& finding) {
  if (machine.jetson && machine.uid != 0)
    return note(finding, likely, "This is a Jetson, and you are not root.");
  if (machine.uid) note(finding, unlikely, "This is not a Jetson, or you are root.");
}

void clocks(const Machine& machine, Finding& finding) {
  if (machine.wsl == true || machine.gvisor)
    note(finding, likely, machine.gvisor ? "This is gVisor." : "This is WSL2.");
  suggest(
      finding,
      R"sh(mkdir -p "$(dirname "$(nsys -z)")" && echo CuptiUseRawGpuTimestamps=false >> "$(nsys -z)")sh",
      R"sh(sed -i /CuptiUseRawGpuTimestamps/d "$(nsys -z)")sh");
}

void linux_driver_on_wsl(const Machine& machine, Finding& finding) {
  if (machine.wsl != true) return on_wsl(machine, finding);
  for (const std::string& version : machine.driver_libraries) {
    note(finding, likely,
         sformat("This is WSL2, and the libraries of Linux driver {} are installed.", version));
  }
}

void mismatch(const Machine& machine, Finding& finding) {
  if (machine.driver.empty() || machine.driver_libraries.empty()) return;
  note(finding,
       std::ranges::count(machine.driver_libraries, machine.driver) > 0 ? unlikely : likely,
       sformat("The kernel module is {}, and libcuda is {}.", machine.driver,
               join(machine.driver_libraries, " and ")));
}

std::string_view temporary_folder(const Machine& machine) {
  return machine.own_tmp ? "$TMPDIR" : "/tmp";
}

void owned_by_another(const Machine& machine, Finding& finding, std::optional<std::int64_t> owner,
                      std::string_view path) {
  if (owner && machine.uid && owner != machine.uid)
    note(finding, likely,
         sformat("{}/{} belongs to user {}.", temporary_folder(machine), path, *owner));
  suggest(finding, R"sh(export TMPDIR="$(mktemp -d -p "$HOME")")sh", "unset TMPDIR");
}

void unusable_tmp(const Machine& machine, Finding& finding) {
  owned_by_another(machine, finding, machine.uid == 0 ? std::nullopt : machine.nvidia_tmp_owner,
                   "nvidia");
  if (machine.tmp_noexec)
    note(finding, likely, sformat("{} is mounted noexec.", temporary_folder(machine)));
  if (machine.tmp_full)
    note(finding, likely, sformat("{} has under 50 MB free.", temporary_folder(machine)));
}

void hidden_gpus(const Machine& machine, Finding& finding) {
  if (!machine.gpus_hidden) return;
  note(finding, confirmed, "CUDA_VISIBLE_DEVICES hides every GPU.");
  suggest(finding, "unset CUDA_VISIBLE_DEVICES");
}

// The stub there is libcuda.so, so it is loaded only if someone has linked libcuda.so.1 to it.
void stubs(const Machine& machine, Finding& finding) {
  if (machine.stubs_on_path) note(finding, likely, "LD_LIBRARY_PATH has a stubs folder.");
}

void injected(const Machine& machine, Finding& finding) {
  if (!machine.injected) return;
  note(finding, likely,
       "CUDA_INJECTION64_PATH is set, so a tool is loaded into every CUDA program.");
  suggest(finding, "unset CUDA_INJECTION64_PATH");
}

void under_mig(const Machine& machine, Finding& finding) {
  if (machine.mig) note(finding, likely, "A GPU is divided into MIG instances.");
}

template <bool Installed>
void dcgm_module(const Machine& machine, Finding& finding) {
  if (!machine.dcgm_profiling_module) return;
  note(finding, machine.dcgm_profiling_module == Installed ? likely : unlikely,
       sformat("DCGM is installed, {} libdcgmmoduleprofiling.",
               *machine.dcgm_profiling_module ? "with" : "without"));
}

void paranoia(const Machine& machine, Finding& finding) {
  constexpr int most_that_nsys_bears = 2;
  if (!machine.perf_paranoia) return;
  const auto level = *machine.perf_paranoia;
  note(finding, level > most_that_nsys_bears ? likely : possible,
       sformat("perf_event_paranoid is {}.", level));
  if (level > most_that_nsys_bears)
    suggest(finding, "sudo sysctl kernel.perf_event_paranoid=2",
            sformat("sudo sysctl kernel.perf_event_paranoid={}", level));
}

struct Row {
  std::string_view cause;
  Rule rule = nullptr;
  bool stands_alone = false;  // its facts are a finding even with no message to explain
};

constexpr auto rules = std::to_array<Row>({
    {"counters-held", held, true},
    {"counter-permission", permission, true},
    {"counter-permission-container", permission_in_container, true},
    {"counter-permission-cloud", permission_in_cloud, true},
    {"counter-permission-wsl", permission_on_wsl},
    {"counter-permission-jetson", permission_on_jetson, true},
    {"wsl-gpu-metrics-unavailable", on_wsl},
    {"nvprof-wsl-metrics", on_wsl},
    {"gpu-timestamp-conversion", clocks},
    {"wsl-wrong-driver-library", linux_driver_on_wsl, true},
    {"nvml-driver-mismatch", mismatch, true},
    {"perf-event-paranoid", paranoia},
    {"ncu-lock-file",
     [](const Machine& machine, Finding& finding) {
       owned_by_another(machine, finding, machine.ncu_lock_owner, "nsight-compute-lock");
     },
     true},
    {"tmp-unusable", unusable_tmp, true},
    {"no-gpu", hidden_gpus, true},
    {"stub-library", stubs},
    {"multiple-cupti-subscribers", injected, true},
    {"mig-clock-lock", under_mig, true},
    {"mig-no-utilization", under_mig, true},
    {"dcgm-module-missing", dcgm_module<false>},
    {"dcgm-unsupported-gpu", dcgm_module<true>},
    {"container-lost-gpu",
     [](const Machine& machine, Finding& finding) {
       if (machine.container) note(finding, likely, "This is a container.");
     }},
    {"gvisor-profiling-blocked",
     [](const Machine& machine, Finding& finding) {
       if (machine.gvisor) note(finding, likely, "This is gVisor.");
     },
     true},
    {"vgpu-profiling-unavailable",
     [](const Machine& machine, Finding& finding) {
       if (machine.virtual_gpu) note(finding, likely, "NVML says that this is a virtual GPU.");
     }},
    {"mps-active",
     [](const Machine& machine, Finding& finding) {
       if (machine.mps) note(finding, likely, "The MPS daemon is running.");
     },
     true},
});

}  // namespace

Finding weigh(const Machine& machine, std::string_view cause) {
  Finding finding{find_cause(cause)};
  const auto* row = std::ranges::find(rules, cause, &Row::cause);
  if (row != rules.end()) row->rule(machine, finding);
  if (machine.cuda_cause == cause) note(finding, confirmed, machine.cuda_detail);
  return finding;
}

bool needs_administrator(const Finding& finding) {
  constexpr std::array<std::string_view, 7> always{
      "confidential-computing",   "dcgm-module-missing",  "driver-fault",
      "gvisor-profiling-blocked", "nvml-driver-mismatch", "vgpu-profiling-unavailable",
      "wsl-wrong-driver-library"};
  const std::string_view cause = finding.cause->id;
  return cause.starts_with("counter-permission") || std::ranges::count(always, cause) > 0 ||
         std::ranges::any_of(finding.commands, [](const std::string& command) {
           return command.starts_with("sudo ") || command.starts_with("dcgmi ");
         });
}

std::string_view label(Certainty certainty) {
  constexpr std::array<std::string_view, 4> labels{"confirmed", "likely", "possible", "unlikely"};
  return labels.at(static_cast<std::size_t>(certainty));
}

std::vector<Finding> examine(const Machine& machine) {
  std::vector<Finding> findings;
  for (const Cause& cause : all_causes()) {
    const auto* row = std::ranges::find(rules, cause.id, &Row::cause);
    Finding finding = weigh(machine, cause.id);
    const bool stands_alone = row != rules.end() && row->stands_alone;
    if (finding.certainty <= (stands_alone ? likely : confirmed))
      findings.push_back(std::move(finding));
  }
  std::ranges::stable_sort(findings, {}, &Finding::certainty);
  return findings;
}

std::vector<Finding> explain(const Machine& machine, std::span<const KnownError* const> clues) {
  std::vector<Finding> findings;
  for (const KnownError* clue : clues) {
    std::vector<Finding> own;
    for (const std::string_view cause : split(clue->causes, ' '))
      own.push_back(weigh(machine, cause));
    const auto is_unlikely = [](const Finding& finding) { return finding.certainty == unlikely; };
    if (!std::ranges::all_of(own, is_unlikely)) std::erase_if(own, is_unlikely);
    for (Finding& finding : own) {
      if (own.size() == 1 && finding.certainty == possible) finding.certainty = likely;
      finding.evidence.insert(finding.evidence.begin(),
                              sformat("The log has \"{}\".", clue->message));
      if (std::ranges::count(findings, finding.cause, &Finding::cause) == 0)
        findings.push_back(std::move(finding));
    }
  }
  std::ranges::stable_sort(findings, {}, &Finding::certainty);
  if (!findings.empty() && findings.front().certainty < possible) {
    std::erase_if(findings, [](const Finding& finding) { return finding.certainty == unlikely; });
  }
  return findings;
}

}  // namespace warpmeter::doctor
