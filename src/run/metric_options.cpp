#include "run/metric_options.h"

#include <algorithm>

#include "base/error.h"
#include "base/regex.h"
#include "base/text.h"
#include "base/units.h"
#include "doctor/trials.h"
#include "model/notice.h"
#include "model/rank.h"

namespace warpmeter::run {

using analysis::MetricRequest;
using capture::NameBase;
using capture::Replay;

namespace {

bool is_absent(const MetricRequest& request, const capture::Architectures& architectures) {
  return request.metric != nullptr && !architectures.empty() &&
         std::ranges::none_of(architectures, [&](int sm) { return request.metric->exists_on(sm); });
}

}  // namespace

void MetricOptions::add_to(cmdline::Options& options, capture::Settings& settings) {
  options.value(
      "--metrics", "LIST|SET", [&](const std::string& list) { lists_.push_back(list); },
      "Collect kernel metrics. Accepts nvprof's or ncu's metric names, or sets: basic, memory, "
      "roofline, all (every metric that needs no hardware counters), full and more. `warpmeter "
      "metrics` lists them.");
  options.suggest(analysis::metric_and_set_names());
  options.choice<std::optional<CounterMode>>(
      "--counters", mode_,
      {{"auto", CounterMode::automatic},
       {"hardware", CounterMode::hardware},
       {"software", CounterMode::software}},
      "When to use hardware counters. auto, the default, tries them for metrics that probes cannot "
      "count, and models those if they are unavailable. hardware uses them for every metric that "
      "they provide, or fails. software never uses them. Without --metrics, this implies --metrics "
      "full.");
  options.string("-k,--kernel-name", "REGEX", settings.kernel_pattern,
                 "Collect metrics only for kernels whose name contains a match.");
  options.choice("--kernel-name-base", settings.name_base,
                 {{"any", NameBase::any},
                  {"function", NameBase::function},
                  {"demangled", NameBase::demangled},
                  {"mangled", NameBase::mangled}},
                 "The form of the name that --kernel-name matches. The default is any.");
  options.integer("-s,--launch-skip", skip_, "Skip this many matching launches first.");
  const auto parse_count = [&](const std::string& word) {
    const std::int64_t count = word == "all" ? INT64_MAX : parse_integer(word).value_or(-1);
    if (count < 0)
      throw UsageError("--launch-count takes a positive integer or all, not '{}'", word);
    settings.launch_count = count;
  };
  options.value("-c,--launch-count", "N|all", parse_count,
                "Select this many consecutive matching launches. The default is the first launch "
                "of each kernel and shape.");
  options.choice(
      "--replay", settings.replay,
      {{"auto", Replay::automatic}, {"none", Replay::none}, {"application", Replay::application}},
      "How to measure a launch that needs several passes. auto, the default, restores memory and "
      "replays the launch where that is safe. none uses later launches of the same kernel and "
      "shape. application runs the whole program again.");
  options.choice("--cache-control", settings.flush_caches, {{"none", false}, {"all", true}},
                 "all flushes L2 before each replay and each pass of the hardware counters, as ncu "
                 "does. With none, the default, a kernel finds its own data there.");
  options.flag("--vendor-kernels", settings.vendor_kernels,
               "Also count the kernels of cuBLAS, cuDNN and NVIDIA's other closed-source "
               "libraries. Check that their licence allows this.");
  options.flag("--no-source", no_source_,
               "Do not store the source code of counted kernels in the report.");
}

void MetricOptions::apply(capture::Settings& settings) {
  if (lists_.empty() && mode_) lists_.emplace_back("full");
  settings.count = !lists_.empty();
  if (!settings.count) {
    if (settings.kernel_pattern.empty() && !skip_ && !settings.launch_count &&
        !settings.vendor_kernels && !settings.flush_caches &&
        settings.replay != Replay::application)
      return;
    throw UsageError(
        "-k, -s, -c, --vendor-kernels, --cache-control and --replay need --metrics; add --metrics "
        "basic, for instance");
  }
  if (settings.replay == Replay::application && rank_of_this_process() && !is_only_rank())
    throw UsageError("--replay application cannot restart a single rank of a multi-rank job");
  requests_ = analysis::parse_metrics(join(lists_, ","));
  if (mode_ == CounterMode::software) remove_hardware_requests();
  plan_metric_collection(requests_, mode_.value_or(CounterMode::automatic), settings);
  settings.keep_source = !no_source_;
  settings.launch_skip = skip_.value_or(0);
  if (settings.launch_count == 0) throw UsageError("a --launch-count of 0 would count nothing");
  if (constexpr std::string_view ncu_prefix = "regex:";
      settings.kernel_pattern.starts_with(ncu_prefix)) {
    settings.kernel_pattern.erase(0, ncu_prefix.size());
  }
  const Regex validated(settings.kernel_pattern);
  settings.always_borrow_registers = get_nonempty_variable("WARPMETER_ALWAYS_BORROW").has_value();
  settings.pin_memory = !get_nonempty_variable("WARPMETER_NO_PINNED_MEMORY");
}

// Throws if the user named such a metric explicitly, or if no metric would be left.
void MetricOptions::remove_hardware_requests() {
  const MetricRequest first = requests_.front();
  std::erase_if(requests_, [this](const MetricRequest& request) {
    return request.needs_hardware() &&
           (request.from_set || unavailable_ == UnavailableMetrics::skip);
  });
  const auto named = std::ranges::find_if(requests_, &MetricRequest::needs_hardware);
  if (requests_.empty() || named != requests_.end()) {
    throw UsageError("only hardware counters give {}, and --counters software rules them out",
                     (requests_.empty() ? first : *named).spelling);
  }
}

void MetricOptions::drop_absent_from_sets(capture::Settings& settings) {
  const auto is_dropped = [&](const MetricRequest& request) {
    return request.from_set && is_absent(request, settings.architectures);
  };
  if (std::erase_if(requests_, is_dropped) > 0)
    plan_metric_collection(requests_, mode_.value_or(CounterMode::automatic), settings);
}

std::optional<Notice> MetricOptions::find_absent(
    const capture::Architectures& architectures) const {
  Words names;
  for (const MetricRequest& request : requests_) {
    if (is_absent(request, architectures)) names.push_back(request.spelling);
  }
  if (names.empty() || unavailable_ == UnavailableMetrics::skip) return std::nullopt;
  return make_notice(cause::metric_not_on_gpu,
                     sformat("sm_{} has no {}.", *architectures.begin(), join(names, " or ")));
}

void MetricOptions::check_against_gpu(const capture::Settings& settings) const {
  Words unknown;
  for (const MetricRequest& request : requests_) {
    if (request.metric == nullptr && unavailable_ == UnavailableMetrics::reject)
      unknown.push_back(request.spelling);
  }
  const bool counters_required = requires_hardware() && !settings.hardware_metrics.empty();
  if (unknown.empty() && !counters_required) return;
  const doctor::TrialResult trial = doctor::try_counters(0, settings.cupti, unknown);
  for (const std::string& name : unknown) {
    const std::string nearest = analysis::nearest_metric_name(name);
    const auto distance = edit_distance(name, nearest);
    // If the GPU cannot be asked, only a name within one edit of a known name counts as a typo.
    if (trial.facts.contains(name) || (!trial.works && distance <= 1)) {
      throw UsageError("there is no metric '{}' here; the nearest is {}", name,
                       distance <= 2 ? nearest : trial.facts.at(name));
    }
  }
  // A missing CUPTI is not fatal yet, because the program may bring its own.
  if (counters_required && !trial.works && trial.cause != cause::cupti_not_found) {
    throw Error(
        "no hardware counters: {}. `warpmeter doctor` has the fix, and --counters auto continues "
        "without them",
        trim(trial.detail, "."));
  }
}

std::string MetricOptions::requested_names() const {
  Words names;
  for (const MetricRequest& request : requests_) names.push_back(request.spelling);
  return join(names, ",");
}

}  // namespace warpmeter::run
