// The collectives and the memory in other tools' files.

#include "readers/foreign_files.h"

namespace warpmeter::test {
namespace {

using testing::HasSubstr;

class ForeignRecords : public Import {
 protected:
  // `row` is an expression for each row's text.
  std::string rows(const std::string& file, const std::string& row, const std::string& from) {
    variables["SQL"] = "SELECT printf(" + row + ") AS row FROM " + from;
    return columns_of("stats --sql \"$SQL\" " + file, {"row"});
  }

  const std::string trace = "pytorch_distributed.json";
};

TEST_F(ForeignRecords, APyTorchTraceGivesCollectives) {
  EXPECT_EQ(rows(trace,
                 "'%s|%s|%s|%s|%s|%s|%s|%s', o.value, c.value, rank, ranks, bytes, sequence, peer, "
                 "correlation",
                 "collectives JOIN strings o ON o.id = operation JOIN strings c ON c.id = "
                 "communicator ORDER BY time"),
            "AllGather|3 (mesh_dp)|2|4|2000|7||11\nReduceScatter|3||4|4000|||0\nSend|0|5|8|||6|0");
  EXPECT_THAT(
      stats("collective_sum", {"Operation", "Size (B)", "Alg BW (GB/s)", "Bus BW (GB/s)"}, trace),
      testing::StartsWith("AllGather|8000|1.000|0.750\nReduceScatter|16000||"));
}

TEST_F(ForeignRecords, APyTorchTraceGivesTensorsOnTheGpuWithTheirStacks) {
  EXPECT_EQ(
      rows(trace,
           "'%d|%d|%d|%d|%d|%d|%s|%s', freed, device, address, bytes, allocated, reserved, "
           "s.value, c.line",
           "tensor_allocations LEFT JOIN stack_frames f ON f.id = stack LEFT JOIN strings s ON "
           "s.id = f.function LEFT JOIN stack_frames c ON c.id = f.caller"),
      "0|1|139789391101952|1024|1536|2097152|aten::empty|12\n1|1|139789391101952|1024|512|2097152|"
      "|");
  EXPECT_EQ(rows(trace, "'%d|%d|%d|%d|%d', device, bytes, allocated, reserved, line",
                 "failed_allocations JOIN stack_frames f ON f.id = stack"),
            "1|99000000000|512|2097152|12");
}

TEST_F(ForeignRecords, WhatCannotBeReadIsCounted) {
  shell("sed 's/, \"Addr\": [0-9]*//' " + trace + " >old.json");
  EXPECT_EQ(rows("old.json", "'%d', count(*)", "tensor_allocations"), "0");
  EXPECT_EQ(rows("old.json", "'%s %d', cause, count", "notices"), "not-read 2");
  shell("sed s/_allgather_base/shuffle/ " + trace + " >new.json");
  EXPECT_EQ(rows("new.json", "'%s %d', cause, count", "notices"), "not-read 1");
}

TEST_F(ForeignRecords, AnNsysExportGivesAllocationsAndPools) {
  change("nsys.db", R"(
CREATE TABLE CUDA_GPU_MEMORY_USAGE_EVENTS (start, globalPid, deviceId, address, bytes, memKind,
  memoryOperationType, correlationId, localMemoryPoolAddress, localMemoryPoolSize);
INSERT INTO CUDA_GPU_MEMORY_USAGE_EVENTS VALUES (10, 41 << 24, 1, 4096, 100, 1, 0, 5, NULL, NULL),
  (20, 41 << 24, 1, 8192, 200, 2, 0, 6, 8192, 1000), (30, 41 << 24, 1, 8192, 200, 2, 1, 7, 8192, 1000))");
  EXPECT_EQ(rows("nsys.db",
                 "'%d|%d|%d|%d|%d|%d|%d', time, correlation, freed, memory, address, bytes, source",
                 "allocations"),
            "10|5|0|1|4096|100|0\n20|6|0|2|8192|200|1\n30|7|1|2|8192|200|1");
  EXPECT_EQ(rows("nsys.db", "'%d|%d|%d', time, device, bytes", "pool_sizes"), "20|1|1000");
  EXPECT_THAT(shell("warpmeter summary nsys.db").out, testing::Not(HasSubstr("MEMORY_USAGE")));
}

}  // namespace
}  // namespace warpmeter::test
