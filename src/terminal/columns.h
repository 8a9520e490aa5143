// Lines of text set in aligned columns.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace warpmeter::terminal {

// Measure every line first, then set each. Cells are printable text.
class Columns {
 public:
  void measure(std::span<const std::string> cells);
  // Columns are set flush right unless named here.
  void align_left(std::size_t column) { columns_.at(column).left = true; }

  [[nodiscard]] std::string set(std::span<const std::string> cells) const;
  // Where the last column begins.
  [[nodiscard]] std::size_t last_offset() const;

 private:
  struct Column {
    std::size_t width = 0;
    bool left = false;
  };

  std::vector<Column> columns_;
};

}  // namespace warpmeter::terminal
