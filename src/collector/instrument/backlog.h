// Chosen launches that need later launches of their kernel and shape. What is left at exit is
// passed on as missing, with the reason.
#pragma once

#include <map>
#include <mutex>

#include "collector/instrument/kernels.h"

namespace warpmeter::instrument {

// The hardware passes of one chosen launch.
struct MeasuringJob {
  LaunchResult outcome;
  std::size_t pass_count = 0;
  nvidia::CounterPasses passes;
  std::uint64_t launches = 1;  // that have given it passes
};

class Backlog {
 public:
  explicit Backlog(const ResultSink& sink) : sink_(sink) {}

  // Keeps the outcome of a launch that met a busy GPU, until another is chosen in its place.
  void postpone(CUcontext context, LaunchResult outcome);
  void drop_postponed(CUcontext context, const LaunchResult& successor);

  // There is at most one job for each kernel and shape.
  void suspend(CUcontext context, MeasuringJob job);
  [[nodiscard]] bool has_job(CUcontext context, const Kernel& kernel, const Launch& launch);
  std::optional<MeasuringJob> resume(CUcontext context, const Kernel& kernel, const Launch& launch);

  void finish();

 private:
  // A handle may be used again for another kernel, so the name stands for it.
  using Key = std::tuple<CUcontext, std::string, Launch>;
  static Key key_of(CUcontext context, const Kernel& kernel, Launch launch);
  void give_up(MeasuringJob job) const;

  const ResultSink& sink_;
  std::mutex mutex_;
  std::map<Key, LaunchResult> postponed_;
  std::map<Key, MeasuringJob> jobs_;
};

}  // namespace warpmeter::instrument
