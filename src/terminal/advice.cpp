#include "terminal/advice.h"

#include <algorithm>
#include <span>

#include "base/format.h"
#include "base/text.h"
#include "terminal/failures.h"
#include "terminal/markdown.h"
#include "wording/advice.h"
#include "wording/findings.h"

namespace warpmeter::terminal {
namespace {

constexpr std::string_view nothing_found =
    "No rule found a fix that would save at least 2% of the time.";

struct Detail {
  std::string_view title;
  std::string text;
  Style style = Style::plain;
};

std::vector<Detail> details_of(const advice::Advice& advice, const advice::Finding& finding,
                               const wording::FindingText& text) {
  std::vector<Detail> details{
      {"Saves:", sformat("{} ({})", wording::describe_saving(finding, advice), finding.rule())}};
  if (finding.processes > 1)
    details[0].text += sformat(", in the worst of {} processes", finding.processes);
  if (!text.line.empty()) details.push_back({"Line:", text.line});
  for (const std::string& line : text.evidence) details.push_back({"Evidence:", line});
  details.push_back({"Try:", std::string(text.next_step), Style::good});
  return details;
}

}  // namespace

void write_advice(const Terminal& out, const report::Profile& profile,
                  const advice::Advice& advice) {
  write_failures(out, wording::describe_first_failures(profile, advice.failures));
  if (!advice.failures.failures.empty()) out.line();
  write_wrapped(out, "", wording::describe_phases(advice));
  if (advice.findings.empty() && advice.has_judged_anything())
    return out.line(sformat("\n{}", nothing_found));
  for (int number = 0; const advice::Finding& finding : advice.findings) {
    const wording::FindingText text = wording::describe_finding(profile, finding);
    out.line();
    write_wrapped(out, sformat("{:2}. ", ++number), text.summary, Style::strong);
    for (const Detail& detail : details_of(advice, finding, text))
      write_wrapped(out, sformat("    {:10}", detail.title), detail.text, detail.style);
  }
}

void write_advice_as_markdown(const Terminal& out, const report::Profile& profile,
                              const advice::Advice& advice) {
  out.line(sformat("### warpmeter advise\n{}\n{}",
                   failures_as_markdown(wording::describe_first_failures(profile, advice.failures)),
                   markdown::prose(wording::describe_phases(advice))));
  if (advice.findings.empty() && advice.has_judged_anything())
    return out.line(sformat("\n{}", nothing_found));
  for (int number = 0; const advice::Finding& finding : advice.findings) {
    const wording::FindingText text = wording::describe_finding(profile, finding);
    out.line(sformat("\n#### {}. {}\n", ++number, markdown::prose(text.summary)));
    for (const Detail& detail : details_of(advice, finding, text))
      out.line(sformat("- {} {}", detail.title, markdown::prose(detail.text)));
  }
}

std::string brief_finding(const report::Profile& profile, const advice::Advice& advice,
                          const advice::Finding& finding) {
  const wording::FindingText text = wording::describe_finding(profile, finding);
  return sformat("{}{} A fix saves {}.", text.summary,
                 text.line.empty() ? "" : sformat(" See {}.", text.line),
                 wording::describe_saving(finding, advice));
}

void write_top_advice(const Terminal& out, const report::Profile& profile,
                      const advice::Advice& advice) {
  const std::size_t shown = std::min<std::size_t>(advice.findings.size(), 3);
  if (shown == 0) return;
  out.line(
      sformat("\n{}  run `warpmeter advise` for details", out.styled(Style::strong, "Advice")));
  for (int number = 0; const advice::Finding& finding : std::span(advice.findings).first(shown))
    write_wrapped(out, sformat("  {}. ", ++number), brief_finding(profile, advice, finding));
}

}  // namespace warpmeter::terminal
