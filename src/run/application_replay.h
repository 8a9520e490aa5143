// --replay application: the program is run repeatedly, until every selected launch has had all of
// its passes.
#pragma once

#include <sys/types.h>

#include "base/temporary_path.h"
#include "run/profiled_process.h"
#include "run/run_options.h"

namespace warpmeter::run {

class ApplicationReplay {
 public:
  // Creates the folder in which each run leaves its results for the next, and stores its path in
  // the settings.
  explicit ApplicationReplay(RunOptions& options);

  // Call this after each run. If another run is needed, it updates the settings, rewinds standard
  // input and returns true.
  bool prepare_another_run(const ProfiledProcess& ended);

 private:
  RunOptions& options_;
  TemporaryPath folder_;
  off_t input_start_;  // negative if standard input is not seekable
};

}  // namespace warpmeter::run
