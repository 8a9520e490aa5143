#include "readers/nsys.h"

#include "base/text.h"
#include "base/units.h"
#include "model/rank.h"
#include "model/torch_ranges.h"
#include "readers/nsys_gpus.h"
#include "readers/nsys_stacks.h"
#include "readers/range_stacks.h"

namespace warpmeter::readers {
namespace {

// nsys raises the major number when a change breaks readers.
constexpr std::int64_t newest_schema = 3;

// These are read, or repeat the calls, or describe nsys's own work and the scheduler's.
constexpr std::string_view tables_accounted_for =
    "CUPTI_ACTIVITY_KIND_RUNTIME CUPTI_ACTIVITY_KIND_KERNEL CUPTI_ACTIVITY_KIND_GRAPH_TRACE "
    "CUPTI_ACTIVITY_KIND_MEMCPY CUPTI_ACTIVITY_KIND_MEMSET NVTX_EVENTS COMPOSITE_EVENTS OSRT_API "
    "CUPTI_ACTIVITY_KIND_SYNCHRONIZATION CUPTI_ACTIVITY_KIND_CUDA_EVENT CUDA_GRAPH_EVENTS "
    "CUDA_GRAPH_NODE_EVENTS CUPTI_ACTIVITY_KIND_OVERHEAD PROFILER_OVERHEAD SCHED_EVENTS "
    "CUDA_GPU_MEMORY_USAGE_EVENTS";

// These are values of ENUM_NSYS_EVENT_TYPE. Events that nsys imported from text files have separate
// values.
namespace nvtx_type {
constexpr std::int64_t mark = 34, thread_name = 39, push_pop = 59, start_end = 60, domain = 75;
constexpr std::int64_t imported_mark = 65, imported_push_pop = 70, imported_start_end = 71;
}  // namespace nvtx_type

std::optional<NvtxStyle> style_of(std::int64_t type) {
  using namespace nvtx_type;
  if (type == mark || type == imported_mark) return NvtxStyle::mark;
  if (type == push_pop || type == imported_push_pop) return NvtxStyle::push_pop;
  if (type == start_end || type == imported_start_end) return NvtxStyle::start_end;
  return std::nullopt;
}

// A global id holds a thread in its low 24 bits, and a process in the next 24.
constexpr std::uint32_t id_mask = 0xFFFFFF;
std::uint32_t pid_in(Value global) { return (global.number() >> 24) & id_mask; }

class NsysReader {
 public:
  explicit NsysReader(const report::Database& file) : file_(file), out_(file.name()) {}

  report::ReportSource read() {
    read_versions();
    scan(file_, "StringIds", {"id", "value"}, [&](Value id, Value value) {
      out_.reserve_memory(value.text().size());
      strings_[id.number()].text = value.text();
    });
    read_calls();
    read_kernels();
    read_transfers();
    read_allocations();
    read_nvtx();
    range_stacks_.finish();
    read_nsys_gpus(file_, out_);
    read_run();
    call_chains_.read_host_samples();
    read_names();
    read_diagnostics();
    count_unread_events();
    return out_.finish();
  }

 private:
  struct Text {
    std::string text;
    StringId id;  // set on first use; most strings name other programs' threads
  };

  StringId string(Value id) {
    const auto number = id.optional_number();
    const auto found = number ? strings_.find(*number) : strings_.end();
    if (found == strings_.end()) return {};
    if (!found->second.id) found->second.id = out_.string(found->second.text);
    return found->second.id;
  }

  ProcessId process(Value global) { return out_.process(pid_in(global)); }
  ThreadId thread(Value global) { return out_.thread(process(global), global.uint32() & id_mask); }

  // Newer versions of nsys use the second table name.
  void read_versions() {
    out_.run().tool = "nsys";
    for (const char* table : {"EXPORT_META_DATA", "META_DATA_EXPORT"}) {
      scan(file_, table, {"name", "value"}, [&](Value name, Value value) {
        if (name.text() == "EXPORT_PRODUCT_VERSION") out_.run().version = value.text();
        if (name.text() == "EXPORT_PRODUCT_NAME" && value.text() == "warpmeter") {
          out_.run().tool.clear();
        }
        if (name.text() == "EXPORT_SCHEMA_VERSION" &&
            parse_integer(first_part(value.text(), '.')) > newest_schema) {
          throw Error(
              "{} is an nsys export of schema {}, and this warpmeter reads up to {}.x: "
              "upgrade it",
              file_.name(), value.text(), newest_schema);
        }
      });
    }
  }

