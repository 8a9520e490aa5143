// What `warpmeter run` tells the collector in each process, by way of the environment.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/clock.h"
#include "base/environment.h"

namespace warpmeter::capture {

// What in the program opens and closes the recording window.
enum class Trigger : std::uint8_t { none, profiler_api, nvtx };

// Which of a kernel's names a pattern is tried on.
enum class NameBase : std::uint8_t { any, function, demangled, mangled };

// How a launch may be measured more than once: by undoing it where that is safe, not at all, or by
// running the whole program again.
enum class Replay : std::uint8_t { automatic, none, application };

struct Settings {
  Path directory;
  MonotonicTime origin{};  // when the run began
  Path cupti;              // a library or a folder to take it from; empty to search
  bool all_calls = false;

  Duration delay{};
  std::optional<Duration> duration;
  Trigger trigger = Trigger::none;
  std::string nvtx_ranges;  // a line for each: NAME, NAME@DOMAIN or NAME@*
  bool first_window_only = false;

  bool count = false;     // choose launches, to count or to measure
  bool probes = true;     // count them even if hardware can measure them
  bool fall_back = true;  // count them if it cannot
  bool accesses = false;  // look at their addresses too
  bool timed = false;     // a counted launch also needs its duration without probes
  Replay replay = Replay::automatic;
  Path replay_directory;         // lasts through all the runs of the program
  std::uint32_t replay_run = 0;  // how many runs there were before this one
  bool keep_source = true;
  std::string hardware_metrics;  // between commas
  std::string kernel_pattern;
  NameBase name_base = NameBase::any;
  std::uint64_t launch_skip = 0;
  std::optional<std::uint64_t> launch_count;
  bool vendor_kernels = false;
  bool self_testing = false;   // so it does not ask whether the self-test has passed
  bool always_borrow = false;  // registers, even where there are spare ones

  // A process creates this if some launch needs another run of the program.
  [[nodiscard]] Path another_run_request() const {
    return replay_directory / ("again-" + std::to_string(replay_run));
  }

  [[nodiscard]] Environment to_environment() const;
  // None unless this process was started by `warpmeter run`.
  static std::optional<Settings> from_environment();
};

}  // namespace warpmeter::capture
