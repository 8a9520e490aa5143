#include "analysis/kernel_metrics.h"

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "base/error.h"
#include "base/text.h"

namespace warpmeter::analysis {
namespace {

constexpr std::string_view every_set = "all";

// ncu has more than one name for some totals.
constexpr auto synonyms = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"smsp__sass_inst_executed.sum", "inst_executed"},
    {"smsp__sass_thread_inst_executed.sum", "thread_inst_executed"},
    {"smsp__sass_thread_inst_executed_pred_on.sum", "thread_inst_executed_true"},
    {"smsp__thread_inst_executed_per_inst_executed.pct", "warp_execution_efficiency"},
});

// A sum over all SMs is that over all their quarters, and ncu lets ".sum" be left out.
bool is_ncu_spelling(std::string_view word, std::string_view name) {
  const auto plain = [](std::string_view text) {
    if (text.ends_with(".sum")) text.remove_suffix(4);
    return text.starts_with("smsp__") ? "sm" + std::string(text.substr(4)) : std::string(text);
  };
  return !name.empty() && plain(word) == plain(name);
}

const Metric* find_metric(std::string_view word) {
  for (const auto& [synonym, name] : synonyms) {
    if (is_ncu_spelling(word, synonym)) word = name;
  }
  for (const Metric& metric : all_metrics()) {
    if (word == metric.name || is_ncu_spelling(word, metric.ncu_name)) return &metric;
  }
  return nullptr;
}

std::string nearest_name(std::string_view word, std::vector<std::string> names) {
  names.emplace_back(every_set);
  for (const Metric& metric : all_metrics()) {
    names.emplace_back(metric.name);
    if (!metric.ncu_name.empty()) names.emplace_back(metric.ncu_name);
    std::ranges::copy(sets_with(metric), std::back_inserter(names));
  }
  return std::ranges::min(names, {}, [&](const auto& name) { return edit_distance(word, name); });
}

// False if it names nothing.
bool add_requests(Requests& requests, std::string_view word) {
  const auto add = [&](std::string_view spelling, const Metric& metric) {
    if (std::ranges::count(requests, spelling, &Request::spelling) > 0) return;
    requests.push_back({std::string(spelling), &metric});
  };
  if (const Metric* metric = find_metric(word)) {
    add(word, *metric);
    return true;
  }
  bool found = false;
  for (const Metric& metric : all_metrics()) {
    if (word != every_set && !is_listed(word, metric.sets)) continue;
    add(metric.name, metric);
    found = true;
  }
  return found;
}

// nvprof's "ipc[min]" is a part of "ipc".
std::string_view without_part(std::string_view name) {
  const bool has_part = name.ends_with("[min]") || name.ends_with("[max]");
  return has_part ? name.substr(0, name.rfind('[')) : name;
}

// A single missing one if the launch was not counted.
Figures figures_of(const Metric& metric, const Counted& launch) {
  return launch.problem.empty() ? metric.compute(launch, metric.operands) : Figures{{}};
}

LaunchMetrics counted_metrics(const Counted& launch, const Requests& requests,
                              std::size_t most_parts) {
  LaunchMetrics result{launch.kernel, launch.lower_bound ? "counted-in-part" : "counted",
                       launch.problem, launch.sum(&OpcodeCount::warps)};
  for (const auto& [spelling, metric] : requests) {
    if (metric == nullptr) continue;
    Figures figures = figures_of(*metric, launch);
    figures.resize(std::min(figures.size(), most_parts));
    for (auto& [part, value] : figures) {
      result.readings.push_back({part.empty() ? spelling : sformat("{}[{}]", spelling, part),
                                 metric->unit, std::move(value)});
    }
  }
  return result;
}

