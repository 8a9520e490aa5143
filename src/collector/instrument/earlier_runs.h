// For --replay application: what earlier runs of the program measured for each selected launch.
//
// A launch is identified by its process, GPU, kernel and shape, and by how many such launches were
// selected before it. A process is identified by its command line, and by how many processes with
// that command line started before it.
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
    std::optional<HardwareResult> measured;  // set once the passes are complete or have failed
    bool was_timed = false;
    std::optional<Duration> duration;
  };

  explicit EarlierRuns(const capture::Settings& settings);

  // Returns the file for this launch's progress. Call it exactly once for each selected launch.
  Path next_file(CUdevice device, const LaunchResult& result);
  // Returns nullopt if the program's first run did not make this launch.
  [[nodiscard]] std::optional<Progress> load(const Path& file) const;
  // These two throw Error if they cannot write their file.
  static void save(const Path& file, const Progress& progress);
  void request_another_run() const;

 private:
  const capture::Settings& settings_;
  std::string process_name_;
  std::mutex mutex_;
  // The number of selected launches for each hash of a GPU, kernel and shape.
  std::map<std::size_t, std::uint64_t> selected_;
};

}  // namespace warpmeter::instrument
