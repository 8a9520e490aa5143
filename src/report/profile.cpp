#include "report/profile.h"

#include <algorithm>

#include "base/error.h"
#include "model/variants.h"

namespace warpmeter::report {
namespace {

// Returns the time that an event covers, or nullopt if the row has no time and is always read.
template <class Row>
std::optional<Interval> interval_of(const Row& row) {
  if constexpr (record_kind<Row> == RecordKind::context) {
    return std::nullopt;
  } else if constexpr (std::is_same_v<Row, NvtxEvent>) {
    const bool mark = row.style == NvtxStyle::mark;
    return Interval{row.start, row.end.value_or(mark ? row.start : latest_instant)};
  } else if constexpr (std::is_same_v<Row, Allocation> || std::is_same_v<Row, TensorAllocation> ||
                       std::is_same_v<Row, PoolSize>) {
    // What is held at any time follows from all the earlier rows.
    return Interval{row.time, latest_instant};
  } else if constexpr (requires { row.start; }) {
    return Interval{row.start, row.end()};
  } else {
    const std::optional<Instant> time = row.time;
    return time ? std::optional(Interval{*time, *time}) : std::nullopt;
  }
}

std::vector<ReportSource> as_vector(ReportSource report) {
  std::vector<ReportSource> reports;
  reports.push_back(std::move(report));
  return reports;
}

// Reads the columns of one SQLite row into the fields of a record.
struct RowReader {
  const Statement& statement;
  int column = 0;
  std::string_view bad_field;

  template <class Field>
  void operator()(std::string_view name, Field& field) {
    if constexpr (std::is_same_v<Field, std::string>) {
      field = statement.text(column++);
    } else if constexpr (is_real<Field>) {
      if (const auto real = statement.real(column++)) field = double{*real};
    } else if (const auto number = statement.number(column++)) {
      bool in_range = false;
      if constexpr (is_optional<Field>) {
        in_range = field_from_integer(*number, field.emplace());
      } else {
        in_range = field_from_integer(*number, field);
      }
      if (!in_range) bad_field = name;
    }
  }
};

// Offsets a row's ids and times, from those of its report to those of the whole profile.
struct Relocator {
  std::uint32_t id_base;
  Duration shift;
  std::string_view bad_field;

