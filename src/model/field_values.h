// Converts the fields of records to and from the integers that captures and reports store.
#pragma once

#include <cstdint>
#include <optional>
#include <type_traits>
#include <utility>

#include "base/clock.h"
#include "base/id.h"

namespace warpmeter {

template <class T>
inline constexpr bool is_optional = false;
template <class T>
inline constexpr bool is_optional<std::optional<T>> = true;

template <class Field>
inline constexpr bool is_real =
    std::is_same_v<Field, double> || std::is_same_v<Field, std::optional<double>>;

// Converts any field that is not a string, a double or an optional.
template <class Field>
std::int64_t field_to_integer(Field field) {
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

// Returns false if `number` is out of range for the field.
template <class Field>
[[nodiscard]] bool field_from_integer(std::int64_t number, Field& field) {
  if constexpr (std::is_same_v<Field, Duration>) {
    field = Duration{number};
    return field >= Duration{} && field < max_time;
  } else if constexpr (std::is_same_v<Field, Instant>) {
    field = instant_at(number);
    return field > earliest_instant && field < latest_instant;
  } else if constexpr (is_id<Field>) {
    return field_from_integer(number, field.value);
  } else {
    if constexpr (std::is_enum_v<Field>) {
      if (!std::in_range<std::underlying_type_t<Field>>(number)) return false;
    }
    field = static_cast<Field>(number);
    return field_to_integer(field) == number;
  }
}

}  // namespace warpmeter
