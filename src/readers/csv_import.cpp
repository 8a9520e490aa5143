#include "readers/csv_import.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/text.h"
#include "readers/ncu_csv.h"
#include "readers/nvprof_csv.h"

namespace warpmeter::readers {
namespace {

[[noreturn]] void reject_summary(CsvImport& import) {
  throw Error(
      "{} is a summary, and holds no events. Give nvprof --print-gpu-trace or -o FILE, and "
      "nsys --export sqlite",
      import.csv.name());
}

struct Layout {
  std::array<std::string_view, 3> columns;
  void (*read)(CsvImport& import);
};

constexpr auto layouts = std::to_array<Layout>({
    {{"ID", "Kernel Name", "Metric Value"}, read_ncu_details},
    {{"ID", "Kernel Name", "Process ID"}, read_ncu_raw},
    {{"Start", "Duration", "Name"}, read_nvprof_trace},
    {{"Kernel", "Invocations", "Avg"}, read_nvprof_metrics},
    {{"Device", "Stream", "Kernel"}, read_nvprof_metric_trace},
    {{"Time(%)", "Calls", "Name"}, reject_summary},
    {{"Time (%)", "Total Time (ns)", "Avg (ns)"}, reject_summary},
});

const Layout* layout_of(const Csv::Row& row) {
  const auto* found = std::ranges::find_if(layouts, [&](const Layout& layout) {
    return std::ranges::all_of(layout.columns, [&](auto name) { return has_cell(row, name); });
  });
  return found != layouts.end() ? found : nullptr;
}

}  // namespace

bool CsvImport::next() {
  at_header_ = false;
  if (!csv.next()) return false;
  at_header_ = layout_of(csv.row()) != nullptr;
  if (at_header_) csv.use_row_as_header();
  return !at_header_;
}

// nvprof prints a table for each process, and people append one run's output to another's.
bool CsvImport::read_tables() {
  if (!csv.find_header([](const Csv::Row& row) { return layout_of(row) != nullptr; })) return false;
  for (at_header_ = true; at_header_;) layout_of(csv.header())->read(*this);
  return true;
}

std::optional<double> CsvImport::number(std::string_view cell, const Unit& unit) {
  if (detecting_style_) {
    style_.observe(cell, csv);
    return std::nullopt;
  }
  const auto value = style_.read(cell, csv);
  return value ? std::optional(unit.scale(*value)) : std::nullopt;
}

std::uint64_t CsvImport::uint64(std::string_view cell, const Unit& unit) {
  const auto value = number(cell, unit);
  if (detecting_style_ || cell.empty() || cell == "-") return 0;
  if (!value || *value < 0 || *value >= static_cast<double>(max_time.count()) / 2) {
    throw csv.error(sformat("expected a number, but found '{}'", elide(printable(cell), 40)));
  }
  if (unit.name.empty() && *value != std::trunc(*value)) {
    throw csv.error(sformat(
        "expected an integer, but found '{}'; save the file without thousands separators", cell));
  }
  return std::llround(*value);
}

void CsvImport::require(std::size_t cells) const {
  if (csv.row().size() >= cells) return;
  throw csv.error(sformat("the row has {} of its {} cells{}", csv.row().size(), cells,
                          csv.unfinished() ? ", so the file is cut short" : ""));
}

void CsvImport::measure(Id<MeasuredLaunch> launch, std::string_view metric, std::string_view unit,
                        std::string_view cell) {
  const Unit plain = base_unit(unit);
  const auto value = number(cell, plain);
  if (detecting_style_) return;
  out.add(Measurement{launch, out.string(metric), out.string(plain.name), value,
                      value ? StringId{} : out.string(cell)});
}

void CsvImport::describe(const Device& device) {
  if (described_.emplace(device.process, device.ordinal).second) out.add(device);
}

std::optional<report::ReportSource> read_csv(const Path& path) {
  NumberStyle style;
  if (!CsvImport(path, style, true).read_tables()) return std::nullopt;
  CsvImport import(path, style, false);
  import.read_tables();
  return import.out.finish();
}

}  // namespace warpmeter::readers
