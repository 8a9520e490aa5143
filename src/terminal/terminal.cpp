#include "terminal/terminal.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/environment.h"
#include "base/error.h"
#include "base/text.h"

namespace warpmeter::terminal {

Terminal Terminal::of(std::FILE* stream) {
  constexpr std::size_t min_width = 60;
  Terminal terminal{.stream = stream};
  const int descriptor = ::fileno(stream);
  terminal.interactive = ::isatty(descriptor) != 0 && get_nonempty_variable("TERM") != "dumb";
  terminal.color = terminal.interactive && !get_nonempty_variable("NO_COLOR");
  if (winsize size{}; ::ioctl(descriptor, TIOCGWINSZ, &size) == 0 && size.ws_col > 0) {
    terminal.width = std::max<std::size_t>(size.ws_col, min_width);
  }
  return terminal;
}

void Terminal::write(std::string_view text) const {
  if (!text.empty()) std::fwrite(text.data(), 1, text.size(), stream);
}

// A single write keeps the lines of ranks that share a terminal from interleaving.
void Terminal::line(std::string_view text) const { write(std::string(text) + '\n'); }

std::string Terminal::styled(Style style, std::string_view text) const {
  constexpr std::array codes{"0", "1", "2", "32", "1;33", "1;31"};
  if (!color || style == Style::plain || text.empty()) return std::string(text);
  return sformat("\x1b[{}m{}\x1b[0m", codes.at(static_cast<std::size_t>(style)), text);
}

void Terminal::finish() const {
  if (std::fflush(stream) != 0 || std::ferror(stream) != 0) {
    throw SystemError("cannot write", "the output");
  }
}

void print_message(std::string_view message, Style style) {
  const Terminal terminal = Terminal::of(stderr);
  terminal.line(sformat("{} {}", terminal.styled(style, "warpmeter:"), printable(message)));
}

}  // namespace warpmeter::terminal
