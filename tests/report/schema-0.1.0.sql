-- The schema of a report from release 0.1.0. Never change this file: add one for a later release.
CREATE TABLE strings (
  "id" INTEGER PRIMARY KEY,
  "value" TEXT NOT NULL
);
CREATE TABLE runs (
  "started_unix_ns" INTEGER NOT NULL,
  "command" TEXT NOT NULL,
  "host" TEXT NOT NULL,
  "version" TEXT NOT NULL,
  "window_options" TEXT NOT NULL,
  "metrics" TEXT NOT NULL,
  "tool" TEXT NOT NULL
);
CREATE TABLE run_ends (
  "time" INTEGER NOT NULL,
  "exit_code" INTEGER,
  "signal" INTEGER
);
CREATE TABLE environment (
  "name" TEXT NOT NULL,
  "value" TEXT NOT NULL
);
CREATE TABLE processes (
  "id" INTEGER PRIMARY KEY,
  "pid" INTEGER NOT NULL,
  "parent_pid" INTEGER NOT NULL,
  "name" TEXT NOT NULL,
  "host" TEXT NOT NULL,
  "rank" INTEGER
, globalPid INTEGER AS (pid << 24));
CREATE TABLE process_ends (
  "process" INTEGER REFERENCES processes,
  "time" INTEGER NOT NULL
);
CREATE TABLE cuda_uses (
  "process" INTEGER REFERENCES processes,
  "driver_version" INTEGER,
  "cupti_version" INTEGER,
  "cupti_path" TEXT NOT NULL
);
CREATE TABLE devices (
  "process" INTEGER REFERENCES processes,
  "ordinal" INTEGER NOT NULL,
  "uuid" TEXT NOT NULL,
  "name" TEXT NOT NULL,
  "compute_major" INTEGER NOT NULL,
  "compute_minor" INTEGER NOT NULL,
  "sm_count" INTEGER NOT NULL,
  "memory_bytes" INTEGER NOT NULL,
  "clock_hz" INTEGER,
  "bytes_per_second" INTEGER
);
CREATE TABLE threads (
  "id" INTEGER PRIMARY KEY,
  "process" INTEGER REFERENCES processes,
  "tid" INTEGER NOT NULL
);
CREATE TABLE thread_names (
  "thread" INTEGER REFERENCES threads,
  "name" INTEGER REFERENCES strings
);
CREATE TABLE streams (
  "id" INTEGER PRIMARY KEY,
  "process" INTEGER REFERENCES processes,
  "device" INTEGER NOT NULL,
  "context" INTEGER NOT NULL,
  "number" INTEGER NOT NULL
);
CREATE TABLE shapes (
  "id" INTEGER PRIMARY KEY,
  "mangled_name" INTEGER REFERENCES strings,
  "name" INTEGER REFERENCES strings,
  "base_name" INTEGER REFERENCES strings,
  "grid_x" INTEGER NOT NULL,
  "grid_y" INTEGER NOT NULL,
  "grid_z" INTEGER NOT NULL,
  "block_x" INTEGER NOT NULL,
  "block_y" INTEGER NOT NULL,
  "block_z" INTEGER NOT NULL,
  "cluster_x" INTEGER NOT NULL,
  "cluster_y" INTEGER NOT NULL,
  "cluster_z" INTEGER NOT NULL,
  "registers" INTEGER NOT NULL,
  "static_shared" INTEGER NOT NULL,
  "dynamic_shared" INTEGER NOT NULL,
  "local_per_thread" INTEGER NOT NULL
);
CREATE TABLE kernels (
  "start" INTEGER NOT NULL,
  "duration" INTEGER,
  "timing" INTEGER NOT NULL,
  "stream" INTEGER REFERENCES streams,
  "correlation" INTEGER NOT NULL,
  "graph_node" INTEGER,
  "shape" INTEGER REFERENCES shapes,
  "probed_duration" INTEGER
);
CREATE TABLE copies (
  "start" INTEGER NOT NULL,
  "duration" INTEGER,
  "timing" INTEGER NOT NULL,
  "stream" INTEGER REFERENCES streams,
  "correlation" INTEGER NOT NULL,
  "graph_node" INTEGER,
  "bytes" INTEGER NOT NULL,
  "kind" INTEGER NOT NULL,
  "source" INTEGER NOT NULL,
  "destination" INTEGER NOT NULL,
  "source_device" INTEGER,
  "destination_device" INTEGER,
  "migration_cause" INTEGER,
  "address" INTEGER
);
CREATE TABLE memsets (
  "start" INTEGER NOT NULL,
  "duration" INTEGER,
  "timing" INTEGER NOT NULL,
  "stream" INTEGER REFERENCES streams,
  "correlation" INTEGER NOT NULL,
  "graph_node" INTEGER,
  "bytes" INTEGER NOT NULL,
  "value" INTEGER NOT NULL,
  "memory" INTEGER NOT NULL
);
CREATE TABLE calls (
  "start" INTEGER NOT NULL,
  "duration" INTEGER NOT NULL,
  "thread" INTEGER REFERENCES threads,
  "correlation" INTEGER NOT NULL,
  "name" INTEGER REFERENCES strings,
  "api" INTEGER NOT NULL,
  "result" INTEGER NOT NULL
);
CREATE TABLE syncs (
  "start" INTEGER NOT NULL,
  "duration" INTEGER NOT NULL,
  "process" INTEGER REFERENCES processes,
  "correlation" INTEGER NOT NULL,
  "kind" INTEGER NOT NULL,
  "context" INTEGER,
  "stream_number" INTEGER,
  "event" INTEGER
);
CREATE TABLE allocations (
  "time" INTEGER NOT NULL,
  "process" INTEGER REFERENCES processes,
  "correlation" INTEGER NOT NULL,
  "freed" INTEGER NOT NULL,
  "memory" INTEGER NOT NULL,
  "device" INTEGER NOT NULL,
  "address" INTEGER NOT NULL,
  "bytes" INTEGER NOT NULL
);
CREATE TABLE annotations (
  "start" INTEGER NOT NULL,
  "end" INTEGER,
  "style" INTEGER NOT NULL,
  "thread" INTEGER REFERENCES threads,
  "end_thread" INTEGER REFERENCES threads,
  "domain" INTEGER REFERENCES strings,
  "text" INTEGER REFERENCES strings,
  "category" INTEGER NOT NULL,
  "color" INTEGER
);
CREATE TABLE window_edges (
  "time" INTEGER NOT NULL,
  "process" INTEGER REFERENCES processes,
  "opened" INTEGER NOT NULL
);
CREATE TABLE notices (
  "process" INTEGER REFERENCES processes,
  "cause" TEXT NOT NULL,
  "count" INTEGER,
  "detail" TEXT NOT NULL
);
CREATE TABLE counted_launches (
  "id" INTEGER PRIMARY KEY,
  "time" INTEGER NOT NULL,
  "process" INTEGER REFERENCES processes,
  "correlation" INTEGER NOT NULL,
  "shape" INTEGER REFERENCES shapes,
  "problem" TEXT NOT NULL,
  "lower_bound" INTEGER NOT NULL,
  "split_branches" INTEGER NOT NULL,
  "extra_targets" INTEGER NOT NULL,
  "opcode_rows" INTEGER NOT NULL,
  "access_rows" INTEGER,
  "rerun_problem" TEXT NOT NULL
);
CREATE TABLE opcode_counts (
  "launch" INTEGER REFERENCES counted_launches,
  "opcode" INTEGER REFERENCES strings,
  "input" INTEGER REFERENCES strings,
  "warps" INTEGER NOT NULL,
  "threads" INTEGER NOT NULL,
  "enabled_threads" INTEGER NOT NULL,
  "tensor_operations" INTEGER NOT NULL,
  "place" INTEGER REFERENCES places,
  "split_branches" INTEGER NOT NULL,
  "extra_targets" INTEGER NOT NULL
);
CREATE TABLE graph_runs (
  "start" INTEGER NOT NULL,
  "duration" INTEGER,
  "timing" INTEGER NOT NULL,
  "stream" INTEGER REFERENCES streams,
  "correlation" INTEGER NOT NULL,
  "graph_node" INTEGER
);
CREATE TABLE measured_launches (
  "id" INTEGER PRIMARY KEY,
  "process" INTEGER REFERENCES processes,
  "shape" INTEGER REFERENCES shapes,
  "launches" INTEGER NOT NULL,
  "duration" INTEGER,
  "time" INTEGER,
  "correlation" INTEGER NOT NULL,
  "counted" INTEGER REFERENCES counted_launches,
  "problem" TEXT NOT NULL
);
CREATE TABLE measurements (
  "launch" INTEGER REFERENCES measured_launches,
  "metric" INTEGER REFERENCES strings,
  "unit" INTEGER REFERENCES strings,
  "value" REAL,
  "text" INTEGER REFERENCES strings
);
CREATE TABLE remarks (
  "launch" INTEGER REFERENCES measured_launches,
  "rule" INTEGER REFERENCES strings,
  "text" INTEGER REFERENCES strings,
  "saving" REAL
);
CREATE TABLE series (
  "id" INTEGER PRIMARY KEY,
  "process" INTEGER REFERENCES processes,
  "device" INTEGER,
  "name" INTEGER REFERENCES strings,
  "unit" INTEGER REFERENCES strings,
  "uuid" TEXT NOT NULL,
  "source" TEXT NOT NULL,
  "resolution" INTEGER
);
CREATE TABLE samples (
  "time" INTEGER NOT NULL,
  "series" INTEGER REFERENCES series,
  "value" REAL NOT NULL
);
CREATE TABLE places (
  "id" INTEGER PRIMARY KEY,
  "file" INTEGER REFERENCES strings,
  "line" INTEGER NOT NULL,
  "caller" INTEGER REFERENCES places,
  "function" INTEGER REFERENCES strings,
  "offset" INTEGER
);
CREATE TABLE source_lines (
  "file" INTEGER REFERENCES strings,
  "line" INTEGER NOT NULL,
  "text" TEXT NOT NULL
);
CREATE TABLE access_counts (
  "launch" INTEGER REFERENCES counted_launches,
  "place" INTEGER REFERENCES places,
  "space" INTEGER REFERENCES strings,
  "action" INTEGER REFERENCES strings,
  "spill" INTEGER NOT NULL,
  "requests" INTEGER NOT NULL,
  "bytes" INTEGER NOT NULL,
  "units" INTEGER NOT NULL,
  "fewest" INTEGER NOT NULL
);
CREATE TABLE reruns (
  "process" INTEGER REFERENCES processes,
  "correlation" INTEGER NOT NULL,
  "duration" INTEGER NOT NULL
);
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
CREATE VIEW CUPTI_ACTIVITY_KIND_KERNEL AS
SELECT w.rowid AS rowid, w.start, w.start + w.duration AS "end", s.device AS deviceId, s.context AS contextId,
  NULL AS greenContextId, s.number AS streamId, nullif(w.correlation, 0) AS correlationId,
  p.globalPid, w.graph_node AS graphNodeId, 
  k.name AS demangledName, k.base_name AS shortName, k.mangled_name AS mangledName,
  k.registers AS registersPerThread, k.grid_x AS gridX, k.grid_y AS gridY, k.grid_z AS gridZ,
  k.block_x AS blockX, k.block_y AS blockY, k.block_z AS blockZ,
  k.static_shared AS staticSharedMemory, k.dynamic_shared AS dynamicSharedMemory,
  k.local_per_thread AS localMemoryPerThread
