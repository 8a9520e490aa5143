#include "report/profile.h"

#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/text.h"

namespace warpmeter::report {
namespace {

// Selects `columns` in order, with NULL for those that the table lacks. None if there is no table.
// Only plain tables and stored columns are read: the others could run any SQL, for ever.
std::optional<std::string> select_sql(const Database& database, std::string_view table,
                                      const std::vector<Column>& columns) {
  Statement listing(database,
                    "SELECT c.name FROM pragma_table_list(?1) t, pragma_table_info(?1) c "
                    "WHERE t.type = 'table'");
  listing.bind(0, table);
  std::set<std::string, std::less<>> present;
  while (listing.step()) present.emplace(listing.text(0));
  if (present.empty()) return std::nullopt;
  std::vector<std::string> names;
  names.reserve(columns.size());
  for (const Column& column : columns) {
    names.push_back(present.contains(column.name) ? sformat("\"{}\"", column.name) : "NULL");
  }
  return sformat("SELECT {} FROM {}", join(names, ", "), table);
}

// Reads the columns of one row in turn.
struct RowReader {
  const Statement& statement;
  std::uint32_t id_base;
  Nanos shift;
  int column = 0;
  std::string_view bad_field;

  template <class Field>
  void operator()(std::string_view name, Field& field) {
    if constexpr (std::is_same_v<Field, std::string>) {
      field = statement.text(column++);
    } else if (const auto number = statement.number(column++)) {
      if (!set(name, *number, field)) bad_field = name;
    }
  }

  template <class Field>
  bool set(std::string_view name, std::int64_t number, Field& field) const {
    if constexpr (is_optional<Field>) {
      return set(name, number, field.emplace());
    } else {
      if (!from_number(number, field)) return false;
      if constexpr (is_id<Field>) return !field || from_number(number + id_base, field);
      if constexpr (std::is_same_v<Field, Nanos>) {
        return name.ends_with("duration") ? number >= 0
                                          : from_number(number + shift.count(), field);
      }
      return true;
    }
  }
};

}  // namespace

template <class Row>
void Profile::read(const Part& part, const std::function<void(const Row&)>& visit) {
  const auto sql = select_sql(part.database, Row::table, columns_of<Row>());
  if (!sql) return;
  for (Statement statement(part.database, *sql); statement.step();) {
    Row row;
    RowReader reader{statement, part.id_base, part.shift};
    Row::fields(row, reader);
    if (!reader.bad_field.empty()) {
      throw Error("{} is damaged: {}.{} holds an impossible value", part.database.name(),
                  Row::table, reader.bad_field);
    }
    visit(row);
  }
}

template <class Row>
void Profile::each(const std::function<void(const Row&)>& visit) const {
  for (const Part& part : parts_) read(part, visit);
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

Profile::Profile(std::vector<Database> reports) {
  std::uint32_t highest = 0;
  for (Database& database : reports) {
    const Part& part = parts_.emplace_back(Part{std::move(database), highest});
    highest = std::apply([&](auto&... rows) { return std::max({load(part, rows)...}); }, rows_);
  }
  align_clocks();
  each<Device>([&](const Device& device) { devices_[device.process].push_back(device); });
}

void Profile::align_clocks() {
  std::vector<std::pair<Part*, Nanos>> starts;
  for (Part& part : parts_) {
    read<Run>(part, [&](const Run& run) {
      if (run.started_unix_ns > 0) starts.emplace_back(&part, run.started_unix_ns);
    });
  }
  if (starts.empty()) return;
  const Nanos earliest = std::ranges::min(starts, {}, &decltype(starts)::value_type::second).second;
  for (const auto& [part, start] : starts) part->shift = std::min(start - earliest, longest_time);
}

Device Profile::device_of(const Stream& stream) const {
  if (const auto devices = devices_.find(stream.process); devices != devices_.end()) {
    const auto found = std::ranges::find(devices->second, stream.device, &Device::ordinal);
    if (found != devices->second.end()) return *found;
  }
  return {.process = stream.process, .ordinal = stream.device, .name = "GPU"};
}

#define WARPMETER_READABLE(Row) \
  template void Profile::each<Row>(const std::function<void(const Row&)>&) const
WARPMETER_READABLE(Run);
WARPMETER_READABLE(RunEnd);
WARPMETER_READABLE(Variable);
WARPMETER_READABLE(Process);
WARPMETER_READABLE(CudaUse);
WARPMETER_READABLE(Device);
WARPMETER_READABLE(ThreadName);
WARPMETER_READABLE(Kernel);
WARPMETER_READABLE(Copy);
WARPMETER_READABLE(Memset);
WARPMETER_READABLE(Call);
WARPMETER_READABLE(Sync);
WARPMETER_READABLE(Allocation);
WARPMETER_READABLE(Annotation);
WARPMETER_READABLE(WindowEdge);
WARPMETER_READABLE(Notice);
WARPMETER_READABLE(CountedLaunch);
WARPMETER_READABLE(OpcodeCount);

}  // namespace warpmeter::report
