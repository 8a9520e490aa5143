// Numbers and units as they stand in CSV: "1,234.5" or "1.234,5", in "Kbyte" or "ms".
#pragma once

#include "readers/csv.h"

namespace warpmeter::readers {

// Which of the point and the comma is a file's decimal mark. "1,024" does not say, so every
// number of the file is shown to this before any is read.
class NumberStyle {
 public:
  // Throws if the cell contradicts an earlier one.
  void learn(std::string_view cell, const Csv& csv);

  // None if the cell is no number. Throws if it could be either of two.
  [[nodiscard]] std::optional<double> read(std::string_view cell, const Csv& csv) const;

 private:
  char decimal_mark_ = 0;
  std::string witness_;
};

struct Unit {
  std::string name;  // with no prefix; a time by itself is in "ns", and a rate is per "s"
  double factor = 1;

  // Rounded to the digits that a double holds for sure, so that 21.06 ms is 21060000 ns.
  [[nodiscard]] double scale(double value) const;
};

// ncu's "Kbyte" is 1,000 bytes, and nvprof's "KB" 1,024. An unknown unit stays as it is.
Unit plain_unit(std::string_view spelling);

}  // namespace warpmeter::readers
