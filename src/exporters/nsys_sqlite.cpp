#include <array>

#include "base/format.h"
#include "base/text.h"
#include "exporters/exporters.h"
#include "report/merge.h"

namespace warpmeter::exporters {
namespace {

// A view of the report that is exported as the nsys table of the same name.
struct ExportedView {
  std::string_view view;
  std::string_view filter = "1";
};

// nsys's tables have no unfinished work. nsys skips a report whose table is absent, so empty tables
// are not created.
constexpr std::string_view finished = R"("end" IS NOT NULL)";
constexpr auto views = std::to_array<ExportedView>({
    {"ThreadNames"},
    {"TARGET_INFO_SESSION_START_TIME"},
    {"CUPTI_ACTIVITY_KIND_RUNTIME"},
    {"CUPTI_ACTIVITY_KIND_SYNCHRONIZATION"},
    {"CUPTI_ACTIVITY_KIND_KERNEL", finished},
    {"CUPTI_ACTIVITY_KIND_MEMCPY", finished},
    {"CUPTI_ACTIVITY_KIND_MEMSET", finished},
    {"CUPTI_ACTIVITY_KIND_GRAPH_TRACE", finished},
    {"NVTX_EVENTS"},
    {"ENUM_CUDA_MEMCPY_OPER"},
    {"ENUM_CUDA_MEM_KIND"},
});

// The nsys tables for which a report has no view.
constexpr const char* other_tables = R"(
CREATE TABLE out.StringIds (id INTEGER PRIMARY KEY, value TEXT NOT NULL);
INSERT INTO out.StringIds SELECT id, value FROM strings;

CREATE TABLE out.META_DATA_EXPORT (name TEXT NOT NULL, value TEXT);
INSERT INTO out.META_DATA_EXPORT VALUES ('EXPORT_PRODUCT_NAME', 'warpmeter'),
  ('EXPORT_SCHEMA_VERSION', '3.20.3'), ('EXPORT_SCHEMA_VERSION_MAJOR', '3'),
  ('EXPORT_SCHEMA_VERSION_MINOR', '20'), ('EXPORT_SCHEMA_VERSION_MICRO', '3');

CREATE TABLE out.PROCESSES AS SELECT globalPid, pid, name FROM main.processes;
CREATE TABLE out.MPI_RANKS AS
SELECT globalPid | pid AS globalTid, rank FROM main.processes WHERE rank IS NOT NULL;

CREATE TEMP TABLE gpus AS SELECT *, dense_rank() OVER (ORDER BY ordinal, uuid, name) - 1 AS id FROM devices;
CREATE TABLE out.TARGET_INFO_GPU AS
SELECT id, name, memory_bytes AS totalMemory, sm_count AS smCount, uuid, ordinal AS cuDevice,
  compute_major AS computeMajor, compute_minor AS computeMinor FROM gpus GROUP BY id;
CREATE TABLE out.TARGET_INFO_CUDA_DEVICE AS
SELECT g.id AS gpuId, ordinal AS cudaId, pid FROM gpus g JOIN main.processes p ON p.id = process;

CREATE TEMP TABLE sampled AS
SELECT s.id, coalesce(g.id, 255) AS typeId, n.value || coalesce(' [' || u.value || ']', '') AS title
FROM series s JOIN strings n ON n.id = s.name LEFT JOIN strings u ON u.id = s.unit
  LEFT JOIN gpus g ON g.process = s.process AND g.ordinal = s.device GROUP BY s.id;
CREATE TABLE out.TARGET_INFO_GPU_METRICS AS SELECT typeId, id AS metricId, title AS metricName FROM sampled;
CREATE TABLE out.GPU_METRICS AS
SELECT time AS timestamp, typeId, id AS metricId, value FROM samples JOIN sampled ON id = series;
)";

}  // namespace

void write_nsys_sqlite(const report::Profile& profile, NewFile& out) {
  const report::Database database = report::merge(profile, out.path());
  report::Statement attach(database, "ATTACH ? AS out");
  attach.bind(0, out.draft().native());
  attach.step();
  database.execute("PRAGMA out.journal_mode = OFF; PRAGMA out.synchronous = OFF");
  for (const auto& [view, filter] : views) {
    const std::string source = sformat("FROM main.{} WHERE {}", view, filter);
    if (database.number(sformat("SELECT EXISTS (SELECT 1 {})", source)) == 0) continue;
    const report::Statement all(database, "SELECT * " + source);
    std::vector<std::string> columns;
    for (int index = 0; index < all.columns(); ++index) {
      if (all.column_name(index) != "rowid")
        columns.push_back(sformat("\"{}\"", all.column_name(index)));
    }
    database.execute(
        sformat("CREATE TABLE out.{} AS SELECT {} {}", view, join(columns, ", "), source));
  }
  database.execute(other_tables);
}

}  // namespace warpmeter::exporters
