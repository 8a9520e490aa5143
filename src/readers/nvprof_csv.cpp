#include "readers/nvprof_csv.h"

#include "base/text.h"
#include "base/units.h"

namespace warpmeter::readers {
namespace {

// Splits "NAME (3)" or "NAME [3]". The number is absent if the text has no such suffix.
std::pair<std::string_view, std::optional<std::int64_t>> split_number(std::string_view text,
                                                                      std::string_view brackets) {
  const std::size_t open = text.rfind(brackets.front());
  if (open != std::string_view::npos && text.ends_with(brackets.back())) {
    if (const auto number = parse_integer(trim(text.substr(open), brackets))) {
      return {trim(text.substr(0, open)), number};
    }
  }
  return {text, std::nullopt};
}

// The line before a table is "==PID== Profiling result:".
ProcessId begin_table(CsvImport& import) {
  import.out.run().tool = "nvprof";
  const std::string_view message = trim(import.csv.tool_message(), "=");
  const auto pid = parse_integer(message.substr(0, message.find('=')));
  return import.out.process(static_cast<std::uint32_t>(pid.value_or(0)));
}

// The cell looks like "GeForce GTX 1080 Ti (0)". Returns the ordinal.
std::uint32_t describe_device(CsvImport& import, ProcessId process, std::string_view cell) {
  const auto [name, number] = split_number(cell, "()");
  const auto ordinal = static_cast<std::uint32_t>(number.value_or(0));
  import.describe({process, ordinal, {}, std::string(name)});
  return ordinal;
}

Shape shape_named(CsvImport& import, std::string_view name) {
  Shape shape;
  (name.starts_with("_Z") ? shape.mangled_name : shape.name) = import.out.string(name);
  return shape;
}

// These cells include their units: "56.09%", "1.2GB/s", "Low (1)".
void add_measurement(CsvImport& import, Id<MeasuredLaunch> launch, std::string_view metric,
                     std::string_view cell, std::string_view unit = {}) {
  if (const auto level = split_number(cell, "()").second) {
    return import.measure(launch, metric, "", std::to_string(*level));
  }
  const std::size_t end = cell.find_last_of("0123456789") + 1;
  if (end > 0 && end < cell.size()) unit = trim(cell.substr(end));
  import.measure(launch, metric, unit, end > 0 ? cell.substr(0, end) : cell);
}

class TraceRows {
 public:
  explicit TraceRows(CsvImport& import)
      : import_(import), csv_(import.csv), process_(begin_table(import)) {
    for (const std::string_view name :
         {"Start",       "Duration",     "Name",    "Grid X",         "Grid Y",
          "Grid Z",      "Block X",      "Block Y", "Block Z",        "Registers Per Thread",
          "Static SMem", "Dynamic SMem", "Size",    "SrcMemType",     "DstMemType",
          "Device",      "Context",      "Stream",  "Correlation_ID", "Unified Memory"}) {
      columns_[name].index = csv_.column({name});
    }
  }

  void read() {
    while (import_.next()) {
      if (csv_.row().size() < 3 && !csv_.unfinished()) continue;  // the program's own output
      if (base_unit(cell("Start")).name == "ns") {
        for (auto& [name, column] : columns_) column.unit = base_unit(csv_[column.index]);
      } else if (cell("Start").find_first_of("0123456789") == 0) {
        add_row();
      }
    }
  }

 private:
  struct ColumnInfo {
    std::optional<std::size_t> index;
    Unit unit;
  };

  std::string_view cell(std::string_view column) { return csv_[columns_[column].index]; }
  std::uint64_t uint64(std::string_view column) {
    return import_.uint64(cell(column), columns_[column].unit);
  }
  std::uint32_t uint32(std::string_view column) {
    return static_cast<std::uint32_t>(uint64(column));
  }

  void add_row() {
    import_.require(*columns_["Name"].index + 1);
    if (columns_["Duration"].unit.name != "ns")
      throw csv_.error("the row of units under the header is missing");
    ReportBuilder& out = import_.out;
    // Older versions put the correlation id after the name.
    const auto [name, suffix] = split_number(cell("Name"), "[]");
    const auto correlation = static_cast<std::uint32_t>(suffix.value_or(uint32("Correlation_ID")));
    const Instant start{Duration{uint64("Start")}};
    if (cell("Duration").empty() || cell("Duration") == "-")
      return out.count_skipped("rows with no duration");
    const Duration duration{uint64("Duration")};
    if (cell("Device").empty()) {
      if (name.starts_with('[')) return out.count_skipped("page faults and NVTX ranges");
      const std::string_view call = name.substr(0, name.find(' '));  // "cudaLaunchKernel (KERNEL)"
      return out.add(ApiCall{start, duration, out.thread(process_, out[process_].pid), correlation,
                             out.string(call),
                             call.starts_with("cuda") ? Api::runtime : Api::driver});
    }
    const StreamId stream = out.stream(process_, describe_device(import_, process_, cell("Device")),
                                       uint32("Context"), uint32("Stream"));
    add_work({start, duration, Timing::exact, stream, correlation}, name);
  }