  // nsys repeats a call, under another class, to give it its backtrace.
  std::map<std::pair<std::int64_t, std::uint32_t>, StackId> read_backtraces() {
    auto chains = call_chains_.read_call_chains("CUDA_CALLCHAINS");
    std::map<std::pair<std::int64_t, std::uint32_t>, StackId> by_thread_and_correlation;
    if (chains.empty()) return {};
    scan(file_, "CUPTI_ACTIVITY_KIND_RUNTIME", {"globalTid", "correlationId", "callchainId"},
         [&](Value tid, Value correlation, Value chain) {
           if (chain.optional_number())
             by_thread_and_correlation[{tid.number(), correlation.uint32()}] =
                 chains[chain.number()];
         });
    return by_thread_and_correlation;
  }

  // Calls are kept in memory until the ranges have been read, but only if those give them stacks.
  bool has_operator_ranges() {
    const auto is_operator = [](std::string_view text) {
      return without_sequence_numbers(text) != text;
    };
    bool found = std::ranges::any_of(
        strings_, [&](const auto& entry) { return is_operator(entry.second.text); });
    scan(file_, "NVTX_EVENTS", {"text"},
         [&](Value text) { found = found || is_operator(text.text()); });
    return found;
  }

  void read_calls() {
    const auto backtraces = read_backtraces();
    const bool awaits_ranges = has_operator_ranges();
    scan(file_, "CUPTI_ACTIVITY_KIND_RUNTIME",
         {"start", "end", "eventClass", "globalTid", "correlationId", "nameId", "returnValue"},
         [&](Value start, Value end, Value kind, Value tid, Value correlation, Value name,
             Value result) {
           const std::int64_t api = kind.number();
           if (api != 0 && api != 1) return;
           const auto from = start.as<Instant>();
           const auto to = end.as<Instant>();
           if (!from || !to || *to < *from || *to - *from >= max_time)
             return out_.count_skipped("calls with impossible times");
           const auto stack = backtraces.find({tid.number(), correlation.uint32()});
           const ApiCall call{
               *from,           *to - *from,
               thread(tid),     correlation.uint32(),
               string(name),    static_cast<Api>(api),
               result.uint32(), stack != backtraces.end() ? stack->second : StackId{}};
           awaits_ranges ? range_stacks_.add_call(call) : out_.add(call);
         });
  }

  // Calls `visit` with each row's GpuWork, followed by the values of the `extra_columns`.
  void scan_work(std::string_view kind, auto&& visit, auto... extra_columns) {
    scan(file_, sformat("CUPTI_ACTIVITY_KIND_{}", kind),
         {"start", "end", "globalPid", "deviceId", "contextId", "streamId", "correlationId",
          "graphNodeId", extra_columns...},
         [&](Value start, Value end, Value pid, Value device, Value context, Value stream,
             Value correlation, Value node, auto... rest) {
           const auto from = start.as<Instant>();
           if (!from) return out_.count_skipped("GPU work with no start");
           GpuWork work{.start = *from,
                        .timing = Timing::missing,
                        .stream = out_.stream(process(pid), device.uint32(), context.uint32(),
                                              stream.uint32()),
                        .correlation = correlation.uint32()};
           if (const auto to = end.as<Instant>(); to && *to >= *from && *to - *from < max_time) {
             work.duration = *to - *from;
             work.timing = Timing::exact;
           }
           if (node.number() != 0) work.graph_node = node.number();
           visit(work, rest...);
         });
  }

  void read_kernels() {
    const auto add = [&](const GpuWork& work, Value mangled, Value name, auto... shape_columns) {
      const StringId mangled_name = string(mangled);
      out_.add(Kernel{
          work, out_.shape(shape_from_columns(mangled_name, string(name), shape_columns...))});
    };
    scan_work("KERNEL", add, "mangledName", "demangledName", "gridX", "gridY", "gridZ", "blockX",
              "blockY", "blockZ", "registersPerThread", "staticSharedMemory", "dynamicSharedMemory",
              "localMemoryPerThread");
    scan_work("GRAPH_TRACE", [&](const GpuWork& work) { out_.add(GraphRun{work}); });
  }

