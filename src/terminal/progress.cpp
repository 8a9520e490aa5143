#include "terminal/progress.h"

#include <condition_variable>
#include <mutex>

#include "base/format.h"
#include "base/signals.h"
#include "base/text.h"
#include "terminal/terminal.h"

namespace warpmeter::terminal {
namespace {

void show_until_stopped(const std::stop_token& stop, const std::string& activity) {
  constexpr std::string_view erase_line = "\r\x1b[K";
  const Terminal terminal = Terminal::of(stderr);
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any never_notified;
  int seconds = 0;
  while (!never_notified.wait_for(lock, stop, std::chrono::seconds(1),
                                  [&] { return stop.stop_requested(); })) {
    if (!terminal.interactive) return print_message(activity + "...");
    const std::string text = sformat("warpmeter: {}... {} s", printable(activity), ++seconds);
    terminal.write(sformat("{}{}", erase_line, elide(text, terminal.width - 1)));
  }
  if (seconds > 0) terminal.write(erase_line);
}

}  // namespace

Progress::Progress(const std::string& activity, bool shown) {
  // If this thread took a signal, it would defeat the main thread's blocking of signals while it
  // creates a temporary file.
  const BlockedSignals inherited_by_the_thread;
  if (shown) thread_ = std::jthread(show_until_stopped, activity);
}

}  // namespace warpmeter::terminal
