#include "collector/nvtx/payload_registry.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstring>

#include "base/text.h"

namespace warpmeter::collector {
namespace {

using TypeKind = PayloadType::Kind;

constexpr std::size_t max_registered_types = 4096;
constexpr std::size_t max_registered_strings = 65536;
constexpr std::size_t max_type_entries = 256;
constexpr std::size_t max_entry_name = 128;
constexpr unsigned max_type_nesting = 8;

// A hash table that only grows, up to `Capacity`. A key may have several values.
template <class Value, std::size_t Capacity>
class AppendOnlyTable {
 public:
  bool add(const void* scope, std::uint64_t id, Value value) {
    if (size_++ >= Capacity) return false;
    std::atomic<Node*>& head = bucket(id);
    auto* node = new Node{scope, id, std::move(value), head.load()};
    while (!head.compare_exchange_weak(node->next, node)) {
    }
    return true;
  }

  // Returns the key's latest value that `accept` takes, or null.
  const Value* find(const void* scope, std::uint64_t id, auto&& accept) {
    for (const Node* node = bucket(id); node != nullptr; node = node->next) {
      if (node->id == id && node->scope == scope && accept(node->value)) return &node->value;
    }
    return nullptr;
  }
  const Value* find(const void* scope, std::uint64_t id) {
    return find(scope, id, [](const Value& /*any*/) { return true; });
  }

 private:
  struct Node {
    const void* scope;
    std::uint64_t id;
    Value value;
    Node* next;
  };

  std::atomic<Node*>& bucket(std::uint64_t id) { return buckets_[id % buckets_.size()]; }

