// Shows a progress message on standard error for any work that takes more than a second.
#pragma once

#include <string>
#include <thread>

namespace warpmeter::terminal {

// On a terminal, the message counts the seconds and is erased at the end. A log gets it once.
class Progress {
 public:
  explicit Progress(const std::string& activity, bool shown = true);

 private:
  std::jthread thread_;
};

auto with_progress(const std::string& activity, const auto& work) {
  const Progress progress(activity);
  return work();
}

}  // namespace warpmeter::terminal
