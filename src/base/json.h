// For JSON that is too long to be built as a tree.
#pragma once

#include <string>
#include <string_view>

namespace warpmeter {

// In quotes, and in ASCII. Bytes that are not UTF-8 become U+FFFD.
std::string json_string(std::string_view text);

}  // namespace warpmeter
