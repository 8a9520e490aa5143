#include "html/assets.h"

#ifdef WARPMETER_VIEWER
// The viewer is longer than the longest string literal that a compiler must accept.
asm(".pushsection .rodata\n"
    "warpmeter_viewer: .incbin \"" WARPMETER_VIEWER
    "\"\n"
    ".byte 0\n"
    ".popsection");
extern "C" [[gnu::visibility("hidden")]] const char warpmeter_viewer[];
#else
constexpr const char* warpmeter_viewer = "";
#endif

namespace warpmeter::html {

std::string_view viewer_html() { return warpmeter_viewer; }

}  // namespace warpmeter::html