FROM kernels w JOIN shapes k ON k.id = w.shape JOIN streams s ON s.id = w.stream JOIN processes p ON p.id = s.process;
CREATE VIEW CUPTI_ACTIVITY_KIND_MEMCPY AS
SELECT w.rowid AS rowid, w.start, w.start + w.duration AS "end", s.device AS deviceId, s.context AS contextId,
  NULL AS greenContextId, s.number AS streamId, nullif(w.correlation, 0) AS correlationId,
  p.globalPid, w.graph_node AS graphNodeId, 
  w.bytes, w.kind AS copyKind, w.source AS srcKind, w.destination AS dstKind,
  w.source_device AS srcDeviceId, w.destination_device AS dstDeviceId,
  w.migration_cause AS migrationCause, w.address AS virtualAddress
FROM copies w JOIN streams s ON s.id = w.stream JOIN processes p ON p.id = s.process;
CREATE VIEW CUPTI_ACTIVITY_KIND_MEMSET AS
SELECT w.rowid AS rowid, w.start, w.start + w.duration AS "end", s.device AS deviceId, s.context AS contextId,
  NULL AS greenContextId, s.number AS streamId, nullif(w.correlation, 0) AS correlationId,
  p.globalPid, w.graph_node AS graphNodeId, w.value, w.bytes, w.memory AS memKind
