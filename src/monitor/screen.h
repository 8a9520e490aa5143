// Full-screen terminal output. A Screen switches to the alternate screen and reads single keys, and
// its destructor restores the terminal.
#pragma once

#include <termios.h>

#include <csignal>
#include <optional>
#include <span>

#include "base/clock.h"
#include "terminal/terminal.h"

namespace warpmeter::monitor {

class Screen {
 public:
  Screen();
  Screen(const Screen&) = delete;
  Screen& operator=(const Screen&) = delete;
  ~Screen();

  // Returns the terminal with its current width, and its current height.
  [[nodiscard]] static std::pair<terminal::Terminal, std::size_t> terminal_and_height();
  static void show(std::span<const std::string> lines);

  // Waits until the deadline, a key press or a resize. Returns false if the user wants to quit.
  [[nodiscard]] bool wait_until(MonotonicTime deadline) const;

 private:
  std::optional<termios> saved_;
  sigset_t signals_{};
  int signal_fd_;
};

}  // namespace warpmeter::monitor
