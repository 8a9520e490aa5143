#include "collector/activity/translator.h"

#include <algorithm>

#include "base/format.h"
#include "base/text.h"
#include "collector/guard.h"

namespace warpmeter::collector {
namespace {

constexpr std::uint32_t no_id = 0xFFFFFFFF;

template <class Record>
const Record& as(const Activity& activity) {
  return *reinterpret_cast<const Record*>(activity.record);
}

// For the enumerations that CUPTI numbers as we do, up to `last`.
template <class Enum>
Enum same_number(std::uint32_t number, Enum last) {
  return number <= static_cast<std::uint32_t>(last) ? static_cast<Enum>(number) : Enum::unknown;
}

MemoryKind memory_kind(std::uint32_t cupti_kind) {
  return same_number(cupti_kind - 1, MemoryKind::managed_static);
}

Dim3 extent(auto x, auto y, auto z) {
  return {static_cast<std::uint32_t>(x), static_cast<std::uint32_t>(y),
          static_cast<std::uint32_t>(z)};
}

std::optional<std::uint64_t> from_kilo(std::uint64_t number) {
  return number == 0 ? std::nullopt : std::optional(1000 * number);
}

std::optional<std::uint32_t> unless_absent(std::uint32_t id) {
  return id == no_id ? std::nullopt : std::optional(id);
}

std::string_view name_of(const nvidia::KernelRecord& record) {
  return record.name != nullptr ? record.name : "(unnamed kernel)";
}

// Without its name.
Shape shape_of(const nvidia::KernelRecord& record) {
  return {.grid = extent(record.gridX, record.gridY, record.gridZ),
          .block = extent(record.blockX, record.blockY, record.blockZ),
          .cluster = extent(record.clusterX, record.clusterY, record.clusterZ),
          .registers = record.registersPerThread,
          .static_shared = static_cast<std::uint32_t>(record.staticSharedMemory),
          .dynamic_shared = static_cast<std::uint32_t>(record.dynamicSharedMemory),
          .local_per_thread = record.localMemoryPerThread};
}

}  // namespace

void Translator::translate(std::span<const Activity> activities) {
  std::vector<Origin> origins(activities.size());
  for (std::size_t at = 0; own_activity_ != nullptr && at < activities.size(); ++at)
    guarded([&] { origins[at] = origin_of(activities[at]); });
  const std::scoped_lock lock(recorder_);
  for (std::size_t at = 0; at < activities.size(); ++at) {
    if (origins[at].kind != Origin::Kind::ours) translate(activities[at], origins[at]);
  }
}

void Translator::expect_unfinished(bool expected) {
  const std::scoped_lock lock(recorder_);
  expect_unfinished_ = expected;
}

void Translator::keep_migrations(bool wanted, Instant time) {
  // Their records come within seconds, so older changes no longer matter.
  constexpr Duration memory = std::chrono::minutes(10);
  const std::scoped_lock lock(recorder_);
  migrations_wanted_[time] = wanted;
  const auto recent = migrations_wanted_.upper_bound(time - memory);
  if (recent != migrations_wanted_.begin())
    migrations_wanted_.erase(migrations_wanted_.begin(), std::prev(recent));
}

void Translator::release_calls(Instant ended_by) {
  const std::scoped_lock lock(recorder_);
  for (auto& [tid, held] : held_by_thread_) {
    if (!held.empty() && held.back().call.end() <= ended_by) release(held);
  }
  std::erase_if(held_by_thread_, [](const auto& entry) { return entry.second.empty(); });
}

void Translator::release(std::vector<MadeCall>& held) {
  for (const MadeCall& made : held) add_call(made);
  held.clear();
}

void Translator::add_call(const MadeCall& made) {
  const ApiCall& call = made.call;
  recorder_.add(call);
  if (!made.sync || std::ranges::count(latest_syncs_, call.correlation) > 0) return;
  recorder_.add(Sync{call.start, call.duration, Recorder::process, call.correlation, *made.sync});
}

std::optional<Instant> Translator::time(std::uint64_t stamp) const {
  Instant time{};
  const auto elapsed = stamp - static_cast<std::uint64_t>(origin_.count());
  if (stamp == 0 || !from_number(static_cast<std::int64_t>(elapsed), time)) return std::nullopt;
  return time;
}

// Whether the times are possible is judged when the report is made; here they are only kept.
void Translator::set_times(GpuWork& work, std::uint64_t start, std::uint64_t end,
                           bool finished) const {
  const auto first = time(start);
  const auto last = time(end);
  if (finished && first && last && *last >= *first && *last - *first < max_time) {
    work.start = *first;
    work.duration = *last - *first;
  } else {
    work.timing = finished && !expect_unfinished_ ? Timing::missing : Timing::unfinished;
  }
}

GpuWork Translator::work(const auto& record, bool finished) {
  GpuWork work{.stream = recorder_.stream(record.deviceId, record.contextId, record.streamId),
               .correlation = record.correlationId};
  if (record.graphNodeId != 0) work.graph_node = std::uint64_t{record.graphNodeId};
  set_times(work, record.start, record.end, finished);
  return work;
}

Copy Translator::copy(const auto& record, bool finished) {
  Copy copy{work(record, finished)};
  copy.bytes = record.bytes;
  copy.kind = same_number(record.copyKind, CopyKind::peer_to_peer);
  copy.source = memory_kind(record.srcKind);
  copy.destination = memory_kind(record.dstKind);
  return copy;
}

Translator::Origin Translator::origin_of(const Activity& activity) const {
  if (!is_kernel(activity.record->kind))
    return {is_our_own(activity) ? Origin::Kind::ours : Origin::Kind::program};
  const auto& record = as<nvidia::KernelRecord>(activity);
  if (activity.finished && record.start != 0 && record.end >= record.start) {
    if (const auto handler = own_activity_->take_duration_handler(record.correlationId))
      handler(Duration{static_cast<std::int64_t>(record.end - record.start)});
  }
  return own_activity_->origin_of(record.correlationId, record.gridId, name_of(record),
                                  shape_of(record), record.kind == CUPTI_ACTIVITY_KIND_KERNEL);
}

bool Translator::is_our_own(const Activity& activity) const {
  switch (activity.record->kind) {
    case CUPTI_ACTIVITY_KIND_DRIVER: {
      const auto& call = as<nvidia::ApiRecord>(activity);
      return own_activity_->is_own_call(call.correlationId, call.cbid);
    }
    case CUPTI_ACTIVITY_KIND_MEMCPY: {
      const auto& copy = as<nvidia::CopyRecord>(activity);
      if (copy.graphNodeId == 0) return own_activity_->is_own_work(copy.correlationId);
      return copy.copyKind == CUPTI_ACTIVITY_MEMCPY_KIND_DTOD &&
             own_activity_->claim_graph_copy(copy.correlationId, copy.bytes, activity.finished);
    }
    case CUPTI_ACTIVITY_KIND_MEMSET: {
      const auto& memset = as<nvidia::MemsetRecord>(activity);
      return memset.graphNodeId == 0 && own_activity_->is_own_work(memset.correlationId);
    }
    case CUPTI_ACTIVITY_KIND_SYNCHRONIZATION:
      return own_activity_->is_own_work(as<nvidia::SyncRecord>(activity).correlationId);
    case CUPTI_ACTIVITY_KIND_MEMORY2: {
      const auto& memory = as<nvidia::MemoryRecord>(activity);
      if (memory.correlationId != 0) return own_activity_->is_own_work(memory.correlationId);
      return own_activity_->was_loading(time(memory.timestamp).value_or(Instant{}));
    }
    default:
      return false;
  }
}

void Translator::translate(const Activity& activity, Origin origin) {
  switch (activity.record->kind) {
    case CUPTI_ACTIVITY_KIND_RUNTIME:
      return on_call(as<nvidia::ApiRecord>(activity), Api::runtime);
    case CUPTI_ACTIVITY_KIND_DRIVER:
      return on_call(as<nvidia::ApiRecord>(activity), Api::driver);
    case CUPTI_ACTIVITY_KIND_KERNEL:
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
      return on_kernel(as<nvidia::KernelRecord>(activity), activity.finished, origin);
    case CUPTI_ACTIVITY_KIND_MEMCPY:
      return recorder_.add(copy(as<nvidia::CopyRecord>(activity), activity.finished));
    case CUPTI_ACTIVITY_KIND_MEMCPY2: {
      const auto& record = as<nvidia::PeerCopyRecord>(activity);
      Copy peer = copy(record, activity.finished);
      peer.source_device = std::uint32_t{record.srcDeviceId};
      peer.destination_device = std::uint32_t{record.dstDeviceId};
      return recorder_.add(peer);
    }
    case CUPTI_ACTIVITY_KIND_MEMSET: {
      const auto& record = as<nvidia::MemsetRecord>(activity);
      return recorder_.add(Memset{work(record, activity.finished), record.bytes, record.value,
                                  memory_kind(record.memoryKind)});
    }
    case CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER:
      return on_migration(as<nvidia::MigrationRecord>(activity));
    case CUPTI_ACTIVITY_KIND_SYNCHRONIZATION:
      return on_sync(as<nvidia::SyncRecord>(activity));
    case CUPTI_ACTIVITY_KIND_MEMORY2:
      return on_memory(as<nvidia::MemoryRecord>(activity));
    case CUPTI_ACTIVITY_KIND_DEVICE:
      return on_device(as<nvidia::DeviceRecord>(activity));
    default:
      return;
  }
}

// CUPTI may also report the driver calls that a runtime call makes, just before that call and under
// its correlation id. They would count the same time twice, so a thread's latest driver calls are
// held back until it is plain that the program made them itself.
void Translator::on_call(const nvidia::ApiRecord& record, Api api) {
  std::vector<MadeCall>& held = held_by_thread_[std::uint32_t{record.threadId}];
  if (!held.empty() && held.front().call.correlation != record.correlationId) release(held);
  if (api == Api::runtime) held.clear();

  const auto entries = calls_.of(api);
  const CUpti_CallbackId id = record.cbid;
  const auto start = time(record.start);
  const auto end = time(record.end);
  if (id >= entries.size() || !entries[id].wanted || !end) return;
  StringId& name = call_names_.at(static_cast<std::size_t>(api))[id];
  if (!name) name = recorder_.string(entries[id].name);
  // The call that initialises CUDA, and so loads us, began before anyone was looking.
  const Instant began = std::min(start.value_or(*end), *end);
  const ApiCall call{.start = began,
                     .duration = *end - began,
                     .thread = recorder_.thread(record.threadId),
                     .correlation = record.correlationId,
                     .name = name,
                     .api = api,
                     .result = record.returnValue};
  if (api == Api::driver) {
    held.push_back({call, entries[id].sync});
  } else {
    add_call({call, entries[id].sync});
  }
}

void Translator::on_kernel(const nvidia::KernelRecord& record, bool finished, Origin origin) {
  Kernel kernel{work(record, finished)};
  if (origin.kind == Origin::Kind::rerun) {
    if (kernel.duration)
      recorder_.add(Rerun{Recorder::process, kernel.correlation, *kernel.duration});
    return;
  }
  Shape shape = shape_of(record);
  shape.mangled_name = recorder_.string(name_of(record));
  if (origin.kind == Origin::Kind::instrumented) shape.registers = origin.original_registers;
  if (origin.kind != Origin::Kind::program) kernel.probed_duration = kernel.duration;
  kernel.shape = recorder_.shape(shape);
  recorder_.add(kernel);
}

void Translator::on_migration(const nvidia::MigrationRecord& record) {
  const auto next_change =
      migrations_wanted_.upper_bound(time(record.start).value_or(latest_instant));
  if (next_change == migrations_wanted_.begin() || !std::prev(next_change)->second) return;
  Copy copy;
  const std::uint32_t source = record.srcId;
  const std::uint32_t destination = record.dstId;
  switch (record.counterKind) {
    case CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_HTOD:
      copy.kind = CopyKind::unified_host_to_device;
      copy.destination_device = destination;
      break;
    case CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_DTOH:
      copy.kind = CopyKind::unified_device_to_host;
      copy.source_device = source;
      break;
    case CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_DTOD:
      copy.kind = CopyKind::unified_device_to_device;
      copy.source_device = source;
      copy.destination_device = destination;
      break;
    default:
      return;
  }
  set_times(copy, record.start, record.end, true);
  copy.stream = recorder_.stream(copy.destination_device.value_or(source), 0, 0);
  copy.bytes = record.value;
  copy.source = copy.destination = MemoryKind::managed;
  copy.migration_cause = same_number(record.flags, MigrationCause::access_counters);
  copy.address = std::uint64_t{record.address};
  recorder_.add(copy);
}

void Translator::on_sync(const nvidia::SyncRecord& record) {
  const Instant start = time(record.start).value_or(Instant{});
  latest_syncs_.at(syncs_seen_++ % latest_syncs_.size()) = record.correlationId;
  recorder_.add(Sync{.start = start,
                     .duration = std::max(time(record.end).value_or(start) - start, Duration{}),
                     .process = Recorder::process,
                     .correlation = record.correlationId,
                     .kind = same_number(record.type, SyncKind::context),
                     .context = std::uint32_t{record.contextId},
                     .stream_number = unless_absent(record.streamId),
                     .event = unless_absent(record.cudaEventId)});
}

void Translator::on_memory(const nvidia::MemoryRecord& record) {
  recorder_.add(Allocation{
      .time = time(record.timestamp).value_or(Instant{}),
      .process = Recorder::process,
      .correlation = record.correlationId,
      .freed = record.memoryOperationType == CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_RELEASE,
      .memory = memory_kind(record.memoryKind),
      .device = record.deviceId,
      .address = record.address,
      .bytes = record.bytes});
}

void Translator::on_device(const nvidia::DeviceRecord& record) {
  if (record.isCudaVisible == 0) return;
  recorder_.add(
      Device{.process = Recorder::process,
             .ordinal = record.id,
             .uuid = uuid_text(
                 {(record.isMigEnabled != 0 ? record.migUuid : record.uuid).bytes, sizeof(CUuuid)}),
             .name = record.name != nullptr ? record.name : "",
             .compute_major = record.computeCapabilityMajor,
             .compute_minor = record.computeCapabilityMinor,
             .sm_count = record.numMultiprocessors,
             .memory_bytes = record.globalMemorySize,
             .clock_hz = from_kilo(record.coreClockRate),
             .bytes_per_second = from_kilo(record.globalMemoryBandwidth)});
}

}  // namespace warpmeter::collector
