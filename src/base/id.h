// Strongly typed row numbers, so that a thread cannot be passed where a stream is meant.
#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <functional>

namespace warpmeter {

// Numbers start at 1; the default value refers to nothing.
template <class Row>
struct Id {
  using Target = Row;

  std::uint32_t value = 0;

  explicit operator bool() const { return value != 0; }
  auto operator<=>(const Id&) const = default;
};

template <class T>
inline constexpr bool is_id = false;
template <class Row>
inline constexpr bool is_id<Id<Row>> = true;

}  // namespace warpmeter

template <class Row>
struct std::hash<warpmeter::Id<Row>> {
  std::size_t operator()(warpmeter::Id<Row> id) const noexcept { return id.value; }
};