  void add_work(const GpuWork& work, std::string_view name) {
    ReportBuilder& out = import_.out;
    const MemoryKind source = parse_memory_kind(cell("SrcMemType"));
    if (name.starts_with("[CUDA memset")) return out.add(Memset{work, uint64("Size"), 0, source});
    if (name.starts_with("[CUDA memcpy")) {
      return out.add(Copy{work, uint64("Size"), parse_copy_kind(name), source,
                          parse_memory_kind(cell("DstMemType"))});
    }
    if (name.starts_with("[Unified Memory Memcpy"))
      return out.add(Copy{work, uint64("Unified Memory"), parse_copy_kind(name)});
    if (name.starts_with('[')) return out.count_skipped("page faults and NVTX ranges");
    Shape shape = shape_named(import_, name);
    shape.grid = {uint32("Grid X"), uint32("Grid Y"), uint32("Grid Z")};
    shape.block = {uint32("Block X"), uint32("Block Y"), uint32("Block Z")};
    shape.registers = uint32("Registers Per Thread");
    shape.static_shared = uint32("Static SMem");
    shape.dynamic_shared = uint32("Dynamic SMem");
    out.add(Kernel{work, out.shape(shape)});
  }

  CsvImport& import_;
  const Csv& csv_;
  ProcessId process_;
  std::map<std::string_view, ColumnInfo> columns_;
};

}  // namespace

void read_nvprof_trace(CsvImport& import) { TraceRows(import).read(); }

void read_nvprof_metrics(CsvImport& import) {
  const Csv& csv = import.csv;
  ReportBuilder& out = import.out;
  const ProcessId process = begin_table(import);
  const auto device = csv.column({"Device"});
  const auto kernel = csv.column({"Kernel"});
  const auto invocations = csv.column({"Invocations"});
  const auto metric = csv.column({"Metric Name", "Event Name"});
  const auto min_column = csv.column({"Min"});
  const auto max_column = csv.column({"Max"});
  const auto mean = csv.column({"Avg"});
  std::map<std::pair<std::uint32_t, ShapeId>, Id<MeasuredLaunch>> launches;
  while (import.next()) {
    if (csv.row().size() < 4 && !csv.unfinished()) continue;  // the program's own output
    import.require(*mean + 1);
    const ShapeId shape = out.shape(shape_named(import, csv[kernel]));
    const std::uint64_t count = import.uint64(csv[invocations]);
    Id<MeasuredLaunch>& launch = launches[{describe_device(import, process, csv[device]), shape}];
    if (!launch)
      out.add(MeasuredLaunch{launch = out.new_id<MeasuredLaunch>(), process, shape, count});
    add_measurement(import, launch, csv[metric], csv[mean]);
    if (csv[min_column] == csv[max_column]) continue;
    add_measurement(import, launch, sformat("{}[min]", csv[metric]), csv[min_column]);
    add_measurement(import, launch, sformat("{}[max]", csv[metric]), csv[max_column]);
  }
}

void read_nvprof_metric_trace(CsvImport& import) {
  const Csv& csv = import.csv;
  ReportBuilder& out = import.out;
  const ProcessId process = begin_table(import);
  const Csv::Row header = csv.header();
  const auto device = csv.column({"Device"});
  const auto kernel = csv.column({"Kernel"});
  const std::size_t first_metric = *csv.column({"Correlation_ID", "Kernel"}) + 1;
  Csv::Row units(header.size());
  while (import.next()) {
    if (csv.row().size() < 4 && !csv.unfinished()) continue;
    import.require(header.size());
    if (csv[kernel].empty()) {
      units = csv.row();
      continue;
    }
    describe_device(import, process, csv[device]);
    const MeasuredLaunch launch{
        out.new_id<MeasuredLaunch>(), process,
        out.shape(shape_named(import, split_number(csv[kernel], "[]").first))};
    out.add(launch);
    for (std::size_t at = first_metric; at < header.size(); ++at) {
      add_measurement(import, launch.id, header[at], csv[at], units[at]);
    }
  }
}

}  // namespace warpmeter::readers
