// The types and strings that a program has registered for NVTX payloads. They last as long as the
// process, and no function takes a lock, so the child of a fork keeps them.
#pragma once

#include "collector/nvtx/payload.h"

namespace warpmeter::collector {

// Both copy the description and return its id, or 0 if it is refused. A domain is an interned
// string, or null.
std::uint64_t register_payload_schema(const std::string* domain, const payload_abi::Schema& schema);
std::uint64_t register_payload_enum(const std::string* domain, const payload_abi::Enum& values);

// Lets payloads refer to this interned string by its address.
void register_payload_string(const std::string& interned);
// Returns the text of a string that is in the payload, or that the payload is the handle of.
std::optional<std::string_view> payload_text(const Payload& value);

// Returns nullopt if the type or the size is unknown. The bytes are still the program's.
std::optional<Payload> find_payload(const std::string* domain, const payload_abi::Data& data);

}  // namespace warpmeter::collector
