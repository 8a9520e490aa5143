#include "html/browser.h"

#include "base/environment.h"
#include "base/error.h"
#include "base/subprocess.h"
#include "base/text.h"

namespace warpmeter::html {
namespace {

// Windows sees WSL2's files under different paths, which wslpath provides.
bool open_in_windows(const Path& page) {
  try {
    const std::string name = output_of({"wslpath", "-w", page}, {}, std::chrono::seconds(5));
    return contains(name, "\\") &&
           start_detached({"explorer.exe", std::string(trim(name, "\r\n"))});
  } catch (const SystemError&) {
    return false;
  }
}

}  // namespace

bool open_in_browser(const Path& page) {
  if (const auto browser = get_nonempty_variable("BROWSER");
      browser && start_detached({*browser, page}))
    return true;
  if (get_nonempty_variable("WSL_DISTRO_NAME") && open_in_windows(page)) return true;
  // Without a display, xdg-open would start a text-mode browser.
  return (get_nonempty_variable("DISPLAY") || get_nonempty_variable("WAYLAND_DISPLAY")) &&
         start_detached({"xdg-open", page});
}

}  // namespace warpmeter::html
