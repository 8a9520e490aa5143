#include "readers/csv.h"

#include <algorithm>

#include "base/text.h"
#include "base/units.h"
#include "readers/limits.h"

namespace warpmeter::readers {
namespace {

// Returns false if the text ends inside quotes. A quote opens a quoted cell only at the start of
// the cell.
bool split_cells(std::string_view text, char separator, Csv::Row& row) {
  row.assign(1, {});
  bool quoted = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char letter = text[at];
    if (quoted && text.substr(at).starts_with("\"\"")) {
      row.back() += text[at++];
    } else if (letter == '"' && (quoted || trim(row.back()).empty())) {
      quoted = !quoted;
    } else if (letter == separator && !quoted) {
      row.emplace_back();
    } else {
      row.back() += letter;
    }
  }
  for (std::string& cell : row) cell = std::string(trim(cell));
  return !quoted;
}

}  // namespace

bool has_cell(const Csv::Row& row, std::string_view name) {
  return std::ranges::any_of(row,
                             [&](const auto& cell) { return equals_ignoring_case(cell, name); });
}

Error Csv::error(std::string_view problem) const {
  return Error("{}, line {}: {}", name(), line_, problem);
}

// Appends the next line to `text`. A line may end in LF, CRLF or CR.
bool Csv::read_line(std::string& text) {
  const std::size_t before = text.size();
  for (; !block_.empty() || !(block_ = input_.next()).empty(); block_ = {}) {
    if (std::exchange(after_return_, false) && block_.starts_with('\n')) block_.remove_prefix(1);
    const auto* end = std::ranges::find_if(block_, [](char c) { return c == '\n' || c == '\r'; });
    text.append(block_.begin(), end);
    if (text.size() > limits::token_bytes) {
      throw Error("{} has a line of more than {}, which is the limit", name(),
                  format_bytes(limits::token_bytes));
    }
    if (end == block_.end()) continue;
    after_return_ = *end == '\r';
    block_ = {end + 1, block_.end()};
    ++line_;
    return true;
  }
  if (text.size() == before) return false;
  unfinished_ = true;
  ++line_;
  return true;
}

bool Csv::read_text_line() {
  for (text_.clear(); read_line(text_); text_.clear()) {
    const std::string_view bare = trim(text_, " \t\",;");
    if (bare.starts_with("==")) tool_message_ = bare;
    if (!bare.empty() && !bare.starts_with("==")) return true;
  }
  return false;
}

bool Csv::find_header(const std::function<bool(const Row&)>& is_header) {
  while (read_text_line()) {
    for (const char separator : {',', ';', '\t', '|'}) {
      if (!contains(text_, {&separator, 1})) continue;
      split_cells(text_, separator, header_);
      separator_ = separator;
      if (is_header(header_)) return true;
    }
  }
  return false;
}

bool Csv::next() {
  if (!read_text_line()) return false;
  // A quoted cell may span lines. Counting quotes shows when it may have ended, without splitting
  // the row again for each line.
  while (!split_cells(text_, separator_, row_)) {
    const std::size_t first_line = line_;
    for (std::size_t quotes = 0; quotes % 2 == 0;) {
      const std::size_t known = (text_ += '\n').size();
      if (!read_line(text_)) {
        throw Error("{} is cut short (a quote on line {} is never closed)", name(), first_line);
      }
      quotes += std::ranges::count(std::string_view(text_).substr(known), '"');
    }
    constexpr std::size_t max_lines = 1000;
    if (std::ranges::count(text_, '\n') > std::ptrdiff_t{max_lines})
      throw error("a quote before here is never closed");
  }
  return true;
}

std::optional<std::size_t> Csv::column(std::initializer_list<std::string_view> names) const {
  for (const std::string_view name : names) {
    for (std::size_t at = 0; at < header_.size(); ++at) {
      if (equals_ignoring_case(header_[at], name)) return at;
    }
  }
  return std::nullopt;
}

std::string_view Csv::operator[](std::optional<std::size_t> column) const {
  return column && *column < row_.size() ? row_[*column] : std::string_view{};
}

}  // namespace warpmeter::readers
