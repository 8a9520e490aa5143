#include "run/metric_options.h"

#include <algorithm>

#include "base/error.h"
#include "base/pattern.h"
#include "base/text.h"
#include "base/units.h"
#include "doctor/trials.h"
#include "model/notice.h"
#include "model/rank.h"

namespace warpmeter::run {

using analysis::Basis;
using analysis::MetricRequest;

void MetricOptions::add_to(cmdline::Options& options, capture::Settings& settings) {
  options.value(
      "--metrics", "LIST|SET", [&](const std::string& list) { lists_.push_back(list); },
      "Take metrics of kernels. Takes nvprof's or ncu's names, or sets: basic, memory, roofline, "
      "all (whatever needs no hardware counters), full and more; `warpmeter metrics` lists them.");
  options.suggest(analysis::short_names());
  options.choice<std::optional<Counters>>(
      "--counters", counters_,
      {{"auto", Counters::automatic},
       {"hardware", Counters::hardware},
       {"software", Counters::software}},
      "auto, the default, tries hardware counters for what cannot be counted, and carries on "
      "without. hardware uses them for all that they can give, or fails. software never touches "
      "them. Without --metrics, it means the set full.");
  options.text("-k,--kernel-name", "REGEX", settings.kernel_pattern,
               "Only kernels whose name has a match.");
  using capture::NameBase;
  options.choice("--kernel-name-base", settings.name_base,
                 {{"any", NameBase::any},
                  {"function", NameBase::function},
                  {"demangled", NameBase::demangled},
                  {"mangled", NameBase::mangled}},
                 "Which of a kernel's names that is. The default is any.");
  options.number("-s,--launch-skip", skip_, "Pass over this many of their launches first.");
  const auto take_count = [&](const std::string& word) {
    const std::int64_t count = word == "all" ? INT64_MAX : parse_integer(word).value_or(-1);
    if (count < 0) throw UsageError("--launch-count takes a whole number or all, not '{}'", word);
    settings.launch_count = count;
  };
  options.value(
      "-c,--launch-count", "N|all", take_count,
      "Take this many launches in a row. The default is the first of each kernel and shape.");
  using capture::Replay;
  options.choice(
      "--replay", settings.replay,
      {{"auto", Replay::automatic}, {"none", Replay::none}, {"application", Replay::application}},
      "How a launch may be measured more than once. auto, the default, undoes it and runs it again "
      "where that is safe. none leaves that to its later launches. application runs the whole "
      "program again.");
  options.flag("--vendor-kernels", settings.vendor_kernels,
               "Also count the kernels of cuBLAS, cuDNN and NVIDIA's other closed libraries. See "
               "that their licence allows you to.");
  options.flag("--no-source", no_source_,
               "Keep the text of counted kernels' source out of the report.");
}

void MetricOptions::apply(capture::Settings& settings) {
  if (lists_.empty() && counters_) lists_.emplace_back("full");
  settings.count = !lists_.empty();
  if (!settings.count) {
    if (settings.kernel_pattern.empty() && !skip_ && !settings.launch_count &&
        !settings.vendor_kernels && settings.replay != capture::Replay::application)
      return;
    throw UsageError(
        "-k, -s, -c, --vendor-kernels and --replay go with --metrics; add --metrics basic, for "
        "instance");
  }
  if (settings.replay == capture::Replay::application && rank_of_this_process() && !is_only_rank())
    throw UsageError("--replay application cannot start one rank of a job again by itself");
  requests_ = analysis::parse_metrics(join(lists_, ","));
  if (counters_ == Counters::software) {
    const MetricRequest first = requests_.front();
    std::erase_if(requests_, [this](const MetricRequest& request) {
      return (request.from_set || lenient) && request.needs_hardware();
    });
    const auto named = std::ranges::find_if(requests_, &MetricRequest::needs_hardware);
    if (requests_.empty() || named != requests_.end()) {
      throw UsageError("only hardware counters give {}, and --counters software rules them out",
                       (requests_.empty() ? first : *named).spelling);
    }
  }
  divide(settings);
  settings.keep_source = !no_source_;
  settings.launch_skip = skip_.value_or(0);
  if (settings.launch_count == 0) throw UsageError("a --launch-count of 0 would count nothing");
  if (constexpr std::string_view ncu_prefix = "regex:";
      settings.kernel_pattern.starts_with(ncu_prefix)) {
    settings.kernel_pattern.erase(0, ncu_prefix.size());
  }
  const Regex checked(settings.kernel_pattern);
  settings.always_borrow = get_nonempty_variable("WARPMETER_ALWAYS_BORROW").has_value();
}

void MetricOptions::divide(capture::Settings& settings) const {
  settings.fall_back = counters_ != Counters::hardware;
  const bool measures = std::ranges::any_of(requests_, &MetricRequest::needs_hardware);
  Words hardware;
  settings.probes = false;
  for (const MetricRequest& request : requests_) {
    // Whatever hardware measures, it times too.
    if (request.needs_hardware() || (!settings.fall_back && request.metric->is_in_hardware()) ||
        (measures && request.metric->name == "duration")) {
      if (std::ranges::count(hardware, request.hardware_name()) == 0)
        hardware.emplace_back(request.hardware_name());
      continue;
    }
    const Basis basis = request.metric->basis;
    settings.probes |= basis != Basis::shape;
    settings.accesses |= basis == Basis::accesses;
    settings.timed |= basis == Basis::time;
  }
  settings.hardware_metrics = join(hardware, ",");
  settings.probes |= hardware.empty();
  settings.timed |= !hardware.empty();
  settings.accesses |= settings.timed;  // their probes tell what a launch wrote
}

void MetricOptions::try_hardware(const capture::Settings& settings) const {
  Words unknown;
  for (const MetricRequest& request : requests_) {
    if (request.metric == nullptr && !lenient) unknown.push_back(request.spelling);
  }
  const bool insisted = !settings.fall_back && !settings.hardware_metrics.empty();
  if (unknown.empty() && !insisted) return;
  const doctor::TrialResult trial = doctor::try_counters(0, settings.cupti, unknown);
  for (const std::string& name : unknown) {
    const std::string ours = analysis::nearest_name(name);
    const bool slip = edit_distance(name, ours) <= 2;
    // Without the GPU's word, only a name that is all but one of ours is taken for a mistake.
    if (trial.facts.contains(name) || (!trial.works && edit_distance(name, ours) <= 1)) {
      throw UsageError("there is no metric '{}' here; the nearest is {}", name,
                       slip ? ours : trial.facts.at(name));
    }
  }
  // The program may bring a CUPTI of its own.
  if (insisted && !trial.works && trial.cause != cause::cupti_not_found) {
    throw Error(
        "no hardware counters: {}. `warpmeter doctor` has the fix, and --counters auto carries on "
        "without them",
        trim(trial.detail, "."));
  }
}

std::string MetricOptions::spellings() const {
  Words words;
  for (const MetricRequest& request : requests_) words.push_back(request.spelling);
  return join(words, ",");
}

}  // namespace warpmeter::run
