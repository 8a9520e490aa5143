// Runs a program in five phases, of which the second and fourth are in the NVTX range "window".
// Every kind of capture window can then be made to contain the same work. phases.py does the same.
#pragma once

#include <cuda_profiler_api.h>
#include <nvtx3/nvToolsExt.h>

#include <functional>
#include <optional>
#include <thread>

#include "support.cuh"

class Phases {
 public:
  // With `--profiler-api`, cudaProfilerStart and cudaProfilerStop go around each window. With
  // `--timed-window DELAY DURATION`, the program sleeps so that only the first falls in that time.
  explicit Phases(const std::vector<std::string>& options) {
    if (options.size() == 1 && options[0] == "--profiler-api") {
      profiler_api_ = true;
    } else if (options.size() == 3 && options[0] == "--timed-window") {
      const char* started = std::getenv("DIFFERENTIAL_STARTED");
      opens_ = (started != nullptr ? std::stod(started) : now()) + std::stod(options[1]);
      closes_ = *opens_ + std::stod(options[2]);
    } else if (!options.empty()) {
      fail("unknown option " + options[0]);
    }
  }

  void run(const std::function<void()>& phase) const {
    phase();
    sleep_across(opens_);
    run_in_window(phase);
    sleep_across(closes_);
    phase();
    run_in_window(phase);
    phase();
  }

 private:
  static double now() { return Seconds(Clock::now().time_since_epoch()).count(); }

  // warpmeter starts its clock a little after the harness starts warpmeter, hence the margin.
  static void sleep_across(std::optional<double> boundary) {
    constexpr double margin = 0.6;
    if (!boundary) return;
    if (now() > *boundary) std::fprintf(stderr, "timing: late %.6f\n", now() - *boundary);
    std::this_thread::sleep_for(Seconds(*boundary + margin - now()));
  }

  void run_in_window(const std::function<void()>& phase) const {
    if (profiler_api_) CHECK(cudaProfilerStart());
    timed("nvtxRangePush", [] { return nvtxRangePushA("window"); });
    phase();
    timed("nvtxRangePop", [] { return nvtxRangePop(); });
    if (profiler_api_) CHECK(cudaProfilerStop());
  }

  bool profiler_api_ = false;
  std::optional<double> opens_;  // in seconds on CLOCK_MONOTONIC
  std::optional<double> closes_;
};
