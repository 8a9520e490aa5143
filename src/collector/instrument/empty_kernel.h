// A kernel that does nothing, with which to try the hardware counters out.
#pragma once

#include "collector/instrument/own_activity.h"
#include "nvidia/launch_driver.h"

namespace warpmeter::instrument {

// It is loaded into the current context, whose GPU must be idle. Failures throw Error.
class EmptyKernel {
 public:
  EmptyKernel(const nvidia::LaunchDriver& driver, OwnActivityFilter& own_activity);
  EmptyKernel(const EmptyKernel&) = delete;
  EmptyKernel& operator=(const EmptyKernel&) = delete;
  ~EmptyKernel();

  [[nodiscard]] CUresult launch() const;

 private:
  const nvidia::LaunchDriver& driver_;
  OwnActivityFilter& own_activity_;
  CUmodule module_ = nullptr;
  CUfunction function_ = nullptr;
};

}  // namespace warpmeter::instrument
