// The viewer's HTML, which viewer/bundle.js builds and the executable embeds.
#pragma once

#include <string_view>

namespace warpmeter::html {

// Returns the page without its data, or "" if warpmeter was built without Node.js.
std::string_view viewer_html();

}  // namespace warpmeter::html
