// Turns CUPTI's activity records into ours.
#pragma once

#include <span>
#include <unordered_map>
#include <vector>

#include "collector/activity/activity_buffers.h"
#include "collector/call_table.h"
#include "collector/instrument/own_activity.h"
#include "collector/recorder.h"

namespace warpmeter::collector {

class Translator {
 public:
  // `origin` is the start of the run on the clock that CUPTI was given. `own_activity` is null
  // unless instructions are counted.
  Translator(Recorder& recorder, const CallTable& calls,
             instrument::OwnActivityFilter* own_activity, Duration origin)
      : recorder_(recorder), calls_(calls), own_activity_(own_activity), origin_(origin) {}

  void translate(std::span<const Activity> activities);

  // Whether a record without times is work that was cut short, and not the fault of a clock.
  void expect_unfinished(bool expected);
  // Whether the migrations that start after `time` are wanted.
  void keep_migrations(bool wanted, Instant time);
  // Writes the driver calls that were held back, if they ended by then; see `on_call`.
  void release_calls(Instant ended_by = latest_instant);

 private:
  struct MadeCall {
    ApiCall call;
    std::optional<SyncKind> sync;
  };

  using Origin = instrument::OwnActivityFilter::KernelOrigin;

  [[nodiscard]] Origin origin_of(const Activity& activity) const;
  [[nodiscard]] bool is_our_own(const Activity& activity) const;
  void translate(const Activity& activity, Origin origin);
  void on_call(const nvidia::ApiRecord& record, Api api);
  void on_kernel(const nvidia::KernelRecord& record, bool finished, Origin origin);
  void on_migration(const nvidia::MigrationRecord& record);
  void on_sync(const nvidia::SyncRecord& record);
  void on_memory(const nvidia::MemoryRecord& record);
  void on_device(const nvidia::DeviceRecord& record);
  void add_call(const MadeCall& made);
  void release(std::vector<MadeCall>& held);

  [[nodiscard]] std::optional<Instant> time(std::uint64_t stamp) const;
  void set_times(GpuWork& work, std::uint64_t start, std::uint64_t end, bool finished) const;
  GpuWork work(const auto& record, bool finished);
  Copy copy(const auto& record, bool finished);

  Recorder& recorder_;  // its lock guards all that follows
  const CallTable& calls_;
  instrument::OwnActivityFilter* own_activity_;  // it is never asked under that lock
  const Duration origin_;
  bool expect_unfinished_ = false;
  std::map<Instant, bool> migrations_wanted_;  // from each time until the next
  std::array<std::unordered_map<CUpti_CallbackId, StringId>, 2> call_names_;
  std::unordered_map<std::uint32_t, std::vector<MadeCall>> held_by_thread_;
  // CUPTI's record of a wait comes just before that of its call. The call stands in where there is
  // none: by default, and where the program's CUDA has calls that an older CUPTI does not know.
  std::array<std::uint32_t, 64> latest_syncs_{};
  std::size_t syncs_seen_ = 0;
};

}  // namespace warpmeter::collector
