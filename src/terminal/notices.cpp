#include "terminal/notices.h"

#include <algorithm>
#include <map>

#include "analysis/metrics/launch_counts.h"
#include "base/format.h"
#include "base/text.h"
#include "base/units.h"
#include "doctor/findings.h"

namespace warpmeter::terminal {
namespace {

constexpr std::size_t most_details = 4;

std::string describe(const report::Profile& profile, const Notice& notice) {
  std::string detail = notice.detail;
  if (detail.empty() && notice.count) detail = pluralize(*notice.count, "record") + ".";
  if (!notice.process) return detail;
  const Process& process = profile[notice.process];
  return sformat("Process {} ({}){}{}", process.pid, process.name, detail.empty() ? "." : ": ",
                 detail);
}

// What the doctor makes of the error code in a text, if it has one.
std::string short_finding(const doctor::Machine& machine, const std::string& text) {
  const auto findings = explain(machine, doctor::find_known_errors(text));
  if (findings.empty()) return "";
  const doctor::Finding& best = findings.front();
  // The first piece of evidence is the text itself.
  const std::string evidence = best.evidence.size() > 1 ? ": " + best.evidence[1] : ".";
  return sformat(" That is {}{} `warpmeter doctor` has the fix.", best.cause->id, evidence);
}

}  // namespace

std::vector<Warning> warnings_of(const report::Profile& profile) {
  std::map<std::string, std::vector<Notice>> by_cause;
  profile.each<Notice>([&](const Notice& notice) { by_cause[notice.cause].push_back(notice); });
  for (const Notice& notice : analysis::counting_notices(profile))
    by_cause[notice.cause].push_back(notice);
  std::vector<Warning> warnings;
  for (const auto& [id, notices] : by_cause) {
    std::vector<std::string>& lines = warnings.emplace_back(Warning{id}).lines;
    const doctor::Cause* cause = doctor::find_cause(id);
    if (cause != nullptr) lines.emplace_back(cause->summary);
    for (std::size_t at = 0; at < std::min(notices.size(), most_details); ++at) {
      lines.push_back(describe(profile, notices[at]));
    }
    if (notices.size() > most_details) {
      lines.push_back(sformat("And {} more, in the report's `{}` table.",
                              format_count(notices.size() - most_details),
                              id == cause::not_counted ? CountedLaunch::table : Notice::table));
    }
    if (cause != nullptr) lines.emplace_back(cause->fix);
  }
  return warnings;
}

void write_notices(const Terminal& out, const report::Profile& profile, bool on_this_machine) {
  const std::vector<Warning> warnings = warnings_of(profile);
  std::optional<doctor::Machine> machine;
  if (on_this_machine && !warnings.empty()) machine = doctor::Machine::read("/");
  for (const auto& [cause, lines] : warnings) {
    out.line();
    // Falling back is the usual thing where warpmeter is needed, so it gets a line for each reason.
    if (cause == cause::no_hardware_counters || cause == cause::no_pm_sampling) {
      for (const std::string& text : std::span(lines).subspan(1, lines.size() - 2)) {
        out.line(out.styled(Style::warning, "No hardware counters") + " for " +
                 printable(text + (machine ? short_finding(*machine, text) : "")));
      }
      continue;
    }
    std::vector<std::string> texts = lines;
    if (machine && doctor::find_cause(cause) != nullptr) {
      const doctor::Finding finding = doctor::weigh(*machine, cause);
      if (finding.certainty <= doctor::Certainty::likely)
        texts.insert(texts.end() - 1, finding.evidence.begin(), finding.evidence.end());
    }
    out.line(out.styled(Style::warning, "Warning: " + printable(cause)));
    for (const std::string& text : texts) {
      for (const std::string& line : wrap(printable(text), out.width - 2)) out.line("  " + line);
    }
  }
}

}  // namespace warpmeter::terminal