  std::array<std::atomic<Node*>, 1021> buckets_{};  // a prime, since some ids are addresses
  std::atomic<std::size_t> size_ = 0;
};

constinit AppendOnlyTable<PayloadType, max_registered_types> registered_types;
constinit AppendOnlyTable<const std::string*, max_registered_strings> registered_strings;
constinit std::atomic<std::uint64_t> next_dynamic_id = payload_abi::first_dynamic_id;

struct PredefinedType {
  std::uint64_t id;
  TypeKind kind;
  std::size_t size;  // and alignment
};

constexpr TypeKind char_kind =
    std::is_signed_v<char> ? TypeKind::signed_integer : TypeKind::unsigned_integer;

// NVTX_PAYLOAD_ENTRY_TYPE_*, on 64-bit Linux.
constexpr auto predefined_types = std::to_array<PredefinedType>({
    {1, char_kind, 1},                     // CHAR
    {2, TypeKind::unsigned_integer, 1},    // UCHAR
    {3, TypeKind::signed_integer, 2},      // SHORT
    {4, TypeKind::unsigned_integer, 2},    // USHORT
    {5, TypeKind::signed_integer, 4},      // INT
    {6, TypeKind::unsigned_integer, 4},    // UINT
    {7, TypeKind::signed_integer, 8},      // LONG
    {8, TypeKind::unsigned_integer, 8},    // ULONG
    {9, TypeKind::signed_integer, 8},      // LONGLONG
    {10, TypeKind::unsigned_integer, 8},   // ULONGLONG
    {11, TypeKind::signed_integer, 1},     // INT8
    {12, TypeKind::unsigned_integer, 1},   // UINT8
    {13, TypeKind::signed_integer, 2},     // INT16
    {14, TypeKind::unsigned_integer, 2},   // UINT16
    {15, TypeKind::signed_integer, 4},     // INT32
    {16, TypeKind::unsigned_integer, 4},   // UINT32
    {17, TypeKind::signed_integer, 8},     // INT64
    {18, TypeKind::unsigned_integer, 8},   // UINT64
    {19, TypeKind::real, 4},               // FLOAT
    {20, TypeKind::real, 8},               // DOUBLE
    {21, TypeKind::opaque, 16},            // LONGDOUBLE
    {22, TypeKind::unsigned_integer, 8},   // SIZE
    {23, TypeKind::address, 8},            // ADDRESS
    {24, TypeKind::unsigned_integer, 4},   // WCHAR
    {25, TypeKind::unsigned_integer, 1},   // CHAR8
    {26, TypeKind::unsigned_integer, 2},   // CHAR16
    {27, TypeKind::unsigned_integer, 4},   // CHAR32
    {32, TypeKind::unsigned_integer, 1},   // BYTE
    {33, TypeKind::opaque, 16},            // INT128
    {34, TypeKind::opaque, 16},            // UINT128
    {42, TypeKind::opaque, 2},             // FLOAT16
    {43, TypeKind::real, 4},               // FLOAT32
    {44, TypeKind::real, 8},               // FLOAT64
    {45, TypeKind::opaque, 16},            // FLOAT128
    {50, TypeKind::opaque, 2},             // BF16
    {68, TypeKind::unsigned_integer, 4},   // CATEGORY
    {69, TypeKind::unsigned_integer, 4},   // COLOR_ARGB
    {71, TypeKind::unsigned_integer, 4},   // PID_UINT32
    {72, TypeKind::unsigned_integer, 8},   // PID_UINT64
    {73, TypeKind::unsigned_integer, 4},   // TID_UINT32
    {74, TypeKind::unsigned_integer, 8},   // TID_UINT64
    {75, TypeKind::text, 1},               // CSTRING
    {76, TypeKind::text, 1},               // CSTRING_UTF8
    {80, TypeKind::registered_string, 8},  // NVTX_REGISTERED_STRING_HANDLE
});

const PayloadType* find_predefined(std::uint64_t id) {
  static constinit AppendOnlyTable<PayloadType, max_registered_types> used;
  if (const PayloadType* known = used.find(nullptr, id)) return known;
  const auto* row = std::ranges::find(predefined_types, id, &PredefinedType::id);
  if (row == predefined_types.end()) return nullptr;
  used.add(nullptr, id, {.kind = row->kind, .size = row->size, .alignment = row->size});
  return used.find(nullptr, id);
}

const PayloadType* find_type(const std::string* domain, std::uint64_t id) {
  return id < payload_abi::first_static_id ? find_predefined(id)
                                           : registered_types.find(domain, id);
}

std::string copy_name(const char* name) {
  return name != nullptr ? std::string(name, ::strnlen(name, max_entry_name)) : "";
}

std::uint64_t add_type(const std::string* domain, std::uint64_t static_id, PayloadType type) {
  const bool is_static =
      static_id >= payload_abi::first_static_id && static_id < payload_abi::first_dynamic_id;
  const std::uint64_t id = is_static ? static_id : next_dynamic_id++;
  return registered_types.add(domain, id, std::move(type)) ? id : 0;
}

PayloadType::Entry copy_entry(const std::string* domain, const payload_abi::Entry& from) {
  namespace flag = payload_abi::entry_flag;
  PayloadType::Entry entry{copy_name(from.name), find_type(domain, from.type), from.flags,
                           from.detail, from.offset};
  const bool is_char_pointer = entry.type != nullptr && entry.type->kind == TypeKind::text &&
                               (from.flags & flag::array_mask) == 0 && from.detail == 0;
  const bool is_too_deep = entry.type != nullptr && entry.type->nesting >= max_type_nesting;
  if ((from.flags & flag::relative_offset) != 0 || is_too_deep) {
    entry.type = nullptr;
  } else if ((from.flags & flag::pointer) != 0 || is_char_pointer) {
    entry.type = find_predefined(payload_abi::type::uint64);
    entry.flags = flag::hidden;
  }
  return entry;
}

// Returns what sizeof would, or 0.
std::size_t size_from_entries(const PayloadType& type) {
  static constexpr std::array<char, max_payload_bytes> zeros{};
  const auto end = for_each_field({&type, {zeros.data(), zeros.size()}}, [](const auto&) {});
  return (end.value_or(0) + type.alignment - 1) / type.alignment * type.alignment;
}

}  // namespace

std::uint64_t register_payload_schema(const std::string* domain,
                                      const payload_abi::Schema& schema) {
  using payload_abi::Schema;
  const auto has = [&](std::uint64_t bits) { return (schema.mask & bits) == bits; };
  if (!has(Schema::has_layout | Schema::has_entries) || schema.entries == nullptr) return 0;
  const bool is_static = schema.layout == payload_abi::static_layout;

  PayloadType type{.kind = TypeKind::structure, .nesting = 1};
  if (has(Schema::has_name)) type.name = copy_name(schema.name);
  // A union gets an id, but no entries.
  const std::size_t count =
      is_static || schema.layout == payload_abi::dynamic_layout ? schema.entry_count : 0;
  for (const auto& from : std::span(schema.entries, std::min(count, max_type_entries))) {
    const PayloadType* member = type.entries.emplace_back(copy_entry(domain, from)).type;
    if (member == nullptr) continue;
    type.alignment = std::max(type.alignment, member->alignment);
    type.nesting = std::max(type.nesting, member->nesting + 1);
  }
  if (has(Schema::has_packing) && schema.packing != 0)
    type.alignment = std::min(type.alignment, schema.packing);
  if (is_static && has(Schema::has_size)) type.size = schema.size;
  if (is_static && type.size == 0 && count <= max_type_entries) type.size = size_from_entries(type);
  return add_type(domain, has(Schema::has_id) ? schema.id : 0, std::move(type));
}

std::uint64_t register_payload_enum(const std::string* domain, const payload_abi::Enum& values) {
  using payload_abi::Enum;
  const auto has = [&](std::uint64_t bits) { return (values.mask & bits) == bits; };
  if (!has(Enum::has_entries | Enum::has_size) || values.entries == nullptr ||
      !std::has_single_bit(values.size) || values.size > sizeof(std::uint64_t)) {
    return 0;
  }
  PayloadType type{.kind = TypeKind::enumeration, .size = values.size, .alignment = values.size};
  const std::uint64_t mask = UINT64_MAX >> (64 - 8 * values.size);
  for (const auto& from : std::span(values.entries, std::min(values.entry_count, max_type_entries)))
    type.enumerators.push_back({copy_name(from.name), from.value & mask, from.is_flag != 0});
  return add_type(domain, has(Enum::has_id) ? values.id : 0, std::move(type));
}

void register_payload_string(const std::string& interned) {
  const auto handle = reinterpret_cast<std::uintptr_t>(&interned);
  if (registered_strings.find(nullptr, handle) == nullptr)
    registered_strings.add(nullptr, handle, &interned);
}

std::optional<std::string_view> payload_text(const Payload& value) {
  if (value.type->kind == TypeKind::text) return first_part(value.bytes, '\0');
  if (value.type->kind != TypeKind::registered_string) return std::nullopt;
  const auto* const* text = registered_strings.find(nullptr, value.bits().value_or(0));
  return text != nullptr ? std::optional<std::string_view>(**text) : std::nullopt;
}

std::optional<Payload> find_payload(const std::string* domain, const payload_abi::Data& data) {
  // Two versions of a library in one process give the same static id to different layouts.
  const PayloadType* type = registered_types.find(
      domain, data.type, [&](const PayloadType& candidate) { return candidate.size == data.size; });
  if (type == nullptr) type = find_type(domain, data.type);
  if (type == nullptr || data.bytes == nullptr) return std::nullopt;

  const auto* bytes = static_cast<const char*>(data.bytes);
  std::size_t size = std::min(data.size, max_payload_bytes);
  if (type->kind == TypeKind::text) {
    size = ::strnlen(bytes, size);
  } else if (type->size != 0) {
    size = std::min(size, type->size);
  } else if (data.size == SIZE_MAX) {
    return std::nullopt;
  }
  return Payload{type, {bytes, size}};
}

}  // namespace warpmeter::collector
