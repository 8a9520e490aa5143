// A table in a CSV file, as nvprof or ncu left it among a program's output, or as a spreadsheet
// saved it again.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "base/error.h"
#include "readers/input.h"

namespace warpmeter::readers {

class Csv {
 public:
  using Row = std::vector<std::string>;

  explicit Csv(const Path& path) : input_(path) {}

  // Goes on to the first line that `is_heading` takes, whichever separator it has. False at the
  // end.
  bool find_heading(const std::function<bool(const Row&)>& is_heading);
  // Passes over blank lines and the tools' own "==" lines. False at the end.
  bool next();

  void take_row_as_heading() { heading_ = row_; }

  [[nodiscard]] const Row& heading() const { return heading_; }
  [[nodiscard]] const Row& row() const { return row_; }
  // The first of these columns that the heading has.
  [[nodiscard]] std::optional<std::size_t> column(
      std::initializer_list<std::string_view> names) const;
  // Empty where the row, or the heading, has no such cell.
  [[nodiscard]] std::string_view operator[](std::optional<std::size_t> column) const;

  [[nodiscard]] char separator() const { return separator_; }
  [[nodiscard]] std::size_t line() const { return line_; }
  // Whether the row is the file's last, and has no line end.
  [[nodiscard]] bool unfinished() const { return unfinished_; }
  // The latest line that began with "==".
  [[nodiscard]] const std::string& remark() const { return remark_; }
  [[nodiscard]] const std::string& name() const { return input_.name(); }

  // "FILE, line N: PROBLEM"
  [[nodiscard]] Error error(std::string_view problem) const;

 private:
  bool read_line(std::string& text);
  bool read_text_line();

  Input input_;
  std::string_view block_;
  std::string text_;
  std::string remark_;
  Row heading_;
  Row row_;
  char separator_ = ',';
  std::size_t line_ = 0;
  bool after_return_ = false;
  bool unfinished_ = false;
};

bool has_cell(const Csv::Row& row, std::string_view name);

}  // namespace warpmeter::readers
