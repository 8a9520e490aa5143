// Opens a page in the user's browser.
#pragma once

#include "base/file.h"

namespace warpmeter::html {

// Tries $BROWSER, then Windows's default browser under WSL2, then xdg-open. `page` must be an
// absolute path. Returns false if none of them could be started.
bool open_in_browser(const Path& page);

}  // namespace warpmeter::html
