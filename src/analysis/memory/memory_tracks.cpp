#include "analysis/memory/memory_tracks.h"

#include <algorithm>

#include "analysis/memory/ledger.h"
#include "base/format.h"

namespace warpmeter::analysis {
namespace {

class TrackSampler {
 public:
  explicit TrackSampler(Duration grain) : grain_(grain) {}

  void add(Instant time, std::uint64_t bytes) {
    const auto value = static_cast<double>(bytes);
    if (!samples_.empty() && samples_.back().second == value) return;
    if (samples_.empty() || time - bin_start_ >= grain_) {
      bin_start_ = time;
      highest_ = samples_.size();
    } else {
      samples_.resize(highest_ + (value > samples_[highest_].second ? 0 : 1));
    }
    samples_.emplace_back(time, value);
  }

  std::vector<std::pair<Instant, double>> finish(Instant end) && {
    if (!samples_.empty() && samples_.back().first < end)
      samples_.emplace_back(end, double{samples_.back().second});
    return std::move(samples_);
  }

 private:
  Duration grain_;
  Instant bin_start_;
  std::size_t highest_ = 0;  // the index of the bin's first sample, which is also its highest
  std::vector<std::pair<Instant, double>> samples_;
};

std::string track_name(const MemorySpace& space, std::string_view amount) {
  if (space.gpu()) return sformat("GPU {} memory {}", space.device, amount);
  return space.kind == MemorySpace::Kind::managed ? "Managed memory" : "Pinned host memory";
}

void add_tracks(const MemoryHistory& history, Interval extent, Duration grain,
                std::vector<MemoryTrack>& tracks) {
  MemoryLedger ledger;
  TrackSampler used(grain);
  TrackSampler reserved(grain);
  std::uint64_t highest = 0;
  bool differ = false;
  const auto sample = [&](Instant time, MemoryTotals level) {
    used.add(time, level.used);
    reserved.add(time, level.reserved);
    highest = std::max(highest, level.reserved);
    differ |= level.used != level.reserved;
  };
  std::optional<MemoryTotals> at_start;
  for (const MemoryEvent& event : history.events) {
    if (event.time > extent.end) break;
    ledger.apply(event);
    if (!event.is_selected) continue;
    if (event.time < extent.start) {
      at_start = ledger.totals();
      continue;
    }
    if (at_start) sample(extent.start, *std::exchange(at_start, std::nullopt));
    sample(event.time, ledger.totals());
  }
  if (at_start) sample(extent.start, *at_start);
  if (highest == 0) return;
  const auto add = [&](std::string_view amount, TrackSampler& sampler) {
    tracks.push_back({history.space.process, track_name(history.space, amount),
                      std::move(sampler).finish(extent.end), static_cast<double>(highest)});
  };
  add("used", used);
  if (differ) add("reserved", reserved);
}

}  // namespace

std::vector<MemoryTrack> memory_tracks(const report::Profile& profile, Interval extent,
                                       Duration grain) {
  std::vector<MemoryTrack> tracks;
  for (const MemoryHistory& history : read_memory_histories(profile))
    add_tracks(history, extent, grain, tracks);
  return tracks;
}

}  // namespace warpmeter::analysis