FROM memsets w JOIN streams s ON s.id = w.stream JOIN processes p ON p.id = s.process;
CREATE VIEW CUPTI_ACTIVITY_KIND_GRAPH_TRACE AS
SELECT w.rowid AS rowid, w.start, w.start + w.duration AS "end", s.device AS deviceId, s.context AS contextId,
  NULL AS greenContextId, s.number AS streamId, nullif(w.correlation, 0) AS correlationId,
  p.globalPid, w.graph_node AS graphNodeId, NULL AS graphId, NULL AS graphExecId
FROM graph_runs w JOIN streams s ON s.id = w.stream JOIN processes p ON p.id = s.process;
CREATE VIEW ENUM_CUDA_MEMCPY_OPER (id, label) AS VALUES (0, 'Unknown'), (1, 'Host-to-Device'), (2, 'Device-to-Host'), (3, 'Host-to-Array'), (4, 'Array-to-Host'), (5, 'Array-to-Array'), (6, 'Array-to-Device'), (7, 'Device-to-Array'), (8, 'Device-to-Device'), (9, 'Host-to-Host'), (10, 'Peer-to-Peer'), (11, 'Unified Host-to-Device'), (12, 'Unified Device-to-Host'), (13, 'Unified Device-to-Device');
CREATE VIEW ENUM_CUDA_MEM_KIND (id, label) AS VALUES (0, 'Pageable'), (1, 'Pinned'), (2, 'Device'), (3, 'Array'), (4, 'Managed'), (5, 'Device Static'), (6, 'Managed Static'), (7, 'Unknown');
