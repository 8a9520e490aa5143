// Trials test what a machine can do by doing it. Each runs in a child process with a timeout, so
// that a crash or a hang in the driver becomes a finding.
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
  std::string cause;   // set if the trial failed for a known reason
  std::string detail;  // a sentence
  std::map<std::string, std::string> facts;

  static void fields(auto& self, auto&& visit) {
    visit("works", self.works);
    visit("cause", self.cause);
    visit("detail", self.detail);
    visit("facts", self.facts);
  }
};

// Returns the timeout of one trial. WARPMETER_TRIAL_LIMIT overrides the default.
Duration trial_timeout();

// Tries to initialise CUDA. The result's facts are "version", "virtual" on a vGPU, "nvml" with the
// error if NVML fails, and for each GPU ordinal N, "N name", "N sm" and "N uuid".
TrialResult try_cuda();

// Tries to sample a GPU's metrics. The result's detail is the best source that works, and its fact
// "refusal" says why PM sampling does not.
TrialResult try_sampling(int gpu, const Path& cupti);

// Tries to acquire a GPU's hardware counters. The result's facts map each of `metrics` that the GPU
// lacks to the most similar metric that it has. If `cupti` is empty, CUPTI is searched for.
TrialResult try_counters(int gpu, const Path& cupti, const std::vector<std::string>& metrics = {});

// The hidden subcommand that runs a trial in the child process. run_trial() returns the line that
// the child must print.
inline constexpr std::string_view trial_command = "try";
std::string run_trial(std::span<const std::string> arguments);

}  // namespace warpmeter::doctor
