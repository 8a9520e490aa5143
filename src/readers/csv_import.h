// What the readers of nvprof's and ncu's CSV share.
#pragma once

#include <set>

#include "readers/builder.h"
#include "readers/quantities.h"

namespace warpmeter::readers {

// A reader goes through its file twice. The first time, numbers read as absent and only teach the
// style, and what it builds is thrown away.
class CsvImport {
 public:
  CsvImport(const Path& path, NumberStyle& style, bool learning)
      : csv(path), out(path), style_(style), learning_(learning) {}

  // Goes to the table's next row. False at the end of the file, and at another table's heading.
  bool next();

  // None if the cell holds no number.
  std::optional<double> number(std::string_view cell, const Unit& unit = {});
  // For a cell that must hold one that is not negative, or be empty.
  std::uint64_t whole(std::string_view cell, const Unit& unit = {});
  std::uint32_t word(std::string_view cell, const Unit& unit = {}) {
    return static_cast<std::uint32_t>(whole(cell, unit));
  }

  // Throws if the row lacks cells that the tool always writes.
  void require(std::size_t cells) const;
  void measure(Id<MeasuredLaunch> launch, std::string_view metric, std::string_view unit,
               std::string_view cell);
  // Stored once for each process and ordinal.
  void describe(const Device& device);

  // False if the file has no table that we know.
  bool read_tables();

  Csv csv;
  Builder out;

 private:
  NumberStyle& style_;
  bool learning_;
  bool at_heading_ = false;
  std::set<std::pair<ProcessId, std::uint32_t>> described_;
};

// None if the file has no table that we know.
std::optional<report::ReportSource> read_csv(const Path& path);

}  // namespace warpmeter::readers
