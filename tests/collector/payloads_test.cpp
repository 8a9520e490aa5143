// NVTX payloads: their decoding, and the collectives that NCCL's describe.

#define NVTX_NO_IMPL
#if __has_include(<nvtx3/nvToolsExtPayload.h>)
#include <nvtx3/nvToolsExtPayload.h>
#endif

#include <nlohmann/json.hpp>
#include <random>

#include "collector/nvtx/payload_json.h"
#include "collector/nvtx/payload_registry.h"
#include "support/command.h"

namespace warpmeter::test {
namespace {

namespace payload = collector::payload_abi;
namespace entry_flag = payload::entry_flag;

constexpr std::uint64_t uint8_entry = 12;
constexpr std::uint64_t string_entry = 75;
constexpr std::uint64_t string_handle_entry = 80;

std::uint64_t payload_schema(const std::vector<payload::Entry>& entries,
                             std::uint64_t layout = payload::static_layout, std::size_t packing = 0,
                             std::uint64_t id = 0) {
  using payload::Schema;
  return collector::register_payload_schema(
      nullptr,
      {.mask = Schema::has_layout | Schema::has_entries | Schema::has_packing | Schema::has_id,
       .layout = layout,
       .entries = entries.data(),
       .entry_count = entries.size(),
       .packing = packing,
       .id = id});
}

// The bytes are copied to the heap, where a sanitizer sees any read past their end.
std::string decode_payload(std::uint64_t type, std::string_view bytes) {
  const std::vector<char> copy(bytes.begin(), bytes.end());
  const auto found = collector::find_payload(nullptr, {type, copy.size(), copy.data()});
  return found ? collector::payloads_as_json({&*found, 1}) : "not found";
}

using namespace std::string_view_literals;

TEST(Payload, FieldsAreAlignedUnlessPackedOrPlaced) {
  std::vector<payload::Entry> entries{{0, uint8_entry, "a"}, {0, payload::type::int32, "b"}};
  const auto bytes = "\1\2\0\0\0\3\0\0\xFF\xFF\xFF\xFF"sv;
  EXPECT_EQ(decode_payload(payload_schema(entries), bytes), R"({"a":1,"b":768})");
  EXPECT_EQ(decode_payload(payload_schema(entries, payload::static_layout, 1), bytes),
            R"({"a":1,"b":2})");
  entries[1].offset = 8;
  EXPECT_EQ(decode_payload(payload_schema(entries), bytes), R"({"a":1,"b":-1})");
  EXPECT_EQ(decode_payload(payload_schema(entries), bytes.substr(0, 11)), R"({"a":1})");
}

TEST(Payload, ArraysStringsAndNestedStructures) {
  const auto point = payload_schema({{0, uint8_entry, "x"}, {0, uint8_entry, "x"}});
  const auto schema = payload_schema({{0, uint8_entry, "n"},
                                      {entry_flag::counted_array, point, "points", nullptr, 0},
                                      {entry_flag::zero_terminated_array, string_entry, "a\"b"},
                                      {0, string_entry, "fixed", nullptr, 3},
                                      {entry_flag::fixed_array, uint8_entry, nullptr, nullptr, 2}},
                                     payload::dynamic_layout);
  EXPECT_EQ(decode_payload(schema, "\2\1\2\3\4\xFF\n\0y\0z\5\6"sv),
            R"({"n":2,"points":[{"x":1,"x 2":2},{"x":3,"x 2":4}],"a\"b":"\ufffd\n","fixed":"y",)"
            R"("payload":[5,6]})");
  EXPECT_EQ(decode_payload(schema, "\xFF\1\2\3\4\0"sv), R"({"n":255})");
}

TEST(Payload, EnumeratorsAreNamed) {
  const std::array<payload::Enumerator, 2> names{{{"read", 1, 1}, {"write", 2, 1}}};
  const auto mode = collector::register_payload_enum(
      nullptr, {payload::Enum::has_entries | payload::Enum::has_size, nullptr, names.data(), 2, 1});
  EXPECT_EQ(decode_payload(payload_schema({{entry_flag::fixed_array, mode, "modes", nullptr, 3}}),
                           "\2\3\7"),
            R"({"modes":["write","read|write",7]})");
}

TEST(Payload, WhatCannotBeDecodedIsLeftOut) {
  const auto schema = payload_schema({{0, string_entry, "pointer"},
                                      {0, string_handle_entry, "wild handle"},
                                      {0, uint8_entry, "kept"},
                                      {0, 999, "unknown type"},
                                      {0, uint8_entry, "unknown place"},
                                      {0, uint8_entry, "placed", nullptr, 0, 19}},
                                     payload::dynamic_layout);
  const std::string bytes(20, '\1');
  EXPECT_EQ(decode_payload(schema, bytes), R"({"kept":1,"placed":1})");
  EXPECT_EQ(decode_payload(schema + 1, bytes), "not found");
  EXPECT_FALSE(collector::find_payload(nullptr, {schema, SIZE_MAX, bytes.data()}));
  EXPECT_FALSE(collector::find_payload(nullptr, {schema, 20, nullptr}));
}

TEST(Payload, TwoSchemasWithOneIdAreToldApartBySize) {
  const std::uint64_t id = payload::first_static_id + 7;
  payload_schema({{0, uint8_entry, "old"}}, payload::static_layout, 0, id);
  payload_schema({{0, payload::type::int32, "new"}}, payload::static_layout, 0, id);
  EXPECT_EQ(decode_payload(id, "\1"), R"({"old":1})");
  EXPECT_EQ(decode_payload(id, "\1\0\0\0"sv), R"({"new":1})");
}

TEST(Payload, AnySchemaGivesJsonOfBoundedSize) {
  std::mt19937_64 random(1);  // NOLINT(cert-*,bugprone-random-generator-seed): repeatable
  const auto any_size = [&] { return random() % 8 == 0 ? random() : random() % 9; };
  std::uint64_t earlier = uint8_entry;
  int decoded = 0;
  for (int round = 0; round < 500; ++round) {
    std::vector<payload::Entry> entries(1 + random() % 20);
    for (payload::Entry& entry : entries) {
      entry = {random() % 5 << 4U,
               random() % 3 == 0 ? earlier : random() % 81,
               "name",
               nullptr,
               any_size(),
               any_size()};
    }
    earlier = payload_schema(entries, 1 + random() % 2, any_size());
    std::string bytes(1 + random() % 5000, '\0');
    for (char& byte : bytes) byte = static_cast<char>(random() % 4);
    const std::string json = decode_payload(earlier, bytes);
    if (json.empty()) continue;
    ++decoded;
    ASSERT_TRUE(nlohmann::json::accept(json)) << json;
    ASSERT_LT(json.size(), 64'000);
  }
  EXPECT_GT(decoded, 100);
}

#ifdef NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_TYPE
constexpr bool has_payload_headers = true;

#define SAME_PLACE(ours, field, theirs, their_field) \
  static_assert(offsetof(payload::ours, field) == offsetof(theirs, their_field))
SAME_PLACE(Module, id, nvtxExtModuleInfo_t, moduleId);
SAME_PLACE(Module, compatibility_id, nvtxExtModuleInfo_t, compatId);
SAME_PLACE(Module, segment_count, nvtxExtModuleInfo_t, segmentsCount);
SAME_PLACE(Module, segments, nvtxExtModuleInfo_t, segments);
SAME_PLACE(Segment, slot_count, nvtxExtModuleSegment_t, slotCount);
SAME_PLACE(Segment, slots, nvtxExtModuleSegment_t, functionSlots);
SAME_PLACE(Data, size, nvtxPayloadData_t, size);
SAME_PLACE(Data, bytes, nvtxPayloadData_t, payload);
SAME_PLACE(Entry, type, nvtxPayloadSchemaEntry_t, type);
SAME_PLACE(Entry, name, nvtxPayloadSchemaEntry_t, name);
SAME_PLACE(Entry, detail, nvtxPayloadSchemaEntry_t, arrayOrUnionDetail);
SAME_PLACE(Entry, offset, nvtxPayloadSchemaEntry_t, offset);
SAME_PLACE(Schema, layout, nvtxPayloadSchemaAttr_t, type);
SAME_PLACE(Schema, entries, nvtxPayloadSchemaAttr_t, entries);
SAME_PLACE(Schema, entry_count, nvtxPayloadSchemaAttr_t, numEntries);
SAME_PLACE(Schema, size, nvtxPayloadSchemaAttr_t, payloadStaticSize);
SAME_PLACE(Schema, packing, nvtxPayloadSchemaAttr_t, packAlign);
SAME_PLACE(Schema, id, nvtxPayloadSchemaAttr_t, schemaId);
SAME_PLACE(Enumerator, value, nvtxPayloadEnum_t, value);
SAME_PLACE(Enumerator, is_flag, nvtxPayloadEnum_t, isFlag);
SAME_PLACE(Enum, entries, nvtxPayloadEnumAttr_t, entries);
SAME_PLACE(Enum, entry_count, nvtxPayloadEnumAttr_t, numEntries);
SAME_PLACE(Enum, size, nvtxPayloadEnumAttr_t, sizeOfEnum);
SAME_PLACE(Enum, id, nvtxPayloadEnumAttr_t, schemaId);
static_assert(sizeof(payload::Data) == sizeof(nvtxPayloadData_t));
static_assert(sizeof(payload::Entry) == sizeof(nvtxPayloadSchemaEntry_t));
static_assert(sizeof(payload::Enumerator) == sizeof(nvtxPayloadEnum_t));
static_assert(payload::extended_payload == NVTX_PAYLOAD_TYPE_EXT);
static_assert(payload::first_static_id == NVTX_PAYLOAD_SCHEMA_ID_STATIC_START);
static_assert(payload::dynamic_layout == NVTX_PAYLOAD_SCHEMA_TYPE_DYNAMIC);
static_assert(payload::Schema::has_name == NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_NAME);
static_assert(payload::Schema::has_size == NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_STATIC_SIZE);
static_assert(payload::Schema::has_packing == NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_ALIGNMENT);
static_assert(payload::Schema::has_id == NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_SCHEMA_ID);
static_assert(payload::Enum::has_size == NVTX_PAYLOAD_ENUM_ATTR_FIELD_SIZE);
static_assert(payload::Enum::has_id == NVTX_PAYLOAD_ENUM_ATTR_FIELD_SCHEMA_ID);
static_assert(entry_flag::pointer == NVTX_PAYLOAD_ENTRY_FLAG_POINTER);
static_assert(entry_flag::fixed_array == NVTX_PAYLOAD_ENTRY_FLAG_ARRAY_FIXED_SIZE);
static_assert(entry_flag::zero_terminated_array == NVTX_PAYLOAD_ENTRY_FLAG_ARRAY_ZERO_TERMINATED);
static_assert(entry_flag::counted_array == NVTX_PAYLOAD_ENTRY_FLAG_ARRAY_LENGTH_INDEX);
#else
constexpr bool has_payload_headers = false;
#endif

class Payloads : public WithFakes {
 protected:
  std::string events(const std::string& program) {
    EXPECT_EQ(shell("warpmeter run -f -o report1 " + program).status, 0);
    return query(
        "SELECT t.value, e.end IS NOT NULL, ifnull(a.value, '') FROM annotations e JOIN strings t "
        "ON t.id = e.text LEFT JOIN strings a ON a.id = e.arguments ORDER BY e.start");
  }

  std::string collectives(const std::string& command) {
    EXPECT_EQ(shell("warpmeter run -f -o report1 " + command).status, 0);
    return query(
        "SELECT o.value, ifnull(c.value, '-'), ifnull(rank, '-'), ifnull(ranks, '-'), bytes, "
        "ifnull(sequence, '-'), ifnull(peer, '-') FROM collectives JOIN strings o ON o.id = "
        "operation LEFT JOIN strings c ON c.id = communicator ORDER BY time");
  }
};

TEST_F(Payloads, SimpleOnesAreRecorded) {
  EXPECT_EQ(events("nvtx_payloads"), R"(none|0|
uint64|0|{"payload":18446744073709551615}
int64|0|{"payload":-9223372036854775808}
double|0|{"payload":0.1}
uint32|0|{"payload":7}
int32|0|{"payload":-7}
float|0|{"payload":0.1}
unknown|0|)");
}

TEST_F(Payloads, ExtendedOnesAreRecorded) {
  if (!has_payload_headers) GTEST_SKIP() << "Built with headers from before CUDA 13.";
  EXPECT_EQ(events("nvtx_payloads extended"), R"(arrive|0|{"tokens":1}
prefill|1|{"tokens":2}
prefilled|0|{"tokens":3}
decode|1|{"tokens":4})");
}

TEST_F(Payloads, NcclsRangesAreClosedAndDecoded) {
  EXPECT_EQ(events("nccl_rank init=9,1,4 AllReduce=64"), R"(ncclCommInitRank|1|
ncclCommInitRank|0|{"NCCL communicator ID":9,"No. of ranks":4,"Rank":1,"CUDA device":0}
ncclAllReduce|1|{"NCCL communicator ID":9,"Message size [bytes]":64,"Reduction operation":"Sum"})");
}

TEST_F(Payloads, CollectivesAreCountedFromBeforeTheWindow) {
  EXPECT_EQ(
      collectives("--capture-range nvtx --nvtx-capture step nccl_rank init=a,1,4 AllReduce=8 "
                  "init=b,0,2 push=step AllGather=16 use=a Send=32 Broadcast=64 pop Reduce=8"),
      "AllGather|0xb|0|2|16|0|-\nSend|0xa|1|4|32|-|1\nBroadcast|0xa|1|4|64|1|0");
}

TEST_F(Payloads, WhatNcclDoesNotSayIsMissing) {
  EXPECT_EQ(collectives("nccl_rank init=a,1,4 split=b,0,2 AllReduce=8"), "AllReduce|0xb|-|-|8|0|-");
  EXPECT_EQ(collectives("nccl_rank init=a,0,2,0 init=a,1,2,1 AllReduce=8"),
            "AllReduce|0xa|-|2|8|-|-");
  EXPECT_EQ(collectives("env FAKE_NCCL=221 nccl_rank init=a,1,4 AllReduce=8 Send=4"),
            "AllReduce|-|-|-|8|-|-\nSend|-|-|-|4|-|2");
}

}  // namespace
}  // namespace warpmeter::test
