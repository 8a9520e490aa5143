// Selected launches that are waiting for a later launch of the same kernel and shape. Any that are
// left at exit are reported as missing, with the reason.
#pragma once

#include <map>
#include <mutex>

#include "collector/instrument/kernels.h"

namespace warpmeter::instrument {

// The passes of the hardware counters that one selected launch needs, and their data so far.
struct HardwareJob {
  LaunchResult result;
  std::size_t pass_count = 0;
  nvidia::CounterPasses passes;
  std::uint64_t launches = 1;  // how many launches have made passes for this job
};

class Backlog {
 public:
  explicit Backlog(const ResultSink& sink) : sink_(sink) {}

  // Keeps the result of a launch that found the GPU busy, until a later launch is selected instead.
  void postpone(CUcontext context, LaunchResult result);
  void drop_postponed(CUcontext context, const LaunchResult& successor);

  // Keeps an incomplete job. There is one for each kernel and shape, so any older job is given up.
  void suspend(CUcontext context, HardwareJob job);
  [[nodiscard]] bool has_job(CUcontext context, const Kernel& kernel, const Launch& launch);
  std::optional<HardwareJob> resume(CUcontext context, const Kernel& kernel, const Launch& launch);

  void finish();

 private:
  // The driver may reuse a handle for another kernel, so the key has the kernel's name instead.
  using Key = std::tuple<CUcontext, std::string, Launch>;
  static Key key_of(CUcontext context, const Kernel& kernel, Launch launch);
  void give_up(HardwareJob job) const;

  const ResultSink& sink_;
  std::mutex mutex_;
  std::map<Key, LaunchResult> postponed_;
  std::map<Key, HardwareJob> jobs_;
};

}  // namespace warpmeter::instrument
