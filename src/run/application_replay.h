// --replay application: the program is run until each chosen launch has had all of its passes.
#pragma once

#include <sys/types.h>

#include "base/temporary_path.h"
#include "run/profiled_process.h"
#include "run/run_options.h"

namespace warpmeter::run {

class ApplicationReplay {
 public:
  // Makes the folder in which the runs leave what they have learnt, and names it in the settings.
  explicit ApplicationReplay(RunOptions& options);

  // After each run. If there is to be another, this readies the settings and standard input for it.
  bool prepare_another_run(const ProfiledProcess& ended);

 private:
  RunOptions& options_;
  TemporaryPath folder_;
  off_t input_start_;  // negative if standard input cannot be read again
};

}  // namespace warpmeter::run
