// Really tries what a machine can do. Each trial runs in a child process with a time limit, so that
// a crash or a hang in the driver is a finding.
#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "base/clock.h"
#include "base/file.h"

namespace warpmeter::doctor {

struct TrialResult {
  bool works = false;
  std::string cause;   // if it does not, and the reason is known
  std::string detail;  // a sentence
  std::map<std::string, std::string> facts;

  static void fields(auto& self, auto&& visit) {
    visit("works", self.works);
    visit("cause", self.cause);
    visit("detail", self.detail);
    visit("facts", self.facts);
  }
};

// How long a child may take. WARPMETER_TRIAL_LIMIT gives another time.
Duration trial_limit();

// Whether CUDA starts. Its facts are "version", "virtual" on a vGPU, "nvml" if that fails, and for
// each GPU's ordinal N, "N name", "N sm" and "N uuid".
TrialResult try_cuda();

// Whether a GPU's metrics can be sampled. Its detail is the best source, and its fact "refusal"
// says why that is not the counters.
TrialResult try_sampling(int gpu, const Path& cupti);

// Whether a GPU's hardware counters can be taken. Its facts are those of `metrics` that the GPU
// does not have, each with the nearest that it has. An empty `cupti` is searched for.
TrialResult try_counters(int gpu, const Path& cupti, const std::vector<std::string>& metrics = {});

// The command that is the child's side of those. It is not for users.
inline constexpr std::string_view trial_command = "try";
std::string run_trial(std::span<const std::string> arguments);

}  // namespace warpmeter::doctor
