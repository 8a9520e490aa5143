// The one list of all record types. The capture format, the report's tables and the reading of
// reports are all derived from it.
//
// To add a record, define a struct with `table` and `fields` (see model/context.h) and append it to
// `AllRecords` with the next unused capture tag. If it has an `id` field, captures renumber it on
// import and a Profile can look it up by id.
#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <cstdint>
#include <string_view>
#include <type_traits>

#include "model/collectives.h"
#include "model/counts.h"
#include "model/events.h"
#include "model/field_values.h"
#include "model/hangs.h"
#include "model/measurements.h"
#include "model/memory.h"
#include "model/modelling.h"
#include "model/notice.h"
#include "model/segments.h"
#include "model/stacks.h"
#include "model/summaries.h"
#include "model/type_list.h"

namespace warpmeter {

enum class RecordKind : std::uint8_t {
  // Always read in full.
  context,
  // Has a `time`, or a `start` and an end. It is skipped if it is outside the selected time range.
  event,
  // An event that can occur millions of times. Readers of other tools' files store it in a
  // report::Spool instead of SQLite, so it must be trivially copyable.
  bulk_event,
};

// The capture tag of a record that comes only from other tools' files.
inline constexpr int not_captured = -1;

// A record with no `table` exists only in captures, and report::CaptureImport converts it.
template <class Record>
concept HasTable = requires { Record::table; };

template <class Record>
concept HasId = std::same_as<decltype(Record::id), Id<Record>>;

template <class Record, int Tag, RecordKind Kind = RecordKind::context>
struct RecordEntry {
  static_assert(HasTable<Record> || Tag != not_captured,
                "A record needs a table or a capture tag.");
  static_assert(Kind != RecordKind::bulk_event || std::is_trivially_copyable_v<Record>);

  using Type = Record;
  static constexpr int tag = Tag;
  static constexpr RecordKind kind = Kind;
};

template <class... Entries>
struct RecordRegistry {
  using Types = TypeList<typename Entries::Type...>;
  using Tables = ConcatTypes<TypeIf<HasTable<typename Entries::Type>, typename Entries::Type>...>;
  using Captured = ConcatTypes<TypeIf<Entries::tag != not_captured, typename Entries::Type>...>;
  using WithId = ConcatTypes<TypeIf<HasId<typename Entries::Type>, typename Entries::Type>...>;
  using BulkEvents =
      ConcatTypes<TypeIf<Entries::kind == RecordKind::bulk_event, typename Entries::Type>...>;
  using Work = ConcatTypes<TypeIf<IsGpuWork<typename Entries::Type>, typename Entries::Type>...>;
  using CapturedWork =
      ConcatTypes<TypeIf<IsGpuWork<typename Entries::Type> && Entries::tag != not_captured,
                         typename Entries::Type>...>;

  // Both are in the order of `Types`.
  static constexpr std::array tags{Entries::tag...};
  static constexpr std::array kinds{Entries::kind...};

  static consteval bool has_unique_types() {
    std::size_t index = 0;
    return ((Types::template index_of<typename Entries::Type>() == index++) && ...);
  }

  static consteval bool has_unique_tags() {
    return ((Entries::tag == not_captured || std::ranges::count(tags, Entries::tag) == 1) && ...);
  }