  void read_transfers() {
    const auto memory = [](Value kind) {
      return kind.as<MemoryKind>().value_or(MemoryKind::unknown);
    };
    const auto add_copy = [&](const GpuWork& work, Value bytes, Value kind, Value source,
                              Value destination, Value from, Value to, Value cause, Value address,
                              Value count) {
      Copy copy{work,
                bytes.as<std::uint64_t>().value_or(0),
                kind.as<CopyKind>().value_or(CopyKind::unknown),
                memory(source),
                memory(destination),
                from.as<std::uint32_t>(),
                to.as<std::uint32_t>(),
                cause.as<MigrationCause>(),
                address.as<std::uint64_t>()};
      copy.set_count(count.as<std::uint64_t>().value_or(1));
      out_.add(copy);
    };
    scan_work("MEMCPY", add_copy, "bytes", "copyKind", "srcKind", "dstKind", "srcDeviceId",
              "dstDeviceId", "migrationCause", "virtualAddress", "copyCount");
    const auto add_memset = [&](const GpuWork& work, Value bytes, Value value, Value kind) {
      out_.add(Memset{work, bytes.as<std::uint64_t>().value_or(0), value.uint32(), memory(kind)});
    };
    scan_work("MEMSET", add_memset, "bytes", "value", "memKind");
  }

  // The export has these with --cuda-memory-usage=true.
  void read_allocations() {
    std::map<std::pair<ProcessId, std::int64_t>, std::uint64_t> pool_sizes;
    scan(file_, "CUDA_GPU_MEMORY_USAGE_EVENTS",
         {"start", "globalPid", "correlationId", "memoryOperationType", "memKind", "deviceId",
          "address", "bytes", "localMemoryPoolAddress", "localMemoryPoolSize"},
         [&](Value start, Value pid, Value correlation, Value operation, Value kind, Value device,
             Value address, Value bytes, Value pool, Value pool_bytes) {
           const auto time = start.as<Instant>();
           if (!time || bytes.number() < 0)
             return out_.count_skipped("allocations with no time or size");
           const bool is_pooled = pool.number() != 0;
           out_.add(Allocation{*time, process(pid), correlation.uint32(), operation.number() == 1,
                               kind.as<MemoryKind>().value_or(MemoryKind::unknown), device.uint32(),
                               static_cast<std::uint64_t>(address.number()),
                               static_cast<std::uint64_t>(bytes.number()),
                               is_pooled ? AllocationSource::pool : AllocationSource::direct});
           const auto size = pool_bytes.as<std::uint64_t>();
           if (!is_pooled || !size) return;
           const auto [known, is_new] = pool_sizes.try_emplace({process(pid), pool.number()});
           if (is_new) out_.reserve_memory(sizeof *known);
           if (std::exchange(known->second, *size) != *size) {
             out_.add(PoolSize{*time, process(pid), device.uint32(),
                               static_cast<std::uint64_t>(pool.number()), *size});
           }
         });
  }

  void read_nvtx() {
    const auto text_of = [&](Value text, Value id) {
      const StringId registered = string(id);
      return registered ? registered : out_.string(text.text());
    };
    std::map<std::pair<std::uint32_t, std::int64_t>, StringId> domains;
    scan(file_, "NVTX_EVENTS", {"eventType", "globalTid", "domainId", "text", "textId"},
         [&](Value type, Value tid, Value domain, Value text, Value id) {
           if (type.number() == nvtx_type::thread_name) {
             nvtx_names_.push_back({thread(tid), text_of(text, id)});
           } else if (type.number() == nvtx_type::domain) {
             domains[{pid_in(tid), domain.number()}] = text_of(text, id);
           }
         });
    scan(file_, "NVTX_EVENTS",
         {"eventType", "start", "end", "globalTid", "endGlobalTid", "domainId", "text", "textId",
          "category", "color"},
         [&](Value type, Value start, Value end, Value tid, Value end_tid, Value domain, Value text,
             Value id, Value category, Value color) {
           const auto style = style_of(type.number());
           if (!style) return;
           const auto from = start.as<Instant>();
           if (!from) return out_.count_skipped("NVTX events with no start");
           const auto named = domains.find({pid_in(tid), domain.number()});
           const bool ended_elsewhere = end_tid.number() != 0 && end_tid.number() != tid.number();
           out_.add(NvtxEvent{*from, end.as<Instant>(), *style, thread(tid),
                              ended_elsewhere ? thread(end_tid) : ThreadId{},
                              named != domains.end() ? named->second : StringId{},
                              text_of(text, id), category.uint32(), color.as<std::uint32_t>()});
           if (const auto to = end.as<Instant>(); to && *to >= *from)
             add_operator(thread(tid), {*from, *to}, out_.text(text_of(text, id)));
         });
  }

