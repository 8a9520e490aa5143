// Strongly typed row ids, so that a thread's id cannot be passed where a stream's is expected.
#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <functional>

namespace warpmeter {

// Ids start at 1. The default value, 0, is the null id.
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
