// Decodes the payloads of an NVTX event as JSON.
#pragma once

#include "collector/nvtx/payload.h"

namespace warpmeter::collector {

// Returns one object with the fields of all the payloads, or "" if none can be decoded. A payload
// that is not a structure is the field "payload".
std::string payloads_as_json(std::span<const Payload> payloads);

}  // namespace warpmeter::collector
