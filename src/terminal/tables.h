// Prints a table as aligned text, CSV or JSON.
#pragma once

#include "analysis/table.h"
#include "terminal/terminal.h"

namespace warpmeter::terminal {

// Returns "" if the cell holds no number.
std::string format_number(const analysis::Cell& cell);

// Formats a row's strings with `as_text`, and its other cells with `format_number` and `as_number`.
std::vector<std::string> format_row(
    const analysis::Row& row, std::string (*as_text)(std::string_view),
    std::string (*as_number)(std::string) = [](std::string number) { return number; });

// Truncates the last column to fit if the output is a terminal, and never otherwise.
void write_aligned(const Terminal& out, const analysis::Table& table);

// Makes text printable, and prefixes an apostrophe if a spreadsheet would run it as a formula.
std::string spreadsheet_text(std::string_view text);
// Returns `spreadsheet_text` as a quoted CSV field.
std::string quoted_field(std::string_view text);

// Follows RFC 4180, but with Unix line endings.
void write_csv(const Terminal& out, const analysis::Table& table);

// Prints an array with one object per row, and no trailing newline.
void write_json(const Terminal& out, const analysis::Table& table);

}  // namespace warpmeter::terminal
