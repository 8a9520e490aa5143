#include "analysis/kernel_metrics.h"

#include <algorithm>
#include <array>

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

std::string nearest_name(std::string_view word) {
  std::vector<std::string> names{std::string(every_set)};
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

std::string source_of(const Counted& launch, const Figure& figure) {
  if (std::holds_alternative<Missing>(figure.value)) return "missing";
  return launch.lower_bound ? "counted-in-part" : "counted";
}

}  // namespace

Requests parse_metrics(std::string_view list) {
  Requests requests;
  for (std::string_view word : split(list, ',')) {
    while (word.starts_with(' ')) word.remove_prefix(1);
    while (word.ends_with(' ')) word.remove_suffix(1);
    if (word.empty() || add_requests(requests, word)) continue;
    // A word far from any name is more likely a metric that needs hardware counters than a slip.
    const std::string nearest = nearest_name(word);
    const bool slip = edit_distance(word, nearest) <= 1 + word.size() / 4;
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
  if (requests.empty()) add_requests(requests, "basic");
  return requests;
}

Figures figures_of(const Metric& metric, const Counted& launch) {
  return launch.problem.empty() ? metric.compute(launch, metric.operands) : Figures{{}};
}

Table kernel_metrics(const report::Profile& profile, const Requests& requests) {
  struct Line {
    std::size_t launch = 0;
    std::size_t request = 0;
    Figure figure;
  };
  std::vector<Counted> launches = read_counted(profile);
  std::vector<Line> lines;
  for (std::size_t launch = 0; launch < launches.size(); ++launch) {
    for (std::size_t request = 0; request < requests.size(); ++request) {
      for (Figure& figure : figures_of(*requests[request].metric, launches[launch])) {
        lines.push_back({launch, request, std::move(figure)});
      }
    }
  }
  const std::size_t count = lines.size();
  const auto row = [&profile, requests, all = std::move(launches),
                    every = std::move(lines)](std::size_t index) -> Row {
    const auto& [number, request, figure] = every[index];
    const Counted& launch = all[number];
    const auto& [spelling, metric] = requests[request];
    return {static_cast<std::int64_t>(number),
            std::string(profile.text(launch.kernel.name)),
            std::string(profile.text(launch.kernel.mangled_name)),
            figure.part.empty() ? spelling : sformat("{}[{}]", spelling, figure.part),
            std::string(metric->unit),
            figure.value,
            source_of(launch, figure)};
  };
  return {{"Launch", "Kernel", "Mangled Name", "Metric", "Unit", "Value", "Source"}, count, row};
}

}  // namespace warpmeter::analysis
