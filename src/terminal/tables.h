// Tables for people, spreadsheets and programs.
#pragma once

#include "analysis/table.h"
#include "terminal/terminal.h"

namespace warpmeter::terminal {

// Empty if the cell holds no number.
std::string format_number(const analysis::Cell& cell);

// A row's cells as text. Its numbers are those of `format_number`.
std::vector<std::string> format_row(
    const analysis::Row& row, std::string (*as_text)(std::string_view),
    std::string (*as_number)(std::string) = [](std::string number) { return number; });

// On a terminal the last column is cut to fit. Elsewhere nothing is.
void write_aligned(const Terminal& out, const analysis::Table& table);

// Printable, and with a leading apostrophe if a spreadsheet would run it.
std::string spreadsheet_text(std::string_view text);
// That, as a field of CSV in quotes.
std::string quoted_field(std::string_view text);

// RFC 4180, but with Unix line ends.
void write_csv(const Terminal& out, const analysis::Table& table);

// An array with an object for each row, and no newline after it.
void write_json(const Terminal& out, const analysis::Table& table);

}  // namespace warpmeter::terminal
