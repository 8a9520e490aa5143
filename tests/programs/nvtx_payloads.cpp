// Emits NVTX payloads through NVIDIA's own headers: the simple kinds, and with the argument
// "extended", those of the payload extension. It fails if the headers lack that.

#include <nvtx3/nvToolsExt.h>
#if __has_include(<nvtx3/nvToolsExtPayload.h>)
#include <nvtx3/nvToolsExtPayload.h>
#endif

#include <array>
#include <cstdint>
#include <cstring>

namespace {

template <class Value>
void mark(const char* name, int type, Value value) {
  nvtxEventAttributes_t event{NVTX_VERSION, NVTX_EVENT_ATTRIB_STRUCT_SIZE};
  event.messageType = NVTX_MESSAGE_TYPE_ASCII;
  event.message.ascii = name;
  event.payloadType = type;
  event.payload.ullValue = UINT64_MAX;
  std::memcpy(&event.payload, &value, sizeof value);
  nvtxMarkEx(&event);
}

#ifdef NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_TYPE
bool emit_extended() {
  struct Request {
    nvtxStringHandle_t name;
    std::int16_t tokens;
  };
  std::array<nvtxPayloadSchemaEntry_t, 2> entries{
      {{NVTX_PAYLOAD_ENTRY_FLAG_EVENT_MESSAGE | NVTX_PAYLOAD_ENTRY_FLAG_HIDE,
        NVTX_PAYLOAD_ENTRY_TYPE_NVTX_REGISTERED_STRING_HANDLE},
       {0, NVTX_PAYLOAD_ENTRY_TYPE_INT16, "tokens"}}};
  const nvtxPayloadSchemaAttr_t schema{.fieldMask = NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_TYPE |
                                                    NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_ENTRIES |
                                                    NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_NUM_ENTRIES,
                                       .type = NVTX_PAYLOAD_SCHEMA_TYPE_STATIC,
                                       .entries = entries.data(),
                                       .numEntries = entries.size()};
  auto* domain = nvtxDomainCreateA("server");
  Request request{};
  const nvtxPayloadData_t data{nvtxPayloadSchemaRegister(domain, &schema), SIZE_MAX, &request};
  entries = {};
  const auto next = [&](const char* name) {
    request.name = nvtxDomainRegisterStringA(domain, name);
    ++request.tokens;
    return &data;
  };
  nvtxMarkPayload(domain, next("arrive"), 1);
  nvtxRangePushPayload(domain, next("prefill"), 1);
  nvtxRangePopPayload(domain, next("prefilled"), 1);
  const nvtxRangeId_t range = nvtxRangeStartPayload(domain, next("decode"), 1);
  nvtxRangeEndPayload(domain, range, nullptr, 0);
  return nvtxDomainIsEnabled(domain) != 0;
}
#else
bool emit_extended() { return false; }
#endif

}  // namespace

int main(int count, char** /*arguments*/) {
  if (count > 1) return emit_extended() ? 0 : 1;
  mark("none", 0, 1);
  mark("uint64", NVTX_PAYLOAD_TYPE_UNSIGNED_INT64, UINT64_MAX);
  mark("int64", NVTX_PAYLOAD_TYPE_INT64, INT64_MIN);
  mark("double", NVTX_PAYLOAD_TYPE_DOUBLE, 0.1);
  mark("uint32", NVTX_PAYLOAD_TYPE_UNSIGNED_INT32, 7U);
  mark("int32", NVTX_PAYLOAD_TYPE_INT32, -7);
  mark("float", NVTX_PAYLOAD_TYPE_FLOAT, 0.1F);
  mark("unknown", 99, 1);
}
