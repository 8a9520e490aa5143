// Text from programs and files, made safe to show, and small string helpers.
#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace warpmeter {

// The words of a command line, as a shell splits them.
using Words = std::vector<std::string>;

// Spells control characters, direction overrides and bytes that are not UTF-8 as \xNN, apart from
// the ASCII characters in `keep`.
std::string printable(std::string_view text, std::string_view keep = {});

// Terminal columns taken by printable text.
std::size_t display_width(std::string_view text);

// Cuts printable text to `width` columns, marking the cut.
std::string elide(std::string_view text, std::size_t width);

// Breaks text at spaces into lines of at most `width` columns. A longer word stays whole.
std::vector<std::string> wrap(std::string_view text, std::size_t width);

// The words as a POSIX shell would read them back.
std::string shell_join(std::span<const std::string> words);
std::string shell_quote(std::string_view word);

std::vector<std::string_view> split(std::string_view text, char separator);
std::string join(std::span<const std::string> parts, std::string_view separator);

inline bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

// Whether `word` is in a list with spaces between.
bool is_listed(std::string_view word, std::string_view list);

// Without any of these characters at either end.
std::string_view trim(std::string_view text, std::string_view characters = " \t");

// For ASCII letters.
bool equals_ignoring_case(std::string_view first, std::string_view second);

// Sixteen bytes as nvidia-smi spells them after "GPU-": "0d4dc3e6-7d3f-9488-45d5-c21732201293".
std::string uuid_text(std::string_view bytes);

// How many letters must be added, dropped or changed to make one of the other.
std::size_t edit_distance(std::string_view from, std::string_view to);

// Code points of a wide string, as UTF-8.
std::string to_utf8(std::wstring_view text);

struct StringHash {
  using is_transparent = void;
  std::size_t operator()(std::string_view text) const {
    return std::hash<std::string_view>{}(text);
  }
};

// Can be searched with a string_view, without a copy.
template <class Value>
using StringMap = std::unordered_map<std::string, Value, StringHash, std::equal_to<>>;

}  // namespace warpmeter
