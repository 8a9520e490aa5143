#include <algorithm>

#include "analysis/metrics/occupancy.h"
#include "html/content.h"
#include "model/names.h"

namespace warpmeter::html {
namespace {

constexpr std::size_t bins = 24;
constexpr std::size_t most_shapes = 50;   // of a kernel
constexpr std::size_t most_launches = 8;  // with metrics

struct Entry {
  Json json{{"shapes", Json::array()},
            {"launches", Json::array()},
            {"shapeCount", 0},
            {"launchCount", 0}};
  analysis::Statistics time;
  std::vector<std::int64_t> histogram = std::vector<std::int64_t>(bins);

  // Counts an item, and says whether there is room to show it.
  bool admit(const char* count, std::size_t most) {
    const auto before = json[count].get<std::size_t>();
    json[count] = before + 1;
    return before < most;
  }
};

// The bins are of equal ratio, from the shortest launch to the longest.
std::size_t bin_of(Duration duration, const analysis::Statistics& time) {
  const auto level = [](std::int64_t value) { return std::log(static_cast<double>(value) + 1); };
  const double width = level(time.max) - level(time.min);
  if (width <= 0) return 0;
  return std::min(bins - 1, static_cast<std::size_t>((level(duration.count()) - level(time.min)) /
                                                     width * bins));
}

Json shape_json(const analysis::ShapeSummary& use) {
  const Shape& shape = use.shape;
  Json occupancy;
  if (const auto& known = use.occupancy) {
    occupancy = {{"percent", known->percent},
                 {"limitedBy", known->limited_by},
                 {"waves", or_null(known->waves)}};
  }
  return {{"grid", dim3_json(shape.grid)},
          {"block", dim3_json(shape.block)},
          {"registers", shape.registers},
          {"shared", shape.shared()},
          {"count", use.launches},
          {"total", or_null(use.time)},
          {"occupancy", std::move(occupancy)}};
}

}  // namespace

Json kernels_json(const report::Profile& profile, const analysis::Overview& overview) {
  std::map<std::string_view, Entry> entries;
  for (const analysis::Total& kernel : overview.kernels) entries[kernel.name].time = kernel.time;
  const auto entry_of = [&](const Shape& shape) -> Entry& {
    return entries[profile.text(shape.name)];
  };

  std::unordered_map<ShapeId, Entry*> by_shape;
  profile.each<Kernel>([&](const Kernel& kernel) {
    Entry*& entry = by_shape[kernel.shape];
    if (entry == nullptr) entry = &entry_of(profile[kernel.shape]);
    if (kernel.duration) ++entry->histogram[bin_of(*kernel.duration, entry->time)];
  });
  for (const analysis::ShapeSummary& use : analysis::summarize_shapes(profile)) {
    Entry& entry = entry_of(use.shape);
    if (entry.admit("shapeCount", most_shapes)) entry.json["shapes"].push_back(shape_json(use));
  }
  const analysis::SourceFiles sources(profile);
  const auto requests = analysis::requested_metrics(profile);
  const auto studies = analysis::read_kernel_analyses(profile);
  for (const auto& launch : launch_metrics(profile, studies, requests)) {
    Entry& entry = entry_of(launch.kernel);
    if (entry.admit("launchCount", most_launches))
      entry.json["launches"].push_back(launch_json(profile, sources, requests, launch));
  }

  std::map<std::string, int> bearers;
  for (const auto& [name, entry] : entries) ++bearers[kernel_label(name)];
  Json kernels = Json::array();
  for (auto& [name, entry] : entries) {
    // Kernels whose short names are alike keep all but their scopes.
    std::string label = kernel_label(name);
    if (bearers[label] > 1) label = name.substr(std::min(name.find(base_name(name)), name.size()));
    entry.json.update(time_json(entry.time));
    entry.json.update({{"name", name}, {"label", label}, {"histogram", entry.histogram}});
    kernels.push_back(std::move(entry.json));
  }
  return kernels;
}

}  // namespace warpmeter::html
