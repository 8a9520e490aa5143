// Shows on standard error that work is going on, once it has taken a second.
#pragma once

#include <string>
#include <thread>

namespace warpmeter::terminal {

// A terminal gets a line that counts the seconds and is wiped at the end; a log gets one line.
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
