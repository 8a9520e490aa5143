// The viewer, as viewer/bundle.js builds it.
#pragma once

#include <string_view>

namespace warpmeter::html {

// A page up to where its data begins. Empty if warpmeter was built without Node.js.
std::string_view viewer_html();

}  // namespace warpmeter::html
