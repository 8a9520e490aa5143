// Packs the timeline as rows of slices that do not overlap. viewer/src/timeline/rows.ts unpacks it.

#include <array>

#include "analysis/timeline/tracks.h"
#include "base/format.h"
#include "base/varint.h"
#include "html/content.h"

namespace warpmeter::html {
namespace {

using analysis::Slice;

// What a browser unpacks in about a second.
constexpr std::size_t most_slices = 1'500'000;
constexpr std::size_t most_samples = 500'000;

struct TrackRow {
  bool calls = false;
  std::vector<const Slice*> slices;
};

// A thread's calls get rows of their own, under its ranges, where they are easier to follow.
std::vector<TrackRow> rows_of(const analysis::Timeline& timeline, const analysis::Track& track) {
  constexpr std::size_t deepest = 200;
  std::array<std::vector<TrackRow>, 2> kinds;
  for (const Slice& slice : track.slices) {
    const bool call = timeline.labels[slice.label].is_call();
    std::vector<TrackRow>& rows = kinds.at(call ? 1 : 0);
    auto row = std::ranges::find_if(
        rows, [&](const TrackRow& each) { return each.slices.back()->end <= slice.start; });
    if (row == rows.end()) row = rows.size() < deepest ? rows.insert(row, {call}) : row - 1;
    row->slices.push_back(&slice);
  }
  std::ranges::move(kinds[1], std::back_inserter(kinds[0]));
  return std::move(kinds[0]);
}

// Calls `visit` with each run of slices that lasts no longer than `grain`, and with each other one.
void each_block(const TrackRow& row, Duration grain, auto&& visit) {
  for (auto first = row.slices.begin(); first != row.slices.end();) {
    auto last = first + 1;
    while (last != row.slices.end() && (*last)->end - (*first)->start < grain) ++last;
    visit(std::span(first, last));
    first = last;
  }
}

class Packer {
 public:
  Packer(const report::Profile& profile, std::string& packed)
      : profile_(profile), timeline_(profile), packed_(packed) {
    rows_.reserve(timeline_.tracks.size());
    for (const analysis::Track& track : timeline_.tracks)
      rows_.push_back(rows_of(timeline_, track));
    while (count_blocks() > most_slices && grain_ <= timeline_.extent.length()) {
      grain_ = std::max<Duration>(grain_ + grain_ / 2, std::chrono::microseconds(5));
    }
  }

  Json pack() {
    Json tracks = Json::array();
    for (std::size_t at = 0; at < rows_.size(); ++at) {
      const analysis::Track& track = timeline_.tracks[at];
      Json rows = Json::array();
      for (const TrackRow& row : rows_[at])
        rows.push_back({{"size", pack_row(row)}, {"calls", row.calls}});
      tracks.push_back({{"process", process_number(track.process)},
                        {"name", track.name},
                        {"gpu", !track.thread},
                        {"rows", std::move(rows)}});
    }
    Json counters = pack_counters();
    return {{"origin", to_nanoseconds(timeline_.extent.start)},
            {"length", timeline_.extent.length().count()},
            {"processes", processes_},
            {"tracks", std::move(tracks)},
            {"counters", std::move(counters)},
            {"labels", std::move(labels_)},
            {"merged",
             {{"events", merged_}, {"grain", grain_.count()}, {"samples", samples_per_point_}}}};
  }

 private:
  [[nodiscard]] std::size_t count_blocks() const {
    std::size_t count = 0;
    for (const auto& track : rows_) {
      for (const TrackRow& row : track) each_block(row, grain_, [&](auto) { ++count; });
    }
    return count;
  }

  std::size_t process_number(ProcessId id) {
    const auto [entry, added] = process_numbers_.try_emplace(id, processes_.size());
    if (added)
      processes_.push_back(
          id ? sformat("{}, pid {}", analysis::title_of(profile_[id]), profile_[id].pid)
             : "Other GPUs");
    return entry->second;
  }

