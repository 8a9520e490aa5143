// Standard output or standard error, and what can be shown on it.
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

  // Text from users must have been through printable().
  void write(std::string_view text) const;
  void line(std::string_view text = {}) const;
  [[nodiscard]] std::string styled(Style style, std::string_view text) const;

  // Throws if anything could not be written.
  void finish() const;
};

// "warpmeter: MESSAGE" on standard error. Takes any text.
void print_message(std::string_view message, Style style = Style::strong);

}  // namespace warpmeter::terminal
