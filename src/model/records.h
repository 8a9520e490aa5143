// The list of all records, and the conversion of their fields to and from whole numbers.
#pragma once

#include <type_traits>
#include <utility>

#include "model/counts.h"
#include "model/events.h"
#include "model/measurements.h"
#include "model/notice.h"

namespace warpmeter {

template <class... Records>
struct RecordList {
  static void for_each(auto&& visit) { (visit(std::type_identity<Records>{}), ...); }

  template <class Record>
  static consteval std::size_t index_of() {
    std::size_t index = 0;
    static_cast<void>(((std::is_same_v<Record, Records> || (++index, false)) || ...));
    return index;
  }
};

using AllRecords =
    RecordList<String, Run, RunEnd, EnvironmentVariable, Process, ProcessEnd, CudaUse, Device,
               Thread, ThreadName, Stream, Shape, Kernel, Copy, Memset, ApiCall, Sync, Allocation,
               NvtxEvent, WindowEdge, Notice, CountedLaunch, OpcodeCount, GraphRun, MeasuredLaunch,
               Measurement, RuleResult, Series, Sample, SourceLocation, SourceLine, AccessCount,
               Rerun>;

// Calls visit(std::type_identity<Record>) for each record.
void for_each_record_type(auto&& visit) { AllRecords::for_each(visit); }

template <class Record>
inline constexpr std::size_t record_index = AllRecords::index_of<Record>();

template <class T>
inline constexpr bool is_optional = false;
template <class T>
inline constexpr bool is_optional<std::optional<T>> = true;

template <class Field>
inline constexpr bool is_real =
    std::is_same_v<Field, double> || std::is_same_v<Field, std::optional<double>>;

// Every field but text and real numbers is one of these, or an optional one.
template <class Field>
std::int64_t to_number(Field field) {
  if constexpr (std::is_same_v<Field, Duration>) {
    return field.count();
  } else if constexpr (std::is_same_v<Field, Instant>) {
    return to_nanoseconds(field);
  } else if constexpr (is_id<Field>) {
    return field.value;
  } else {
    return static_cast<std::int64_t>(field);
  }
}

// False if the number is not a possible value of the field.
template <class Field>
[[nodiscard]] bool from_number(std::int64_t number, Field& field) {
  if constexpr (std::is_same_v<Field, Duration>) {
    field = Duration{number};
    return field >= Duration{} && field < max_time;
  } else if constexpr (std::is_same_v<Field, Instant>) {
    field = instant_at(number);
    return field > earliest_instant && field < latest_instant;
  } else if constexpr (is_id<Field>) {
    return from_number(number, field.value);
  } else {
    if constexpr (std::is_enum_v<Field>) {
      if (!std::in_range<std::underlying_type_t<Field>>(number)) return false;
    }
    field = static_cast<Field>(number);
    return to_number(field) == number;
  }
}

}  // namespace warpmeter
