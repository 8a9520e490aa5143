// The ways in which a kernel launch can go.
//
// A selected launch may need several passes: one with probes, and then one that is timed or several
// for the hardware counters. The program's own launch is the first pass. The others come from
// restoring memory and replaying the launch, from later launches of the same kernel and shape, or
// from further runs of the program.
//
// To add a mode, return it from LaunchPlanner (launch_plan.cpp), and give it a case in `traits_of`
// and in LaunchPasses::finish. The compiler checks both switches.
#pragma once

#include <cstdint>

namespace warpmeter::instrument {

enum class LaunchMode : std::uint8_t {
  // The launch is not selected and serves no earlier launch. It runs unchanged.
  ignored,
  // The launch is selected, but no pass is possible or, under --replay application, none is left to
  // make. It runs unchanged, and its result gives the reasons or the values from earlier runs.
  no_pass,
  // The instrumented kernel runs in place of the original, and its output stands.
  instrumented,
  // Like `instrumented`, but the call waits for the kernel, because there is no pinned memory
  // through which its counters could arrive later.
  instrumented_and_awaited,
  // The instrumented kernel runs first. Then memory is restored and the original is replayed, once
  // to be timed or once for each pass of the hardware counters.
  replayed,
  // The original runs as its first pass of the hardware counters. Later launches make the rest.
  measured,
  // The original runs as the next pass of an earlier launch of the same kernel and shape.
  measured_for_earlier_launch,
  // Under --replay application: the original runs as the next pass of the hardware counters, and
  // the counter data is saved for the next run of the program.
  measured_across_runs,
  // Under --replay application: the original runs unchanged, and its duration is saved for the next
  // run of the program, which counts it.
  timed_across_runs,
};

// How one of the program's calls passes its GPU's CallGate.
enum class GpuAccess : std::uint8_t {
  shared,     // The call is admitted, and other threads' calls run beside it.
  exclusive,  // The gate stays locked until the call returns.
};

struct LaunchModeTraits {
  bool substitutes_kernel = false;  // the instrumented kernel replaces the program's
  GpuAccess access = GpuAccess::shared;
};

constexpr LaunchModeTraits traits_of(LaunchMode mode) {
  using enum LaunchMode;
  switch (mode) {
    case ignored:
    case no_pass:
    case timed_across_runs:
      return {.substitutes_kernel = false, .access = GpuAccess::shared};
    case instrumented:
      return {.substitutes_kernel = true, .access = GpuAccess::shared};
    case instrumented_and_awaited:
    case replayed:
      return {.substitutes_kernel = true, .access = GpuAccess::exclusive};
    case measured:
    case measured_for_earlier_launch:
    case measured_across_runs:
      return {.substitutes_kernel = false, .access = GpuAccess::exclusive};
  }
  return {};
}

}  // namespace warpmeter::instrument
