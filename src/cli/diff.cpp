// warpmeter diff

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/commands.h"
#include "cmdline/format_option.h"
#include "cmdline/inputs.h"
#include "terminal/comparison.h"
#include "terminal/notices.h"
#include "terminal/progress.h"

namespace warpmeter::cli {

using analysis::Change;
using analysis::every_topic;
using analysis::Topic;
using cmdline::Inputs;
using terminal::TableFormat;

namespace {

void add_topics(std::vector<Topic>& topics, std::string_view list) {
  for (const std::string_view word : split(list, ',')) {
    const auto* topic =
        std::ranges::find(every_topic, word, [](Topic each) { return label(each); });
    if (topic == every_topic.end())
      throw UsageError("--by takes kernel, copy, range and metric, not '{}'", word);
    topics.push_back(*topic);
  }
}

double parse_limit(std::string_view word) {
  const double limit =
      parse_real(word.substr(0, word.size() - (word.ends_with('%') ? 1 : 0))).value_or(-1);
  if (limit < 0) throw UsageError("--fail-above takes a percentage such as 5, not '{}'", word);
  return limit;
}

// Returns the exit status for --fail-above. A check with nothing to compare must not pass.
int check_regressions(const std::vector<Change>& changes, double limit) {
  if (std::ranges::none_of(changes,
                           [](const Change& change) { return change.before && change.after; })) {
    throw Error("the two runs have no value in common, so --fail-above has nothing to check");
  }
  const auto is_over = [&](const Change& change) { return change.is_worse_than(limit); };
  const auto first = std::ranges::find_if(changes, is_over);
  if (first == changes.end()) return 0;
  terminal::print_message(
      sformat("{} worse by more than {:g}%; the first is {}",
              pluralize(std::ranges::count_if(changes, is_over), "value is", "values are"), limit,
              terminal::describe(*first)),
      terminal::Style::error);
  return 1;
}

}  // namespace

int diff_command(const Words& arguments) {
  TableFormat format = TableFormat::table;
  std::optional<double> limit;
  std::vector<Topic> topics;
  std::string metrics;
  bool all = false;
  Options options("diff OLD NEW [--fail-above PERCENT]",
                  "Compares two runs by kernel, copy, range and metric, separating real changes "
                  "from noise. OLD and NEW are any files that `stats` reads.");
  options.value(
      "--fail-above", "PERCENT", [&](const std::string& word) { limit = parse_limit(word); },
      "Exit with status 1 if any value is worse by more than this and by more than its noise.");
  options.value(
      "--by", "KIND[,KIND]", [&](const std::string& list) { add_topics(topics, list); },
      "Compare only these kinds: kernel, copy, range, metric. Counted metrics have no noise.");
  options.string("--metrics", "LIST|SET", metrics,
                 "The metrics to compare. The default is the metrics that the runs requested.");
  options.flag("--all", all,
               "Also show unchanged values, and metrics that only one run has. CSV and JSON always "
               "include them.");
  add_format_option(options, format);
  const Inputs inputs(options);
  const Words files = options.parse(arguments, "pair of reports");
  if (files.size() != 2) throw UsageError("specify two reports, the old and the new");

  const report::Profile before = inputs.open({files[0]});
  const report::Profile after = inputs.open({files[1]});
  const auto changes = terminal::with_progress("comparing", [&] {
    return analysis::compare(
        before, after, topics,
        metrics.empty() ? analysis::MetricRequests{}
                        : analysis::parse_metrics(metrics, analysis::measured_names(before)));
  });
  const auto out = Terminal::of(stdout);
  if (format != TableFormat::table) {
    write_table_as(out, analysis::comparison_table(changes), format);
  } else if (changes.empty()) {
    out.line("Neither run has anything of that kind to compare.");
  } else {
    terminal::write_comparison(out, changes, all);
  }
  out.finish();
  terminal::write_notices(Terminal::of(stderr), before);
  terminal::write_notices(Terminal::of(stderr), after);
  return limit ? check_regressions(changes, *limit) : 0;
}

}  // namespace warpmeter::cli