  void add_operator(ThreadId thread, Interval time, std::string_view range) {
    const std::string_view name = without_sequence_numbers(range);
    if (name.size() == range.size()) return;
    range_stacks_.add_operator(thread, time, name, sizes_of_range(range).value_or(""),
                               sequence_number_of_range(range));
  }

  void read_run() {
    Run& run = out_.run();
    scan(file_, "TARGET_INFO_SESSION_START_TIME", {"utcEpochNs"},
         [&](Value start) { run.started_unix_ns = start.number(); });
    scan(file_, "TARGET_INFO_SYSTEM_ENV", {"name", "value"}, [&](Value name, Value value) {
      if (name.text() == "Hostname") run.host = value.text();
    });
    std::vector<std::string> command;
    Environment variables;
    scan(file_, "META_DATA_CAPTURE", {"name", "value"}, [&](Value name, Value value) {
      const std::string_view text = value.text();
      out_.reserve_memory(text.size());
      if (name.text() == "PROCESS_0:COMMAND" || name.text().starts_with("PROCESS_0:ARGUMENT_")) {
        command.emplace_back(text);
      } else if (name.text() == "PROCESS_0:ENVIRONMENT_VARIABLE") {
        const std::string_view variable = text.substr(0, text.find('='));
        variables.emplace(variable, trim(text.substr(variable.size()), "=\""));
      }
    });
    run.command = shell_join(command);
    // The environment is the launcher's, so its rank applies only if there is a single process.
    if (const auto all = out_.processes(); all.size() == 1)
      out_[all.front()].rank = rank_in(variables);
    scan(file_, "MPI_RANKS", {"globalTid", "rank"},
         [&](Value tid, Value rank) { out_[process(tid)].rank = rank.as<std::uint32_t>(); });
  }

  void read_diagnostics() {
    enum Severity : std::uint8_t { warning = 2, error = 3 };  // ENUM_DIAGNOSTIC_SEVERITY_LEVEL
    scan(file_, "DIAGNOSTIC_EVENT", {"severity", "text"}, [&](Value severity, Value text) {
      if (severity.number() == warning || severity.number() == error)
        out_.add_diagnostic(text.text());
    });
  }

  void count_unread_events() {
    report::Statement tables(file_, "SELECT name FROM sqlite_master WHERE type = 'table'");
    while (tables.step()) {
      const std::string table(tables.text(0));
      if (is_listed(table, tables_accounted_for)) continue;
      std::uint64_t events = 0;
      scan(file_, table, {"start"},
           [&](Value start) { events += start.optional_number() ? 1 : 0; });
      if (events > 0) out_.count_skipped("events in the table " + table, events);
    }
  }

  // The export names every process and thread on the machine, not only the profiled ones.
  void read_names() {
    std::unordered_map<std::uint32_t, ProcessId> profiled;
    for (const ProcessId id : out_.processes()) profiled[out_[id].pid] = id;
    scan(file_, "PROCESSES", {"pid", "name"}, [&](Value pid, Value name) {
      if (profiled.contains(pid.uint32())) out_[profiled[pid.uint32()]].name = name.text();
    });
    scan(file_, "ThreadNames", {"globalTid", "nameId"}, [&](Value tid, Value name) {
      if (profiled.contains(pid_in(tid))) out_.add(ThreadName{thread(tid), string(name)});
    });
    for (const ThreadName& name : nvtx_names_) out_.add(name);
  }

  const report::Database& file_;
  ReportBuilder out_;
  StacksFromRanges range_stacks_{out_};
  NsysStacks call_chains_{file_, out_, std::bind_front(&NsysReader::string, this),
                          std::bind_front(&NsysReader::thread, this)};
  std::unordered_map<std::int64_t, Text> strings_;
  std::vector<ThreadName> nvtx_names_;
};

}  // namespace

bool is_nsys_export(const report::Database& file) {
  return has_table(file, "StringIds") || has_table(file, "META_DATA_EXPORT");
}

report::ReportSource read_nsys_export(const report::Database& file) {
  return NsysReader(file).read();
}

}  // namespace warpmeter::readers
