// The terminal's whole window, for as long as this exists. It is put back on any orderly end.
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

  // As the window is now.
  [[nodiscard]] static std::pair<terminal::Terminal, std::size_t> terminal_and_height();
  static void show(std::span<const std::string> lines);

  // Returns at the deadline, or sooner if the window changes. False if the user wants to leave.
  [[nodiscard]] bool wait_until(MonotonicTime deadline) const;

 private:
  std::optional<termios> saved_;
  sigset_t signals_{};
  int signal_file_;
};

}  // namespace warpmeter::monitor
