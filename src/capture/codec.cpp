#include "capture/codec.h"

#include <bit>
#include <cmath>
#include <utility>

#include "base/varint.h"

namespace warpmeter::capture {
namespace {

void put_number(std::int64_t number, std::string& out) { put_varint(out, zigzag(number)); }

template <class Field>
void put(const Field& field, std::string& out) {
  if constexpr (is_optional<Field>) {
    put(field.has_value(), out);
    if (field) put(*field, out);
  } else if constexpr (std::is_same_v<Field, std::string>) {
    const std::string_view kept = std::string_view(field).substr(0, longest_text);
    put(kept.size(), out);
    out += kept;
  } else if constexpr (is_real<Field>) {
    put_number(std::bit_cast<std::int64_t>(field), out);
  } else {
    put_number(to_number(field), out);
  }
}

class Input {
 public:
  explicit Input(std::span<const std::byte> bytes) : bytes_(bytes) {}

  [[nodiscard]] bool has_more() const { return sound_ && !bytes_.empty(); }
  [[nodiscard]] bool sound() const { return sound_; }

  template <class Field>
  void get(Field& field) {
    if constexpr (is_optional<Field>) {
      bool present = false;
      get(present);
      if (present) get(field.emplace());
    } else if constexpr (std::is_same_v<Field, std::string>) {
      const auto text = block();
      field.assign(reinterpret_cast<const char*>(text.data()), text.size());
    } else if constexpr (is_real<Field>) {
      field = std::bit_cast<double>(number());
      if (!std::isfinite(field)) sound_ = false;
    } else if (!from_number(number(), field)) {
      sound_ = false;
    }
  }

  // A length and that many bytes.
  std::span<const std::byte> block() {
    const auto size = static_cast<std::uint64_t>(number());
    if (size > bytes_.size()) {
      sound_ = false;
      return {};
    }
    return std::exchange(bytes_, bytes_.subspan(size)).first(size);
  }

 private:
  std::int64_t number() {
    std::uint64_t bits = 0;
    for (unsigned shift = 0; shift < 64 && !bytes_.empty(); shift += 7) {
      const auto byte = std::to_integer<std::uint64_t>(bytes_.front());
      bytes_ = bytes_.subspan(1);
      bits |= (byte & (more_follows - 1)) << shift;
      if (byte < more_follows) return static_cast<std::int64_t>((bits >> 1U) ^ (0 - (bits & 1U)));
    }
    sound_ = false;
    return 0;
  }

  std::span<const std::byte> bytes_;
  bool sound_ = true;
};

template <class Type>
bool decode_as(Input input, std::vector<Record>& out) {
  Type record;
  Type::fields(record, [&](std::string_view, auto& field) {
    if (input.has_more()) input.get(field);
  });
  if (!input.sound()) return false;
  out.emplace_back(std::move(record));
  return true;
}

constexpr auto decoders = []<class... Types>(std::type_identity<std::variant<Types...>>) {
  return std::array{&decode_as<Types>...};
}(std::type_identity<Record>{});

}  // namespace

void encode(const Record& record, std::string& out) {
  put(record.index(), out);
  const std::size_t start = out.size();
  std::visit(
      [&](const auto& typed) {
        typed.fields(typed, [&](std::string_view, const auto& field) { put(field, out); });
      },
      record);
  std::string length;
  put(out.size() - start, length);
  out.insert(start, length);
}

bool decode(std::span<const std::byte> bytes, std::vector<Record>& out) {
  Input input(bytes);
  while (input.has_more()) {
    std::size_t tag = 0;
    input.get(tag);
    const Input fields(input.block());
    if (input.sound() && tag < decoders.size() && !decoders.at(tag)(fields, out)) return false;
  }
  return input.sound();
}

}  // namespace warpmeter::capture
