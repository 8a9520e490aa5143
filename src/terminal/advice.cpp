#include "terminal/advice.h"

#include "base/format.h"
#include "base/text.h"
#include "base/units.h"

namespace warpmeter::terminal {
namespace {

// The first line begins with `lead`, and the others are indented as far.
void write_hanging(const Terminal& out, std::string lead, std::string_view text,
                   Style style = Style::plain) {
  for (const std::string& line : wrap(text, out.width - lead.size())) {
    out.line(lead + out.styled(style, line));
    lead.assign(lead.size(), ' ');
  }
}

}  // namespace

std::string worth(const advice::Finding& finding, const advice::Advice& advice) {
  std::string text =
      sformat("up to {}, {:.0f}% of ", format_time(finding.saving), 100 * finding.share);
  if (!advice.steady) return text + "the time";
  return text + (finding.is_one_off() ? "the run, outside the steady state" : "the steady state");
}

std::string describe_phases(const advice::Advice& advice) {
  if (!advice.whole) return "There is no timeline, so only the kernels' metrics were judged.";
  if (!advice.steady) {
    return sformat("The GPU's work spans {}. No kernel recurs, so there is no steady state.",
                   format_time(advice.whole->length()));
  }
  return sformat(
      "The steady state lasts {}, after {} of warm-up on the GPU. Idle time in the warm-up is left "
      "out.",
      format_time(advice.steady->length()),
      format_time(advice.steady->start - advice.whole->start));
}

void write_advice(const Terminal& out, const advice::Advice& advice) {
  write_hanging(out, "", describe_phases(advice));
  if (advice.findings.empty())
    return out.line("\nNothing was found that would save 2% of the time.");
  for (int number = 0; const advice::Finding& finding : advice.findings) {
    out.line();
    write_hanging(out, sformat("{:2}. ", ++number), finding.summary, Style::strong);
    std::string value = sformat("{} ({})", worth(finding, advice), finding.rule);
    if (finding.processes > 1)
      value += sformat(", in the worst of {} processes", finding.processes);
    write_hanging(out, "    Saves: ", value);
    for (const std::string& line : finding.evidence) write_hanging(out, "    Seen:  ", line);
    write_hanging(out, "    Try:   ", finding.next_step, Style::good);
  }
}

void write_top_advice(const Terminal& out, const advice::Advice& advice) {
  const std::size_t shown = std::min<std::size_t>(advice.findings.size(), 3);
  if (shown == 0) return;
  out.line(sformat("\n{}  `warpmeter advise` says more", out.styled(Style::strong, "Advice")));
  for (int number = 0; const advice::Finding& finding : std::span(advice.findings).first(shown)) {
    write_hanging(out, sformat("  {}. ", ++number),
                  sformat("{} Saves {}.", finding.summary, worth(finding, advice)));
  }
}

analysis::Table advice_table(const advice::Advice& advice) {
  std::vector<analysis::Row> rows;
  rows.reserve(advice.findings.size());
  for (const advice::Finding& finding : advice.findings) {
    rows.push_back({std::string(finding.rule), analysis::Decimal{finding.saving, 0},
                    analysis::Decimal{100 * finding.share},
                    std::string(advice.steady && !finding.is_one_off() ? "steady" : "once"),
                    static_cast<std::int64_t>(finding.processes), finding.subject, finding.summary,
                    join(finding.evidence, "; "), std::string(finding.next_step)});
  }
  return analysis::table_of({"Rule", "Saving (ns)", "Share (%)", "Phase", "Processes", "Subject",
                             "Summary", "Evidence", "Next Step"},
                            std::move(rows));
}

}  // namespace warpmeter::terminal
