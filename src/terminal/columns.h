// Aligns lines of text in columns.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace warpmeter::terminal {

// Measure every line first, then format each one. Cells must be printable text.
class Columns {
 public:
  void measure(std::span<const std::string> cells);
  // Columns are right-aligned by default.
  void align_left(std::size_t column) { columns_.at(column).left = true; }

  [[nodiscard]] std::string format(std::span<const std::string> cells) const;
  // Returns the position in the line at which the last column begins.
  [[nodiscard]] std::size_t last_offset() const;

 private:
  struct Column {
    std::size_t width = 0;
    bool left = false;
  };

  std::vector<Column> columns_;
};

}  // namespace warpmeter::terminal
