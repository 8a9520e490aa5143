// `run --gpu-metrics` samples in a process of its own, where a fault in the driver can harm
// nothing.
#pragma once

#include "base/subprocess.h"
#include "model/notice.h"
#include "run/run_options.h"

namespace warpmeter::run {

class SamplerProcess {
 public:
  // Does nothing unless the options ask for it. Otherwise it returns once sampling has begun.
  explicit SamplerProcess(const RunOptions& options);

  // Has it write the rest. Gives a notice if it did not end in order.
  std::optional<Notice> finish();

 private:
  std::optional<Subprocess> helper_;
  std::string output_;
};

// The command that is its other side. It is not for users.
inline constexpr std::string_view sampler_name = "sample-gpus";
int sampler_command(const Words& arguments);

}  // namespace warpmeter::run