  // Only those that are left after merging go into the page.
  std::size_t label_number(std::uint32_t index) {
    const auto [entry, added] = label_numbers_.try_emplace(index, labels_.size());
    if (!added) return entry->second;
    constexpr std::array kinds{"range",  "range", "mark",   "call", "call",
                               "kernel", "copy",  "memset", "graph"};
    const analysis::Label& label = timeline_.labels[index];
    Json json{{"kind", kinds.at(static_cast<std::size_t>(label.kind))}, {"name", label.title()}};
    if (!label.domain.empty()) json["domain"] = label.domain;
    if (label.bytes > 0) json["bytes"] = label.bytes;
    if (const Shape& shape = profile_[label.shape]; label.shape) {
      json.update({{"name", kernel_label(label.name)},
                   {"kernel", label.name},
                   {"grid", dim3_json(shape.grid)},
                   {"block", dim3_json(shape.block)},
                   {"registers", shape.registers},
                   {"shared", shape.shared()}});
    }
    labels_.push_back(std::move(json));
    return entry->second;
  }

  // Column by column, which packs better. A block goes by the name of its longest member.
  std::size_t pack_row(const TrackRow& row) {
    enum Column : std::uint8_t { gap, length, label, correlation, members, unused };
    std::array<std::string, 6> columns;
    Instant end = timeline_.extent.start;
    std::int64_t last_correlation = 0;
    std::size_t size = 0;
    each_block(row, grain_, [&](std::span<const Slice* const> block) {
      const Slice& longest = **std::ranges::max_element(
          block, {}, [](const Slice* slice) { return slice->end - slice->start; });
      const Instant start = std::max(block.front()->start, end);
      put_varint(columns[gap], (start - end).count());
      end = std::max(block.back()->end, start);
      Duration idle = end - start;
      for (const Slice* slice : block) idle -= std::min(idle, slice->end - slice->start);
      const std::int64_t id = block.size() == 1 && longest.linked ? longest.correlation : 0;
      const std::int64_t step = id - last_correlation;
      put_varint(columns[length], (end - start).count());
      put_varint(columns[label], label_number(longest.label));
      put_varint(columns[correlation], id == 0 ? 0 : 1 + zigzag(step));
      put_varint(columns[members], block.size() == 1 && !longest.timed ? 0 : block.size());
      put_varint(columns[unused], idle.count());
      if (id != 0) last_correlation = id;
      if (block.size() > 1) merged_ += block.size();
      ++size;
    });
    for (const std::string& column : columns) packed_ += column;
    return size;
  }

  Json pack_counters() {
    std::size_t samples = 0;
    for (const analysis::TimeSeries& counter : timeline_.counters)
      samples += counter.samples.size();
    samples_per_point_ = samples / most_samples + 1;
    Json counters = Json::array();
    for (const auto& [series, all] : timeline_.counters) {
      std::vector<std::int64_t> steps;
      std::vector<double> values;
      Instant time = timeline_.extent.start;
      for (std::size_t at = 0; at < all.size(); at += samples_per_point_) {
        const auto group =
            std::span(all).subspan(at, std::min(samples_per_point_, all.size() - at));
        steps.push_back((group.front().first - time).count());
        time = group.front().first;
        double& mean = values.emplace_back();
        for (const auto& sample : group) mean += sample.second / static_cast<double>(group.size());
      }
      counters.push_back({{"process", process_number(series.process)},
                          {"name", analysis::title_of(profile_, series)},
                          {"unit", profile_.text(series.unit)},
                          {"steps", steps},
                          {"values", values}});
    }
    return counters;
  }

  const report::Profile& profile_;
  analysis::Timeline timeline_;
  std::string& packed_;
  std::vector<std::vector<TrackRow>> rows_;  // for each track
  Duration grain_{};
  std::size_t merged_ = 0;
  std::size_t samples_per_point_ = 1;
  std::map<ProcessId, std::size_t> process_numbers_;
  std::vector<std::string> processes_;
  std::unordered_map<std::uint32_t, std::size_t> label_numbers_;
  Json labels_ = Json::array();
};

}  // namespace

Json timeline_json(const report::Profile& profile, std::string& packed) {
  return Packer(profile, packed).pack();
}

}  // namespace warpmeter::html
