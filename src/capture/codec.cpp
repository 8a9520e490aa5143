#include "capture/codec.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <utility>

#include "base/varint.h"

namespace warpmeter::capture {
namespace {

void put_integer(std::int64_t value, std::string& out) { put_varint(out, zigzag(value)); }

template <class Field>
void put(const Field& field, std::string& out) {
  if constexpr (is_optional<Field>) {
    put(field.has_value(), out);
    if (field) put(*field, out);
  } else if constexpr (std::is_same_v<Field, std::string>) {
    const std::string_view kept = std::string_view(field).substr(0, max_string_size);
    put(kept.size(), out);
    out += kept;
  } else if constexpr (is_real<Field>) {
    put_integer(std::bit_cast<std::int64_t>(field), out);
  } else {
    put_integer(field_to_integer(field), out);
  }
}

class Decoder {
 public:
  explicit Decoder(std::span<const std::byte> bytes) : bytes_(bytes) {}

  [[nodiscard]] bool has_more() const { return valid_ && !bytes_.empty(); }
  [[nodiscard]] bool valid() const { return valid_; }

  template <class Field>
  void get(Field& field) {
    if constexpr (is_optional<Field>) {
      bool present = false;
      get(present);
      if (present) get(field.emplace());
    } else if constexpr (std::is_same_v<Field, std::string>) {
      const auto text = read_block();
      field.assign(reinterpret_cast<const char*>(text.data()), text.size());
    } else if constexpr (is_real<Field>) {
      field = std::bit_cast<double>(read_integer());
      if (!std::isfinite(field)) valid_ = false;
    } else if (!field_from_integer(read_integer(), field)) {
      valid_ = false;
    }
  }

  // Reads a length, and returns that many of the following bytes.
  std::span<const std::byte> read_block() {
    const auto size = static_cast<std::uint64_t>(read_integer());
    if (size > bytes_.size()) {
      valid_ = false;
      return {};
    }
    return std::exchange(bytes_, bytes_.subspan(size)).first(size);
  }

 private:
  std::int64_t read_integer() {
    std::uint64_t bits = 0;
    for (unsigned shift = 0; shift < 64 && !bytes_.empty(); shift += 7) {
      const auto byte = std::to_integer<std::uint64_t>(bytes_.front());
      bytes_ = bytes_.subspan(1);
      bits |= (byte & (more_follows - 1)) << shift;
      if (byte < more_follows) return static_cast<std::int64_t>((bits >> 1U) ^ (0 - (bits & 1U)));
    }
    valid_ = false;
    return 0;
  }

  std::span<const std::byte> bytes_;
  bool valid_ = true;
};

template <class Type>
bool decode_as(Decoder input, std::vector<Record>& out) {
  Type record;
  Type::fields(record, [&](std::string_view, auto& field) {
    if (input.has_more()) input.get(field);
  });
  if (!input.valid()) return false;
  out.emplace_back(std::move(record));
  return true;
}

// Indexed by capture tag. The entry of an unused tag is null.
constexpr auto decoders = [] {
  std::array<bool (*)(Decoder, std::vector<Record>&), std::ranges::max(AllRecords::tags) + 1>
      by_tag{};
  AllRecords::Captured::for_each(
      [&]<class Type>(std::type_identity<Type>) { by_tag[capture_tag<Type>] = &decode_as<Type>; });
  return by_tag;
}();

}  // namespace

void encode(const Record& record, std::string& out) {
  std::visit(
      [&]<class Type>(const Type& typed) {
        put(capture_tag<Type>, out);
        const std::size_t start = out.size();
        Type::fields(typed, [&](std::string_view, const auto& field) { put(field, out); });
        std::string length;
        put(out.size() - start, length);
        out.insert(start, length);
      },
      record);
}

bool decode(std::span<const std::byte> bytes, std::vector<Record>& out) {
  Decoder input(bytes);
  while (input.has_more()) {
    std::size_t tag = 0;
    input.get(tag);
    const Decoder fields(input.read_block());
    const auto decode_record = tag < decoders.size() ? decoders.at(tag) : nullptr;
    if (input.valid() && decode_record != nullptr && !decode_record(fields, out)) return false;
  }
  return input.valid();
}

}  // namespace warpmeter::capture