  static consteval bool has_unique_tables() {
    return []<class... Records>(TypeList<Records...>) {
      constexpr std::array names{Records::table...};
      return ((std::ranges::count(names, Records::table) == 1) && ...);
    }(Tables{});
  }
};

// Capture tags are stored in released files, so never change or reuse one.
// clang-format off
using AllRecords = RecordRegistry<
    //          record               capture tag   kind, if not context
    RecordEntry<String,              0>,
    RecordEntry<Run,                 1>,
    RecordEntry<RunEnd,              2>,
    RecordEntry<EnvironmentVariable, 3>,
    RecordEntry<Process,             4>,
    RecordEntry<ProcessEnd,          5>,
    RecordEntry<CudaUse,             6>,
    RecordEntry<Device,              7>,
    RecordEntry<Thread,              8>,
    RecordEntry<ThreadName,          9>,
    RecordEntry<Stream,              10>,
    RecordEntry<Shape,               11>,
    RecordEntry<Kernel,              12,           RecordKind::bulk_event>,
    RecordEntry<Copy,                13,           RecordKind::bulk_event>,
    RecordEntry<Memset,              14,           RecordKind::bulk_event>,
    RecordEntry<ApiCall,             15,           RecordKind::bulk_event>,
    RecordEntry<Sync,                16,           RecordKind::bulk_event>,
    RecordEntry<Allocation,          17,           RecordKind::event>,
    RecordEntry<NvtxEvent,           18,           RecordKind::bulk_event>,
    RecordEntry<WindowEdge,          19>,
    RecordEntry<Notice,              20>,
    RecordEntry<RangeBegin,          21>,
    RecordEntry<RangeEnd,            22>,
    RecordEntry<CountedLaunch,       23,           RecordKind::event>,
    RecordEntry<OpcodeCount,         24>,
    RecordEntry<GraphRun,            not_captured, RecordKind::bulk_event>,
    RecordEntry<MeasuredLaunch,      29,           RecordKind::event>,
    RecordEntry<Measurement,         30>,
    RecordEntry<RuleResult,          not_captured>,
    RecordEntry<Series,              31>,
    RecordEntry<Sample,              32,           RecordKind::bulk_event>,
    RecordEntry<SourceLocation,      25>,
    RecordEntry<SourceLine,          26>,
    RecordEntry<AccessCount,         27>,
    RecordEntry<Rerun,               28>,
    RecordEntry<Residency,           33>,
    RecordEntry<ModelledLaunch,      34>,
    RecordEntry<TracedInstruction,   35>,
    RecordEntry<TracedAccess,        36>,
    RecordEntry<TracedAddresses,     37>,
    RecordEntry<ModelledAccess,      not_captured>,
    RecordEntry<LineTime,            not_captured>,
    RecordEntry<StackFrame,          38>,
    RecordEntry<NativeFrame,         39>,
    RecordEntry<AutogradFrame,       40>,
    RecordEntry<GraphNode,           41>,
    RecordEntry<HostSample,          42,           RecordKind::bulk_event>,
    RecordEntry<EventSummary,        not_captured>,
    RecordEntry<LineMeasurement,     not_captured>,
    RecordEntry<PoolSize,            43,           RecordKind::event>,
    RecordEntry<TensorAllocation,    44,           RecordKind::bulk_event>,
    RecordEntry<FailedAllocation,    45,           RecordKind::event>,
    RecordEntry<MemoryReading,       46,           RecordKind::event>,
    RecordEntry<UnfinishedCall,      47,           RecordKind::event>,
    RecordEntry<Stall,               48,           RecordKind::event>,
    RecordEntry<Collective,          49,           RecordKind::event>,
    RecordEntry<Checkpoint,          50>,
    RecordEntry<Repeats,             51>>;
// clang-format on

static_assert(AllRecords::has_unique_types(), "A record is listed twice.");
static_assert(AllRecords::has_unique_tags(), "Two records have the same capture tag.");
static_assert(AllRecords::has_unique_tables(), "Two records have the same table name.");

template <class Record>
inline constexpr int capture_tag = AllRecords::tags[AllRecords::Types::index_of<Record>()];

template <class Record>
inline constexpr RecordKind record_kind = AllRecords::kinds[AllRecords::Types::index_of<Record>()];

// The position of a record's table in a report.
template <HasTable Record>
inline constexpr std::size_t table_index = AllRecords::Tables::index_of<Record>();

// Calls visit(std::type_identity<Record>{}) for each record that has a table.
void for_each_record_type(auto&& visit) { AllRecords::Tables::for_each(visit); }

}  // namespace warpmeter
