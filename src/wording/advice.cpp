#include "wording/advice.h"

#include "base/format.h"
#include "base/text.h"
#include "base/units.h"
#include "wording/failures.h"
#include "wording/findings.h"
#include "wording/steps.h"

namespace warpmeter::wording {

std::string describe_saving(const advice::Finding& finding, const advice::Advice& advice) {
  const std::string share =
      finding.share < 0.01 ? "under 1%" : sformat("{:.0f}%", 100 * finding.share);
  const std::string text = sformat("about {}, {} of ", format_time(finding.saving.time), share);
  if (!advice.steady) return text + "the time";
  return text +
         (finding.saving.is_one_off() ? "the run, outside the steady state" : "the steady state");
}

std::string describe_phases(const advice::Advice& advice) {
  if (advice.failures.ended_run) {
    return "There is no advice on speed for a run that failed or stopped making progress. To get "
           "it for the time before that, use --filter-time.";
  }
  if (!advice.has_judged_anything()) {
    return "There is nothing to judge. Advice needs a timeline of GPU work, or kernels that "
           "warpmeter counted, or ncu's rules or raw metrics with each launch's duration.";
  }
  if (!advice.whole) return "The report has no timeline, so only kernel metrics were analysed.";
  if (!advice.steady) {
    return sformat("The GPU work spans {}. No kernel repeats, so there is no steady state.",
                   format_time(advice.whole->length()));
  }
  return sformat(
      "The steady state lasts {}, after {} of warm-up on the GPU. Idle time during the warm-up is "
      "ignored.{}",
      format_time(advice.steady->length()), format_time(advice.steady->start - advice.whole->start),
      advice.has_tensor_sizes ? tensor_sizes_caution : "");
}

analysis::Table advice_table(const report::Profile& profile, const advice::Advice& advice) {
  std::vector<analysis::Row> rows;
  const auto add_line = [&](const analysis::CodeLine& line) {
    rows.back().push_back(line ? std::string(line.file) : analysis::Cell{});
    rows.back().push_back(line.line ? std::int64_t{*line.line} : analysis::Cell{});
  };
  for (std::size_t at = 0; const FailureText& text : describe_failures(profile, advice.failures)) {
    rows.push_back({std::string(advice.failures.failures[at++].id()), analysis::Cell{},
                    analysis::Cell{}, std::string("once"), std::int64_t{1}, std::string(),
                    text.summary, join(text.details, " "), std::string(text.next_step)});
    add_line(text.line);
  }
  for (const advice::Finding& finding : advice.findings) {
    const FindingText text = describe_finding(profile, finding);
    rows.push_back({std::string(finding.rule()), analysis::Decimal{finding.saving.time, 0},
                    analysis::Decimal{100 * finding.share},
                    std::string(advice.steady && !finding.saving.is_one_off() ? "steady" : "once"),
                    static_cast<std::int64_t>(finding.processes), finding.subject, text.summary,
                    join(text.evidence, "; "), std::string(text.next_step)});
    add_line(text.line.empty() ? analysis::CodeLine{} : finding.line);
  }
  return analysis::table_of({"Rule", "Saving (ns)", "Share (%)", "Phase", "Processes", "Subject",
                             "Summary", "Evidence", "Next Step", "File", "Line"},
                            std::move(rows));
}

}  // namespace warpmeter::wording
