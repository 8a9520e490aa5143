// Tables for people, spreadsheets and programs.
#pragma once

#include "analysis/table.h"
#include "view/terminal.h"

namespace warpmeter::view {

// Empty if the cell holds no number.
std::string number_in(const analysis::Cell& cell);

// On a terminal the last column is cut to fit. Elsewhere nothing is.
void write_aligned(const Terminal& out, const analysis::Table& table);

// RFC 4180, but with Unix line ends. Text that a spreadsheet would run gets a leading apostrophe.
void write_csv(const Terminal& out, const analysis::Table& table);

// An array with an object for each row, and no newline after it.
void write_json(const Terminal& out, const analysis::Table& table);

}  // namespace warpmeter::view
