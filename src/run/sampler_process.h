// `run --gpu-metrics` samples GPU metrics in a separate process, so that a crash or hang in the
// driver costs only the samples.
#pragma once

#include "base/subprocess.h"
#include "model/notice.h"
#include "run/run_options.h"

namespace warpmeter::run {

class SamplerProcess {
 public:
  // Starts the sampler if the options request GPU metrics, and waits until it is ready.
  explicit SamplerProcess(const RunOptions& options);

  // Tells the sampler to flush and exit. Returns a notice if it did not exit cleanly.
  std::optional<Notice> finish();

 private:
  std::optional<Subprocess> process_;
  std::string output_;
};

// The internal command `sample-gpus FREQUENCY DCGM_ADDRESS` is the sampler process itself.
inline constexpr std::string_view sampler_command_name = "sample-gpus";
int sampler_command(const Words& arguments);

}  // namespace warpmeter::run
