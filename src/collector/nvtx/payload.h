// An NVTX payload as a type and some bytes, and the finding of its fields. No function here reads
// outside those bytes, so a pointer in a payload is never followed.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "collector/nvtx/payload_abi.h"

namespace warpmeter::collector {

// The rest of a larger payload is left out.
inline constexpr std::size_t max_payload_bytes = 4096;

struct PayloadType {
  enum class Kind : std::uint8_t {
    signed_integer,
    unsigned_integer,
    real,
    address,
    text,  // one byte of a string
    registered_string,
    enumeration,
    structure,
    opaque,  // only its size is known
  };

  struct Entry {
    std::string name;
    const PayloadType* type = nullptr;  // null if it is unknown
    std::uint64_t flags = 0;
    std::uint64_t detail = 0;
    std::uint64_t offset = 0;
  };

  struct Enumerator {
    std::string name;
    std::uint64_t value = 0;
    bool is_flag = false;
  };

  Kind kind = Kind::opaque;
  std::size_t size = 0;  // 0 if it varies, or is unknown
  std::size_t alignment = 1;
  std::string name;
  std::vector<Entry> entries;
  std::vector<Enumerator> enumerators;
  unsigned nesting = 0;  // the levels of structures, including this one
};

struct Payload {
  const PayloadType* type = nullptr;
  std::string_view bytes;

  // Each returns nullopt unless the payload is one whole value of that kind. `bits` is for any
  // scalar, and `count` for an integer that is not negative.
  [[nodiscard]] std::optional<std::uint64_t> bits() const;
  [[nodiscard]] std::optional<std::int64_t> signed_value() const;
  [[nodiscard]] std::optional<std::uint64_t> count() const;
};

struct PayloadField {
  const PayloadType::Entry& entry;
  Payload value;  // for an array or a string, the bytes of all its elements
  bool is_array = false;
};

// Visits the fields of a structure that lie wholly in its bytes. Returns the end of the last field,
// or nullopt if the place of any field is unknown or outside the bytes.
std::optional<std::size_t> for_each_field(const Payload& structure,
                                          const std::function<void(const PayloadField&)>& visit);

}  // namespace warpmeter::collector
