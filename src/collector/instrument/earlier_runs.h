// For --replay application: what the earlier runs of the program learnt about each chosen launch.
//
// A launch is known by its process, GPU, kernel and shape, and by how many such launches were
// chosen before it. A process is known by its command line, and by how many with the same began
// before it.
#pragma once

#include <map>
#include <mutex>

#include "capture/settings.h"
#include "collector/instrument/launch.h"

namespace warpmeter::instrument {

class EarlierRuns {
 public:
  struct Progress {
    nvidia::CounterPasses passes;
    std::optional<HardwareResult> measured;  // once the passes are complete, or have failed
    bool was_timed = false;
    std::optional<Duration> duration;
  };

  explicit EarlierRuns(const capture::Settings& settings);

  // The file that stands for this launch. Call it once for each that is chosen.
  Path file_of(CUdevice device, const LaunchResult& outcome);
  // None if the program's first run did not make this launch.
  [[nodiscard]] std::optional<Progress> load(const Path& file) const;
  // These two throw Error.
  static void save(const Path& file, const Progress& progress);
  void ask_for_another_run() const;

 private:
  const capture::Settings& settings_;
  std::string process_;
  std::mutex mutex_;
  std::map<std::size_t, std::uint64_t> chosen_;  // by the hash of what they have in common
};

}  // namespace warpmeter::instrument
