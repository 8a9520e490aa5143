#include "readers/ncu_csv.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "base/units.h"

namespace warpmeter::readers {
namespace {

// Builds each launch's record from its metrics, and from the leading columns that both pages have.
class NcuLaunches {
 public:
  explicit NcuLaunches(CsvImport& import)
      : import_(import),
        csv_(import.csv),
        id_(csv_.column({"ID"})),
        pid_(csv_.column({"Process ID"})),
        name_(csv_.column({"Kernel Name"})) {
    import.out.run().tool = "ncu";
  }

  // Returns false for a line of the program's own output.
  [[nodiscard]] bool at_launch() const {
    return parse_integer_cell(csv_[id_]) && (csv_.row().size() > 2 || csv_.unfinished());
  }

  // Returns the launch of the current row. Rows may come in any order, since spreadsheets sort
  // them.
  Id<MeasuredLaunch> current() {
    const auto [entry, added] =
        launches_.try_emplace({*parse_integer_cell(csv_[id_]), import_.uint32(csv_[pid_])});
    current_ = &entry->second;
    if (added) begin();
    return current_->record.id;
  }

  void measure(std::string_view metric, std::string_view unit_name, std::string_view cell) {
    import_.measure(current_->record.id, metric, unit_name, cell);
    if (cell.empty() || cell == "n/a") return;
    const auto is = [&](std::string_view label, std::string_view name) {
      return equals_ignoring_case(metric, label) || equals_ignoring_case(metric, name);
    };
    const auto as_uint32 = [&] { return import_.uint32(cell, base_unit(unit_name)); };
    Shape& shape = current_->shape;
    if (is("Duration", "gpu__time_duration.sum")) {
      const Unit unit = base_unit(unit_name);
      if (unit.name != "ns") throw csv_.error(sformat("{} has no unit of time", metric));
      current_->record.duration = Duration{import_.uint64(cell, unit)};
    }
    if (is("Registers Per Thread", "launch__registers_per_thread")) shape.registers = as_uint32();
    if (is("Static Shared Memory Per Block", "launch__shared_mem_per_block_static"))
      shape.static_shared = as_uint32();
    if (is("Dynamic Shared Memory Per Block", "launch__shared_mem_per_block_dynamic"))
      shape.dynamic_shared = as_uint32();
    if (is("# SMs", "device__attribute_multiprocessor_count"))
      current_->device.sm_count = as_uint32();
    if (metric == "device__attribute_display_name") current_->device.name = cell;
  }

  void finish() {
    ReportBuilder& out = import_.out;
    Instant clock;
    for (auto& [id, launch] : launches_) {
      MeasuredLaunch& record = launch.record;
      record.shape = out.shape(launch.shape);
      out.add(record);
      out.add(Kernel{{clock, record.duration, record.duration ? Timing::unplaced : Timing::missing,
                      launch.stream},
                     record.shape});
      clock = std::min(clock + record.duration.value_or(Duration{}), Instant{max_time / 2});
      import_.describe(launch.device);
    }
  }

 private:
  struct PendingLaunch {
    MeasuredLaunch record;
    Shape shape;
    Device device;
    StreamId stream;
  };

  void begin() {
    ReportBuilder& out = import_.out;
    out.reserve_memory(sizeof(PendingLaunch));
    const auto cell = [&](std::string_view column) { return csv_[csv_.column({column})]; };
    const auto id_in = [&](std::string_view column) {
      return static_cast<std::uint32_t>(parse_integer_cell(cell(column)).value_or(0));
    };
    const ProcessId process = out.process(import_.uint32(csv_[pid_]));
    out[process].name = cell("Process Name");
    if (out.run().command.empty()) out.run().command = out[process].name;
    current_->record = {out.new_id<MeasuredLaunch>(), process};
    Shape& shape = current_->shape;
    (csv_[name_].starts_with("_Z") ? shape.mangled_name : shape.name) = out.string(csv_[name_]);
    shape.grid = parse_dim3(cell("Grid Size"));
    shape.block = parse_dim3(cell("Block Size"));
    std::string capability(cell("CC"));
    std::ranges::replace(capability, '.', ',');
    const Dim3 version = parse_dim3(capability);
    current_->device = {process, id_in("Device"), {}, "GPU", version.x, version.y};
    current_->stream = out.stream(process, id_in("Device"), id_in("Context"), id_in("Stream"));
  }

  CsvImport& import_;
  const Csv& csv_;
  std::optional<std::size_t> id_;
  std::optional<std::size_t> pid_;
  std::optional<std::size_t> name_;
  std::map<std::pair<std::int64_t, std::uint32_t>, PendingLaunch> launches_;
  PendingLaunch* current_ = nullptr;
};

bool describes_launch(std::string_view column) {
  constexpr std::array columns{
      "ID",      "Process ID", "Process Name", "Host Name", "Kernel Name", "Kernel Time",
      "Context", "Stream",     "Block Size",   "Grid Size", "Device",      "CC",
      ""};
  return std::ranges::any_of(columns,
                             [&](auto each) { return equals_ignoring_case(column, each); });
}

}  // namespace

void read_ncu_details(CsvImport& import) {
  const Csv& csv = import.csv;
  NcuLaunches launches(import);
  const auto metric = csv.column({"Metric Name"});
  const auto unit = csv.column({"Metric Unit"});
  const auto value = csv.column({"Metric Value"});
  const auto rule = csv.column({"Rule Name"});
  const auto rule_type = csv.column({"Rule Type"});
  const auto description = csv.column({"Rule Description"});
  const auto speedup_type = csv.column({"Estimated Speedup Type"});
  const auto speedup = csv.column({"Estimated Speedup"});
  while (import.next()) {
    if (!launches.at_launch()) continue;
    import.require(*value + 1);
    const Id<MeasuredLaunch> launch = launches.current();
    if (!csv[metric].empty()) launches.measure(csv[metric], csv[unit], csv[value]);
    if (csv[rule_type] != "OPT" && csv[rule_type] != "WRN") continue;
    // A "local" estimate is of one unit's efficiency, and says nothing of the kernel's time.
    const auto saving = import.number(csv[speedup], {"", 0.01});
    import.out.add(RuleResult{launch, import.out.string(csv[rule]),
                              import.out.string(csv[description]),
                              csv[speedup_type] == "global" ? saving : std::nullopt});
  }
  launches.finish();
}

void read_ncu_raw(CsvImport& import) {
  const Csv& csv = import.csv;
  NcuLaunches launches(import);
  const Csv::Row header = csv.header();
  const auto name = csv.column({"Kernel Name"});
  const std::size_t cells =
      std::ranges::find_if_not(header.rbegin(), header.rend(), &std::string::empty).base() -
      header.begin();
  Csv::Row units(header.size());
  while (import.next()) {
    if (!launches.at_launch()) {
      if (csv.row().size() >= cells && csv[name].empty()) units = csv.row();
      continue;
    }
    import.require(cells);
    launches.current();
    for (std::size_t at = 0; at < cells; ++at) {
      if (!describes_launch(header[at])) launches.measure(header[at], units[at], csv[at]);
    }
  }
  launches.finish();
}

}  // namespace warpmeter::readers
