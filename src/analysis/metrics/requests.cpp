#include "analysis/metrics/requests.h"

#include <algorithm>
#include <array>
#include <set>

#include "base/error.h"
#include "base/text.h"

namespace warpmeter::analysis {
namespace {

constexpr std::string_view every_set = "full";
constexpr std::string_view all_but_hardware = "all";
// What is shown where hardware counters were all that was asked for, and were not to be had.
constexpr std::array<std::string_view, 4> fallback{"basic", "access", "theoretical_occupancy",
                                                   "roofline"};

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

bool is_in_set(const Metric& metric, std::string_view set) {
  return set == every_set || is_listed(set, metric.sets) ||
         (set == all_but_hardware && metric.basis != Basis::hardware);
}

void add_request(MetricRequests& requests, MetricRequest request) {
  if (std::ranges::count(requests, request.spelling, &MetricRequest::spelling) == 0)
    requests.push_back(std::move(request));
}

// False if it names nothing.
bool add_requests(MetricRequests& requests, std::string_view word) {
  if (const Metric* metric = find_metric(word)) {
    add_request(requests, {std::string(word), metric});
    return true;
  }
  bool found = false;
  for (const Metric& metric : all_metrics()) {
    if (!is_in_set(metric, word)) continue;
    add_request(requests, {std::string(metric.name), &metric, true});
    found = true;
  }
  return found;
}

// "UNIT__COUNTER.ROLLUP"
bool looks_like_ncu(std::string_view word) {
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '_' || letter == '.';
  };
  return contains(word, "__") && std::ranges::all_of(word, is_plain);
}

}  // namespace

const Metric* find_metric(std::string_view word) {
  for (const auto& [synonym, name] : synonyms) {
    if (is_ncu_spelling(word, synonym)) word = name;
  }
  for (const Metric& metric : all_metrics()) {
    if (word == metric.name || is_ncu_spelling(word, metric.ncu_name)) return &metric;
  }
  return nullptr;
}

std::vector<std::string> short_names() {
  std::set<std::string> names{std::string(every_set), std::string(all_but_hardware)};
  for (const Metric& metric : all_metrics()) {
    names.emplace(metric.name);
    for (const std::string& set : sets_with(metric)) names.insert(set);
  }
  return {names.begin(), names.end()};
}

std::string nearest_name(std::string_view word, std::vector<std::string> others) {
  std::ranges::copy(short_names(), std::back_inserter(others));
  for (const Metric& metric : all_metrics()) {
    if (!metric.ncu_name.empty()) others.emplace_back(metric.ncu_name);
  }
  return std::ranges::min(others, {}, [&](const auto& name) { return edit_distance(word, name); });
}

std::string_view without_part(std::string_view name) {
  const bool has_part = name.ends_with("[min]") || name.ends_with("[max]");
  return has_part ? name.substr(0, name.rfind('[')) : name;
}

std::vector<std::string> measured_names(const report::Profile& profile) {
  std::vector<std::string> names;
  std::set<std::string_view> seen;
  profile.each<Measurement>([&](const Measurement& measured) {
    const std::string_view name = without_part(profile.text(measured.metric));
    if (measured.value && seen.insert(name).second) names.emplace_back(name);
  });
  return names;
}

MetricRequests parse_metrics(std::string_view list,
                             const std::optional<std::vector<std::string>>& measured) {
  MetricRequests requests;
  for (std::string_view word : split(list, ',')) {
    word = trim(word);
    if (word.empty() || add_requests(requests, word)) continue;
    if (measured ? std::ranges::count(*measured, word) == 0 : !looks_like_ncu(word)) {
      throw UsageError(
          "there is no metric or set '{}'; the nearest is {}, and `warpmeter metrics` lists them "
          "all",
          word, nearest_name(word, measured.value_or(std::vector<std::string>{})));
    }
    add_request(requests, {std::string(word)});
  }
  if (requests.empty()) throw UsageError("--metrics needs a name, or a set such as basic");
  return requests;
}

MetricRequests key_metrics_of(const MetricRequests& requests, std::size_t most) {
  constexpr std::string_view telling =
      "inst_executed flop_count_sp flop_count_dp flop_count_tensor gld_transactions_per_request "
      "gst_transactions_per_request shared_ld_bank_conflict shared_st_bank_conflict duration "
      "theoretical_occupancy achieved_occupancy sm_throughput memory_throughput";
  if (requests.size() <= most) return requests;
  MetricRequests digest = requests;
  std::erase_if(digest, [&](const MetricRequest& request) {
    return request.metric != nullptr && !is_listed(request.spelling, telling);
  });
  // Where there is little room, flops make way for accesses.
  if (digest.size() > most)
    std::erase_if(digest, [](const MetricRequest& request) {
      return request.spelling.starts_with("flop_count");
    });
  if (digest.empty()) digest = requests;
  digest.resize(std::min(digest.size(), most));
  return digest;
}

MetricRequests requested_metrics(const report::Profile& profile) {
  MetricRequests requests;
  profile.each<Run>([&](const Run& run) {
    for (const std::string_view word : split(run.metrics, ',')) {
      if (!word.empty() && !add_requests(requests, word))
        add_request(requests, {std::string(word)});
    }
  });
  const bool asked = !requests.empty();  // one process's capture does not say
  const bool counted = !profile.all<CountedLaunch>().empty();
  std::vector<std::string> measured = measured_names(profile);
  if (!asked && (measured.empty() || counted)) add_requests(requests, "basic");
  if (counted && std::ranges::all_of(requests, [](const MetricRequest& request) {
        return request.needs_hardware() || request.spelling == "duration";
      })) {
    for (const std::string_view word : fallback) add_requests(requests, word);
    std::erase_if(requests, [](const MetricRequest& request) {
      return request.from_set && request.needs_hardware();
    });
  }
  const auto is_foreign = [](const MeasuredLaunch& launch) { return !launch.time; };
  if (!asked || std::ranges::any_of(profile.all<MeasuredLaunch>(), is_foreign)) {
    for (std::string& name : measured) requests.push_back({std::move(name)});
  }
  return requests;
}

}  // namespace warpmeter::analysis
