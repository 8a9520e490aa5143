// The code that the readers of nvprof's and ncu's CSV share.
#pragma once

#include <set>

#include "readers/quantities.h"
#include "readers/report_builder.h"

namespace warpmeter::readers {

// A file is read twice. The first pass only detects the number style: every number reads as absent,
// and the report that it builds is discarded.
class CsvImport {
 public:
  CsvImport(const Path& path, NumberStyle& style, bool detecting_style)
      : csv(path), out(path), style_(style), detecting_style_(detecting_style) {}

  // Advances to the table's next row. Returns false at the end of the file, or at the header of
  // another table.
  bool next();

  // Returns nullopt if the cell is not a number.
  std::optional<double> number(std::string_view cell, const Unit& unit = {});
  // These throw unless the cell is a non-negative number or is empty, which reads as 0.
  std::uint64_t uint64(std::string_view cell, const Unit& unit = {});
  std::uint32_t uint32(std::string_view cell, const Unit& unit = {}) {
    return static_cast<std::uint32_t>(uint64(cell, unit));
  }

  // Throws if the row lacks cells that the tool always writes.
  void require(std::size_t cells) const;
  void measure(Id<MeasuredLaunch> launch, std::string_view metric, std::string_view unit,
               std::string_view cell);
  // Adds the device, once for each process and ordinal.
  void describe(const Device& device);

  // Returns false if the file has no recognised table.
  bool read_tables();

  Csv csv;
  ReportBuilder out;

 private:
  NumberStyle& style_;
  bool detecting_style_;
  bool at_header_ = false;
  std::set<std::pair<ProcessId, std::uint32_t>> described_;
};

// Returns nullopt if the file has no recognised table.
std::optional<report::ReportSource> read_csv(const Path& path);

}  // namespace warpmeter::readers
