#include "terminal/columns.h"

#include <algorithm>

#include "base/text.h"

namespace warpmeter::terminal {
namespace {

constexpr std::string_view gap = "  ";
// A wider cell shifts the rest of its line instead of widening the column for every line.
constexpr std::size_t max_column_width = 60;

}  // namespace

void Columns::measure(std::span<const std::string> cells) {
  columns_.resize(std::max(columns_.size(), cells.size()));
  for (std::size_t at = 0; at < cells.size(); ++at) {
    columns_[at].width = std::clamp(display_width(cells[at]), columns_[at].width, max_column_width);
  }
}

std::string Columns::format(std::span<const std::string> cells) const {
  std::string line;
  for (std::size_t at = 0; at < cells.size(); ++at) {
    const Column& column = columns_.at(at);
    const std::size_t padding = column.width - std::min(column.width, display_width(cells[at]));
    line += gap;
    if (!column.left) line.append(padding, ' ');
    line += cells[at];
    if (column.left) line.append(padding, ' ');
  }
  line.erase(line.find_last_not_of(' ') + 1);
  return line;
}

std::size_t Columns::last_offset() const {
  std::size_t offset = gap.size();
  for (std::size_t at = 0; at + 1 < columns_.size(); ++at)
    offset += columns_[at].width + gap.size();
  return offset;
}

}  // namespace warpmeter::terminal
