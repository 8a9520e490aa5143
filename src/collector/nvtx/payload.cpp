#include "collector/nvtx/payload.h"

#include <algorithm>
#include <cstring>
#include <utility>

namespace warpmeter::collector {
namespace {

namespace entry_flag = payload_abi::entry_flag;

// The integers among the earlier fields, by entry, since one may be the length of an array.
using EarlierCounts = std::span<const std::optional<std::uint64_t>>;

struct FieldExtent {
  std::uint64_t elements = 1;
  bool terminated = false;  // an element of zeros follows
};

std::optional<FieldExtent> extent_of(const PayloadType::Entry& entry, std::string_view rest,
                                     EarlierCounts counts) {
  const std::size_t size = entry.type->size;
  const bool is_text = entry.type->kind == PayloadType::Kind::text;
  switch (entry.flags & entry_flag::array_mask) {
    case 0:
      return FieldExtent{is_text ? entry.detail : 1};
    case entry_flag::fixed_array:
      return FieldExtent{entry.detail};
    case entry_flag::counted_array:
      if (entry.detail >= counts.size() || !counts[entry.detail]) return std::nullopt;
      return FieldExtent{*counts[entry.detail]};
    case entry_flag::zero_terminated_array:
      if (is_text && entry.detail != 0) return std::nullopt;  // an array of strings
      for (std::size_t index = 0; index < rest.size() / size; ++index) {
        if (rest.substr(index * size, size).find_first_not_of('\0') == std::string_view::npos)
          return FieldExtent{index, true};
      }
      return std::nullopt;
    default:
      return std::nullopt;
  }
}

}  // namespace

std::optional<std::uint64_t> Payload::bits() const {
  std::uint64_t value = 0;
  if (bytes.empty() || bytes.size() != type->size || bytes.size() > sizeof value)
    return std::nullopt;
  std::memcpy(&value, bytes.data(), bytes.size());
  return value;
}

std::optional<std::int64_t> Payload::signed_value() const {
  const auto value = bits();
  if (!value || type->kind != PayloadType::Kind::signed_integer) return std::nullopt;
  const std::uint64_t sign = std::uint64_t{1} << (8 * bytes.size() - 1);
  return static_cast<std::int64_t>((*value ^ sign) - sign);
}

std::optional<std::uint64_t> Payload::count() const {
  const bool is_count =
      type->kind == PayloadType::Kind::unsigned_integer || signed_value().value_or(-1) >= 0;
  return is_count ? bits() : std::nullopt;
}

std::optional<std::size_t> for_each_field(const Payload& structure,
                                          const std::function<void(const PayloadField&)>& visit) {
  const std::vector<PayloadType::Entry>& entries = structure.type->entries;
  const bool has_counted_array = std::ranges::any_of(entries, [](const auto& entry) {
    return (entry.flags & entry_flag::array_mask) == entry_flag::counted_array;
  });
  std::vector<std::optional<std::uint64_t>> counts(has_counted_array ? entries.size() : 0);

  std::optional<std::size_t> previous_end = 0;
  std::size_t last_end = 0;
  std::size_t found = 0;
  for (std::size_t index = 0; index < entries.size(); ++index) {
    const PayloadType::Entry& entry = entries[index];
    const std::optional<std::size_t> follows = std::exchange(previous_end, std::nullopt);
    if (entry.type == nullptr || entry.type->size == 0 || (entry.offset == 0 && !follows)) continue;
    const std::size_t size = entry.type->size;
    const std::size_t alignment = std::min(entry.type->alignment, structure.type->alignment);
    const std::uint64_t start =
        entry.offset != 0 ? entry.offset : (*follows + alignment - 1) / alignment * alignment;
    if (start > structure.bytes.size()) continue;
    const std::string_view rest = structure.bytes.substr(start);
    const auto extent = extent_of(entry, rest, counts);
    if (!extent || extent->elements > rest.size() / size) continue;

    const PayloadField field{entry,
                             {entry.type, rest.substr(0, extent->elements * size)},
                             (entry.flags & entry_flag::array_mask) != 0};
    if (has_counted_array && !field.is_array) counts[index] = field.value.count();
    previous_end = start + field.value.bytes.size() + (extent->terminated ? size : 0);
    last_end = std::max(last_end, *previous_end);
    ++found;
    visit(field);
  }
  return found == entries.size() ? std::optional(last_end) : std::nullopt;
}

}  // namespace warpmeter::collector
