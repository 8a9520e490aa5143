#include <algorithm>

#include "analysis/metrics/roofline.h"
#include "analysis/metrics/verdict.h"
#include "html/content.h"

namespace warpmeter::html {
namespace {

using analysis::KernelAnalysis;
using analysis::LocationCost;
using analysis::MetricRequests;

constexpr std::size_t most_lines = 200;
constexpr std::size_t most_offsets = 40;
constexpr std::uint32_t context_lines = 3;
constexpr std::size_t first_columns = 3;

Json roofline_json(const KernelAnalysis& launch) {
  const analysis::Roofline roofline = roofline_of(launch);
  if (!roofline.byte_rate()) return {};
  return {{"level", roofline.level()},
          {"flopRate", or_null(roofline.flop_rate())},
          {"byteRate", or_null(roofline.byte_rate())},
          {"intensity", or_null(roofline.intensity())},
          {"peakFlopRate", or_null(roofline.peak_flop_rate)},
          {"peakByteRate", or_null(roofline.peak_byte_rate)}};
}

// Those that have one figure, and one that is not 0.
MetricRequests columns_for(const KernelAnalysis& launch, const MetricRequests& requests) {
  MetricRequests columns = counted_requests(requests);
  std::erase_if(columns, [&](const analysis::MetricRequest& request) {
    const auto readings = metric_values_of(launch, {request});
    return readings.size() != 1 || readings[0].metric != request.spelling ||
           analysis::numeric_value(readings[0].value).value_or(0) == 0;
  });
  return columns;
}

Json spot_json(const LocationCost& spot, const MetricRequests& columns) {
  Json values = Json::array();
  for (const auto& reading : metric_values_of(spot.counts, columns))
    values.push_back(or_null(analysis::numeric_value(reading.value)));
  Json faults = Json::array();
  for (const auto& access : spot.counts.accesses) {
    if (access.units > access.fewest) faults.push_back(describe_access(access));
  }
  return {
      {"share", 100 * spot.share}, {"values", std::move(values)}, {"faults", std::move(faults)}};
}

// The costliest file first, and its lines in order. Offsets make a file with no name.
Json files_json(const report::Profile& profile, const analysis::SourceFiles& sources,
                std::span<const LocationCost> spots, const MetricRequests& columns) {
  std::vector<StringId> order;
  std::map<StringId, std::map<std::pair<std::uint32_t, StringId>, Json>> files;
  for (const LocationCost& spot : spots) {
    const SourceLocation& place = spot.place;
    if (!files.contains(place.file)) order.push_back(place.file);
    auto& lines = files[place.file];
    Json& own = lines[{place.offset.value_or(place.line), place.function}];
    own["cost"] = spot_json(spot, columns);
    if (!place.file) own["text"] = analysis::short_location(profile, place);
    const auto& texts = sources.lines(place.file);
    for (auto text = texts.lower_bound(std::max(place.line, context_lines) - context_lines);
         text != texts.end() && text->first <= place.line + context_lines; ++text) {
      lines[{text->first, {}}]["text"] = text->second;
    }
  }
  Json all = Json::array();
  for (const StringId file : order) {
    Json lines = Json::array();
    for (auto& [key, line] : files[file]) {
      line["number"] = key.first;
      lines.push_back(std::move(line));
    }
    all.push_back({{"path", profile.text(file)}, {"lines", std::move(lines)}});
  }
  return all;
}

Json source_json(const report::Profile& profile, const analysis::SourceFiles& sources,
                 const KernelAnalysis& launch, const MetricRequests& requests) {
  const std::vector<LocationCost> spots = costs_by_location(profile, launch, true);
  if (spots.empty()) return {};
  const MetricRequests columns = columns_for(launch, requests);
  const MetricRequests first = key_metrics_of(columns, first_columns);
  Json metrics = Json::array();
  for (const analysis::MetricRequest& column : columns) {
    metrics.push_back({{"name", column.spelling},
                       {"first", std::ranges::count(first, column.spelling,
                                                    &analysis::MetricRequest::spelling) > 0}});
  }
  const std::size_t shown =
      std::min(spots.size(), spots.front().place.file ? most_lines : most_offsets);
  return {{"metrics", std::move(metrics)},
          {"files", files_json(profile, sources, std::span(spots).first(shown), columns)},
          {"leftOut", spots.size() - shown}};
}

Json opcodes_json(const KernelAnalysis& launch) {
  std::map<std::string_view, std::uint64_t> mix;
  for (const auto& opcode : launch.opcodes) mix[opcode.name] += opcode.warps;
  Json opcodes = Json::array();
  for (const auto& [name, warps] : mix) opcodes.push_back({{"name", name}, {"warps", warps}});
  return opcodes;
}

}  // namespace

Json launch_json(const report::Profile& profile, const analysis::SourceFiles& sources,
                 const MetricRequests& requests, const analysis::LaunchMetrics& launch) {
  Json json{{"grid", dim3_json(launch.kernel.grid)},
            {"block", dim3_json(launch.kernel.block)},
            {"problem", launch.problem},
            {"metrics", Json::array()},
            {"opcodes", Json::array()},
            {"verdict", Json::array()},
            {"roofline", nullptr},
            {"source", nullptr}};
  for (const auto& [metric, unit, value, source] : launch.readings) {
    const auto number = analysis::numeric_value(value);
    json["metrics"].push_back({{"name", metric},
                               {"unit", unit},
                               {"value", or_null(number)},
                               {"source", number ? source : "missing"}});
  }
  if (launch.study == nullptr) return json;
  const KernelAnalysis& study = *launch.study;
  for (const auto& [topic, text, saving] : verdict_on(profile, study))
    json["verdict"].push_back({{"text", text}, {"fault", saving > 0}});
  if (study.problem.empty()) json["opcodes"] = opcodes_json(study);
  json["roofline"] = roofline_json(study);
  json["source"] = source_json(profile, sources, study, requests);
  return json;
}

}  // namespace warpmeter::html
