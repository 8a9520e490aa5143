#include "monitor/screen.h"

#include <poll.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <array>

namespace warpmeter::monitor {
namespace {

// `enter` switches to the alternate screen, hides the cursor and turns off line wrapping. `leave`
// reverses that.
constexpr std::string_view enter = "\x1b[?1049h\x1b[?25l\x1b[?7l";
constexpr std::string_view leave = "\x1b[?7h\x1b[?25h\x1b[?1049l";

void send(std::string_view text) {
  std::fwrite(text.data(), 1, text.size(), stdout);
  std::fflush(stdout);
}

int block_and_open_signalfd(sigset_t& signals) {
  ::sigemptyset(&signals);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGTSTP, SIGWINCH})
    ::sigaddset(&signals, signal);
  ::pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  return ::signalfd(-1, &signals, SFD_CLOEXEC);
}

}  // namespace

Screen::Screen() : signal_fd_(block_and_open_signalfd(signals_)) {
  if (termios mode{}; ::tcgetattr(STDIN_FILENO, &mode) == 0) {
    saved_ = mode;
    mode.c_lflag &= ~static_cast<tcflag_t>(ICANON | ECHO);
    ::tcsetattr(STDIN_FILENO, TCSANOW, &mode);
  }
  send(enter);
}

Screen::~Screen() {
  send(leave);
  if (saved_) ::tcsetattr(STDIN_FILENO, TCSAFLUSH, &*saved_);
  ::close(signal_fd_);
  ::pthread_sigmask(SIG_UNBLOCK, &signals_, nullptr);
}

std::pair<terminal::Terminal, std::size_t> Screen::terminal_and_height() {
  auto out = terminal::Terminal::of(stdout);
  winsize size{};
  if (::ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0 || size.ws_row == 0 || size.ws_col == 0)
    return {out, 24};
  out.width = size.ws_col;
  return {out, size.ws_row};
}

void Screen::show(std::span<const std::string> lines) {
  std::string frame = "\x1b[H";
  for (const std::string& line : lines)
    frame += (&line == lines.data() ? "\x1b[K" : "\r\n\x1b[K") + line;
  send(frame + "\x1b[J");
}

bool Screen::wait_until(MonotonicTime deadline) const {
  std::array<pollfd, 2> sources{{{signal_fd_, POLLIN}, {saved_ ? STDIN_FILENO : -1, POLLIN}}};
  const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - monotonic_now());
  if (::poll(sources.data(), sources.size(),
             static_cast<int>(std::max<std::int64_t>(left.count(), 0))) <= 0)
    return true;
  if (signalfd_siginfo signal{};
      sources[0].revents != 0 && ::read(signal_fd_, &signal, sizeof signal) > 0)
    return signal.ssi_signo == SIGWINCH;
  char key = 0;
  return ::read(STDIN_FILENO, &key, 1) == 1 && key != 'q' && key != 'Q';
}

}  // namespace warpmeter::monitor
