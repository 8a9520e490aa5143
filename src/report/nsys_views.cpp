#include "report/nsys_views.h"

#include "base/format.h"
#include "base/text.h"
#include "model/kinds.h"

namespace warpmeter::report {
namespace {

// SQLite's names are case-insensitive, so the table `processes` must also serve as nsys's
// PROCESSES.
constexpr const char* context_views = R"(
ALTER TABLE processes ADD COLUMN globalPid INTEGER AS (pid << 24);

CREATE VIEW StringIds AS SELECT id, value FROM strings;

CREATE VIEW global_threads AS
SELECT t.id, p.globalPid | t.tid AS globalTid
FROM threads t JOIN processes p ON p.id = t.process;

CREATE VIEW ThreadNames AS
SELECT n.name AS nameId, NULL AS priority, t.globalTid
FROM thread_names n JOIN global_threads t ON t.id = n.thread
WHERE n.rowid IN (SELECT max(rowid) FROM thread_names GROUP BY thread);

CREATE VIEW TARGET_INFO_GPU AS
SELECT ordinal AS id, name, memory_bytes AS totalMemory, sm_count AS smCount, uuid,
  compute_major AS computeMajor, compute_minor AS computeMinor
FROM devices GROUP BY ordinal;

CREATE VIEW TARGET_INFO_SESSION_START_TIME AS SELECT started_unix_ns AS utcEpochNs FROM runs;
)";

// nsys's queries use rowid, which a view has only if it selects one.
constexpr const char* host_views = R"(
CREATE VIEW CUPTI_ACTIVITY_KIND_RUNTIME AS
SELECT c.rowid AS rowid, c.start, c.start + c.duration AS "end", c.api AS eventClass, t.globalTid,
  c.correlation AS correlationId, c.name AS nameId, c.result AS returnValue
FROM calls c JOIN global_threads t ON t.id = c.thread;

CREATE VIEW CUPTI_ACTIVITY_KIND_SYNCHRONIZATION AS
SELECT s.start, s.start + s.duration AS "end", s.context AS contextId,
  coalesce(s.stream_number, 4294967295) AS streamId, s.correlation AS correlationId, p.globalPid,
  s.kind AS syncType, coalesce(s.event, 4294967295) AS eventId
FROM syncs s JOIN processes p ON p.id = s.process;

CREATE VIEW NVTX_EVENTS AS
SELECT a.rowid AS rowid, a.start, a."end",
  CASE a.style WHEN 0 THEN 34 WHEN 1 THEN 59 ELSE 60 END AS eventType,
  CASE a.style WHEN 2 THEN a.rowid END AS rangeId, nullif(a.category, 0) AS category, a.color,
  s.value AS text, t.globalTid, e.globalTid AS endGlobalTid, a.text AS textId,
  coalesce(a.domain, 0) AS domainId
FROM annotations a JOIN global_threads t ON t.id = a.thread
  LEFT JOIN global_threads e ON e.id = a.end_thread LEFT JOIN strings s ON s.id = a.text
UNION ALL
SELECT -min(a.rowid), min(a.start), NULL, 75, NULL, NULL, NULL, s.value, t.globalTid, NULL, NULL,
  a.domain
FROM annotations a JOIN global_threads t ON t.id = a.thread JOIN strings s ON s.id = a.domain
GROUP BY a.domain, t.globalTid >> 24;
)";

constexpr std::string_view kernel_columns = R"(
  k.name AS demangledName, k.base_name AS shortName, k.mangled_name AS mangledName,
  k.registers AS registersPerThread, k.grid_x AS gridX, k.grid_y AS gridY, k.grid_z AS gridZ,
  k.block_x AS blockX, k.block_y AS blockY, k.block_z AS blockZ,
  k.static_shared AS staticSharedMemory, k.dynamic_shared AS dynamicSharedMemory,
  k.local_per_thread AS localMemoryPerThread)";

constexpr std::string_view copy_columns = R"(
  w.bytes, w.kind AS copyKind, w.source AS srcKind, w.destination AS dstKind,
  w.source_device AS srcDeviceId, w.destination_device AS dstDeviceId,
  w.migration_cause AS migrationCause, w.address AS virtualAddress,
  coalesce(w.copy_count, 1) AS copyCount)";

std::string work_view(std::string_view kind, std::string_view columns, std::string_view from) {
  return sformat(R"(CREATE VIEW CUPTI_ACTIVITY_KIND_{} AS
SELECT w.rowid AS rowid, w.start, w.start + w.duration AS "end", s.device AS deviceId, s.context AS contextId,
  NULL AS greenContextId, s.number AS streamId, nullif(w.correlation, 0) AS correlationId,
  p.globalPid, w.graph_node AS graphNodeId, {}
FROM {} JOIN streams s ON s.id = w.stream JOIN processes p ON p.id = s.process)",
                 kind, columns, from);
}

template <class Enum>
std::string label_view(std::string_view name, Enum last) {
  std::vector<std::string> rows;
  for (int id = 0; id <= static_cast<int>(last); ++id) {
    rows.push_back(sformat("({}, '{}')", id, label(static_cast<Enum>(id))));
  }
  return sformat("CREATE VIEW {} (id, label) AS VALUES {}", name, join(rows, ", "));
}

}  // namespace

void create_nsys_views(const Database& database) {
  database.execute(context_views);
  database.execute(host_views);
  database.execute(
      work_view("KERNEL", kernel_columns, "kernels w JOIN shapes k ON k.id = w.shape"));
  database.execute(work_view("MEMCPY", copy_columns, "copies w"));
  database.execute(work_view("MEMSET", "w.value, w.bytes, w.memory AS memKind", "memsets w"));
  database.execute(
      work_view("GRAPH_TRACE", "NULL AS graphId, NULL AS graphExecId", "graph_runs w"));
  database.execute(label_view("ENUM_CUDA_MEMCPY_OPER", CopyKind::unified_device_to_device));
  database.execute(label_view("ENUM_CUDA_MEM_KIND", MemoryKind::unknown));
}

}  // namespace warpmeter::report