  template <class Field>
  void operator()(std::string_view name, Field& field) {
    if constexpr (is_optional<Field>) {
      if (field) (*this)(name, *field);
    } else if constexpr (is_id<Field>) {
      if (field && !field_from_integer(field_to_integer(field) + id_base, field)) bad_field = name;
    } else if constexpr (std::is_same_v<Field, Instant>) {
      if (!field_from_integer(to_nanoseconds(field + shift), field)) bad_field = name;
    }
  }
};

}  // namespace

template <class Row>
void Profile::read(const Part& part, const std::function<void(const Row&)>& visit) {
  const auto apply = [&](auto visitor, Row& row) {
    Row::fields(row, visitor);
    if (visitor.bad_field.empty()) return;
    throw Error("{} is damaged: {}.{} holds an impossible value", part.database.name(), Row::table,
                visitor.bad_field);
  };
  const auto deliver = [&](Row& row) {
    apply(Relocator{part.id_base, part.shift}, row);
    const auto when = part.window ? interval_of(row) : std::nullopt;
    if (!when || (when->start <= part.window->end && when->end >= part.window->start)) visit(row);
  };
  // Totals cover the whole run, and so would not add up with the events in a window.
  if (std::is_same_v<Row, EventSummary> && part.window) return;
  if constexpr (Spoolable<Row>) {
    if (part.cache) return part.cache->each<Row>(deliver);
    part.spool.each<Row>(deliver);
  }

  if (!part.select_by_table.contains(Row::table)) {
    std::vector<std::string_view> names;
    const Row blank{};
    Row::fields(blank, [&](std::string_view name, const auto&) { names.push_back(name); });
    part.select_by_table[Row::table] = select_sql(part.database, Row::table, names);
  }
  const auto& sql = part.select_by_table[Row::table];
  if (!sql) return;
  for (Statement statement(part.database, *sql); statement.step();) {
    Row row;
    apply(RowReader{statement}, row);
    deliver(row);
  }
}

void Profile::read_all_parts(AnyVisitor visitor) const {
  using KernelVisitor = std::function<void(const Kernel&)>;
  KernelVisitor with_clean_duration;
  if (const auto* own = std::get_if<const KernelVisitor*>(&visitor);
      own != nullptr && !clean_durations_.empty()) {
    with_clean_duration = [this, &visit = **own](Kernel kernel) {
      if (kernel.probed_duration && !kernel.duration) {
        const auto clean =
            clean_durations_.find(launch_id((*this)[kernel.stream].process, kernel.correlation));
        if (clean != clean_durations_.end()) kernel.duration = clean->second;
      }
      visit(kernel);
    };
    visitor = &with_clean_duration;
  }
  for (const Part& part : parts_) {
    std::visit([&](const auto* visit) { read(part, *visit); }, visitor);
  }
}

// Returns the highest id.
template <class Row>
std::uint32_t Profile::load(const Part& part, ById<Row>& rows) {
  std::uint32_t highest = part.id_base;
  read<Row>(part, [&](const Row& row) {
    highest = std::max(highest, row.id.value);
    rows.emplace(row.id, row);
  });
  return highest;
}

Profile::Profile(std::vector<ReportSource> reports) {
  std::uint32_t highest = 0;
  for (ReportSource& source : reports) {
    const Part& part = parts_.emplace_back(Part{std::move(source), highest});
    highest = std::apply([&](auto&... rows) { return std::max({load(part, rows)...}); }, rows_);
  }
  align_starts();
  each<Device>([&](const Device& device) { devices_[device.process].push_back(device); });
  load_clean_durations();
  name_variants(highest);
}

// The shape of a launch with probes is recorded a second time, with no registers.
void Profile::name_variants(std::uint32_t highest_id) {
  std::map<std::string_view, std::vector<const Shape*>> by_name;
  for (const auto& [id, shape] : std::get<ById<Shape>>(rows_)) {
    if (shape.registers > 0) by_name[text(shape.name)].push_back(&shape);
  }
  for (const auto& [name, shapes] : by_name) {
    std::map<std::string, StringId> ids;
    for (std::size_t at = 0; std::string& variant : variant_names(name, shapes)) {
      StringId& id = ids[variant];
      if (!id) {
        id = StringId{++highest_id};
        std::get<ById<String>>(rows_).emplace(id, String{id, std::move(variant)});
      }
      variant_names_[shapes[at++]->id] = id;
    }
  }
}

StringId Profile::variant_name_id(const Shape& shape) const {
  const auto found = variant_names_.find(shape.id);
  return found != variant_names_.end() ? found->second : shape.name;
}

// The hardware counters' duration is preferred, as it is for the launch's metrics.
void Profile::load_clean_durations() {
  each<Rerun>([&](const Rerun& rerun) {
    clean_durations_[launch_id(rerun.process, rerun.correlation)] = rerun.duration;
  });
  each<MeasuredLaunch>([&](const MeasuredLaunch& launch) {
    if (launch.time && launch.duration)
      clean_durations_[launch_id(launch.process, launch.correlation)] = *launch.duration;
  });
}

Profile::Profile(ReportSource report) : Profile(as_vector(std::move(report))) {}

std::size_t Profile::part_of(ProcessId process) const {
  const auto next = std::ranges::lower_bound(parts_, process.value, {}, &Part::id_base);
  return std::max<std::size_t>(next - parts_.begin(), 1) - 1;
}

void Profile::swap_kernel_names(StringId Shape::* other) {
  for (auto& [id, shape] : std::get<ById<Shape>>(rows_)) {
    if (shape.name && shape.*other) std::swap(shape.name, shape.*other);
  }
}

void Profile::correct_clock(std::size_t part, Duration by) {
  parts_.at(part).shift = std::clamp(parts_[part].shift + by, -max_time, max_time);
  parts_[part].correction += by;
}

void Profile::align_starts() {
  std::vector<std::pair<Part*, Duration>> starts;
  for (Part& part : parts_) {
    read<Run>(part, [&](const Run& run) {
      if (run.started_unix_ns > 0) starts.emplace_back(&part, run.started_unix_ns);
    });
  }
  if (starts.empty()) return;
  started_ = std::ranges::min(starts, {}, &decltype(starts)::value_type::second).second;
  for (const auto& [part, start] : starts) part->shift = std::min(start - started_, max_time);
}

Device Profile::device_of(const Stream& stream) const {
  if (const auto devices = devices_.find(stream.process); devices != devices_.end()) {
    const auto found = std::ranges::find(devices->second, stream.device, &Device::ordinal);
    if (found != devices->second.end()) return *found;
  }
  return {.process = stream.process, .ordinal = stream.device, .name = "GPU"};
}

}  // namespace warpmeter::report
