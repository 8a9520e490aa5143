#include "collector/nvtx/payload_json.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "base/format.h"
#include "base/json.h"
#include "base/text.h"
#include "collector/nvtx/payload_registry.h"

namespace warpmeter::collector {
namespace {

// No value is added to an object of this size. Fields may overlap, so their bytes are no bound.
constexpr std::size_t max_json_bytes = std::size_t{32} << 10U;

std::string enumerator_as_json(const PayloadType& type, std::uint64_t value) {
  std::vector<std::string> flags;
  std::uint64_t named_bits = 0;
  for (const auto& [name, bits, is_flag] : type.enumerators) {
    if (bits == value) return json_string(name);
    if (!is_flag || bits == 0 || (value & bits) != bits) continue;
    flags.push_back(name);
    named_bits |= bits;
  }
  return value != 0 && named_bits == value ? json_string(join(flags, "|")) : std::to_string(value);
}

template <class Real>
std::string real_as_json(Real value) {
  const std::string text = sformat("{}", value);
  return std::isfinite(value) ? text : json_string(text);
}

// Returns "" if the value cannot be decoded.
std::string scalar_as_json(const Payload& value) {
  if (const auto text = payload_text(value)) return json_string(*text);
  if (const auto number = value.signed_value()) return std::to_string(*number);
  const auto bits = value.bits();
  if (!bits) return "";
  switch (value.type->kind) {
    case PayloadType::Kind::unsigned_integer:
      return std::to_string(*bits);
    case PayloadType::Kind::address:
      return sformat(R"("{:#x}")", *bits);
    case PayloadType::Kind::enumeration:
      return enumerator_as_json(*value.type, *bits);
    case PayloadType::Kind::real:
      return value.bytes.size() == sizeof(float)
                 ? real_as_json(std::bit_cast<float>(static_cast<std::uint32_t>(*bits)))
                 : real_as_json(std::bit_cast<double>(*bits));
    default:
      return "";
  }
}

class PayloadPrinter {
 public:
  std::string print(std::span<const Payload> payloads) && {
    append_object(payloads);
    return out_ == "{}" ? "" : std::move(out_);
  }

 private:
  // NOLINTBEGIN(misc-no-recursion): the registry limits the nesting of types
  void append_object(std::span<const Payload> parts) {
    std::vector<std::string> keys;
    out_ += '{';
    for (const Payload& part : parts) {
      if (part.type->kind != PayloadType::Kind::structure) {
        append_member(keys, "payload", part, false);
        continue;
      }
      for_each_field(part, [&](const PayloadField& field) {
        if ((field.entry.flags & payload_abi::entry_flag::hidden) != 0) return;
        const std::string& name = field.entry.name;
        append_member(keys, name.empty() ? "payload" : name, field.value, field.is_array);
      });
    }
    out_ += '}';
  }

  // A name that is used again becomes "name 2".
  void append_member(std::vector<std::string>& keys, const std::string& name, const Payload& value,
                     bool is_array) {
    if (spent_ + out_.size() >= max_json_bytes) return;
    const std::size_t start = out_.size();
    const auto earlier = std::ranges::count(keys, name);
    if (!keys.empty()) out_ += ',';
    out_ += json_string(earlier == 0 ? name : sformat("{} {}", name, earlier + 1));
    out_ += ':';
    const bool is_list = is_array && value.type->kind != PayloadType::Kind::text;
    if (is_list ? append_array(value) : append_value(value)) {
      keys.push_back(name);
    } else {
      spent_ += out_.size() - start;
      out_.resize(start);
    }
  }

  bool append_array(const Payload& array) {
    out_ += '[';
    for (std::size_t at = 0; at < array.bytes.size(); at += array.type->size) {
      if (at != 0) out_ += ',';
      if (spent_ + out_.size() >= max_json_bytes ||
          !append_value({array.type, array.bytes.substr(at, array.type->size)})) {
        return false;
      }
    }
    out_ += ']';
    return true;
  }

  bool append_value(const Payload& value) {
    if (value.type->kind == PayloadType::Kind::structure) {
      append_object({&value, 1});
      return true;
    }
    const std::string json = scalar_as_json(value);
    out_ += json;
    return !json.empty();
  }
  // NOLINTEND(misc-no-recursion)

  std::string out_;
  std::size_t spent_ = 0;  // on values that were taken out again
};

}  // namespace

std::string payloads_as_json(std::span<const Payload> payloads) {
  return PayloadPrinter().print(payloads);
}

}  // namespace warpmeter::collector
