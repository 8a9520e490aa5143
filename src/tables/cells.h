// Cells that are missing when there is nothing to put in them.
#pragma once

#include "analysis/table.h"

namespace warpmeter::tables {

inline analysis::Cell text_if_any(std::string_view text) {
  return text.empty() ? analysis::Cell{} : std::string(text);
}

template <class Number>
analysis::Cell integer_if_any(const std::optional<Number>& number) {
  return number ? analysis::Cell{static_cast<std::int64_t>(*number)} : analysis::Cell{};
}

}  // namespace warpmeter::tables