// A tool's figure answers a request under its own name, or under the other tool's.
void add_measured(std::vector<LaunchMetrics>& launches, const report::Profile& profile,
                  const Requests& requests) {
  std::map<std::string_view, std::string_view> by_name;
  std::map<const Metric*, std::string_view> by_metric;
  for (const auto& [spelling, metric] : requests) {
    by_name[spelling] = spelling;
    if (metric != nullptr) by_metric[metric] = spelling;
  }
  std::unordered_map<Id<MeasuredLaunch>, std::size_t> places;
  profile.each<MeasuredLaunch>([&](const MeasuredLaunch& launch) {
    places[launch.id] = launches.size();
    launches.push_back({profile[launch.shape], from_hardware});
  });
  profile.each<Measurement>([&](const Measurement& measured) {
    const std::string_view whole = profile.text(measured.metric);
    const std::string_view name = without_part(whole);
    const auto [entry, added] = by_name.try_emplace(name);
    if (added) entry->second = by_metric[find_metric(name)];
    const auto place = places.find(measured.launch);
    if (entry->second.empty() || place == places.end()) return;
    launches[place->second].readings.push_back(
        {sformat("{}{}", entry->second, whole.substr(name.size())), profile.text(measured.unit),
         measured.value ? exactly(*measured.value) : Cell{}});
  });
  for (const auto& [id, place] : places) {
    LaunchMetrics& launch = launches[place];
    if (!launch.readings.empty()) continue;
    launch.problem = "the tool did not measure these metrics";
    for (const Request& request : requests) launch.readings.push_back({request.spelling});
  }
}

}  // namespace

std::vector<std::string> measured_names(const report::Profile& profile) {
  std::vector<std::string> names;
  std::set<std::string_view> seen;
  profile.each<Measurement>([&](const Measurement& measured) {
    const std::string_view name = without_part(profile.text(measured.metric));
    if (measured.value && seen.insert(name).second) names.emplace_back(name);
  });
  return names;
}

Requests parse_metrics(std::string_view list, const std::vector<std::string>& measured) {
  Requests requests;
  for (std::string_view word : split(list, ',')) {
    word = trim(word);
    if (word.empty() || add_requests(requests, word)) continue;
    if (std::ranges::count(measured, word) > 0) {
      requests.push_back({std::string(word)});
      continue;
    }
    // A word far from any name is more likely a metric that needs hardware counters than a slip.
    const std::string nearest = nearest_name(word, measured);
    const bool slip = !measured.empty() || edit_distance(word, nearest) <= 1 + word.size() / 4;
    throw UsageError(
        "there is no metric or set '{}'; {}the nearest is {}, and `warpmeter metrics` lists them "
        "all",
        word, slip ? "" : "probes cannot give rates, stalls or cache traffic; ", nearest);
  }
  if (requests.empty()) throw UsageError("--metrics needs a name, or a set such as basic");
  return requests;
}

Requests requested_metrics(const report::Profile& profile) {
  Requests requests;
  profile.each<Run>([&](const Run& run) {
    for (const std::string_view word : split(run.metrics, ',')) add_requests(requests, word);
  });
  // One process's capture does not say what was asked for.
  std::vector<std::string> measured = measured_names(profile);
  if (requests.empty() && (measured.empty() || !profile.all<CountedLaunch>().empty())) {
    add_requests(requests, "basic");
  }
  for (std::string& name : measured) requests.push_back({std::move(name)});
  return requests;
}

std::vector<LaunchMetrics> launch_metrics(const report::Profile& profile, const Requests& requests,
                                          std::size_t most_parts) {
  std::vector<LaunchMetrics> launches;
  for (const Counted& launch : read_counted(profile)) {
    launches.push_back(counted_metrics(launch, requests, most_parts));
  }
  add_measured(launches, profile, requests);
  return launches;
}

Table kernel_metrics(const report::Profile& profile, const Requests& requests) {
  std::vector<LaunchMetrics> launches = launch_metrics(profile, requests);
  std::vector<std::size_t> first_rows{0};
  for (const auto& launch : launches)
    first_rows.push_back(first_rows.back() + launch.readings.size());
  const auto row = [&profile, first_rows, all = std::move(launches)](std::size_t index) -> Row {
    const std::int64_t number =
        std::ranges::upper_bound(first_rows, index) - first_rows.begin() - 1;
    const LaunchMetrics& launch = all[number];
    const auto& [metric, unit, value] = launch.readings[index - first_rows[number]];
    return {number,
            std::string(profile.text(launch.kernel.name)),
            std::string(profile.text(launch.kernel.mangled_name)),
            metric,
            std::string(unit),
            value,
            std::string(value_in(value) ? launch.source : "missing")};
  };
  return {{"Launch", "Kernel", "Mangled Name", "Metric", "Unit", "Value", "Source"},
          first_rows.back(),
          row};
}

}  // namespace warpmeter::analysis
