// Standard output or standard error, with its width and whether it supports colour.
#pragma once

#include <cstdint>
#include <cstdio>
#include <string>
#include <string_view>

namespace warpmeter::terminal {

enum class Style : std::uint8_t { plain, strong, faint, good, warning, error };

struct Terminal {
  static Terminal of(std::FILE* stream);

  std::FILE* stream = nullptr;
  bool interactive = false;
  bool color = false;
  std::size_t width = 100;

  // Pass any text from a report or a user through printable() first.
  void write(std::string_view text) const;
  void line(std::string_view text = {}) const;
  [[nodiscard]] std::string styled(Style style, std::string_view text) const;

  // Flushes the stream, and throws if any write has failed.
  void finish() const;
};

// Prints "warpmeter: MESSAGE" on standard error. The message need not be printable.
void print_message(std::string_view message, Style style = Style::strong);

}  // namespace warpmeter::terminal
