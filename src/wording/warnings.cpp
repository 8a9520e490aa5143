#include "wording/warnings.h"

#include <algorithm>
#include <map>
#include <span>

#include "analysis/failures/failures.h"
#include "analysis/metrics/launch_counts.h"
#include "base/format.h"
#include "base/text.h"
#include "base/units.h"
#include "doctor/known_errors.h"

namespace warpmeter::wording {
namespace {

std::string likely_cause_of(std::string_view message) {
  const auto errors = doctor::find_known_errors(message);
  if (errors.empty() || (errors.front()->rank != doctor::Rank::error &&
                         errors.front()->rank != doctor::Rank::warning))
    return "";
  return sformat(" The likeliest cause is {}.", first_part(errors.front()->causes, ' '));
}

std::string describe_notice(const report::Profile& profile, const Notice& notice) {
  std::string detail = notice.detail;
  if (detail.empty() && notice.count) detail = pluralize(*notice.count, "record") + ".";
  if (notice.cause == cause::tool_diagnostics)
    detail = sformat("\"{}\"{}", detail, likely_cause_of(detail));
  if (!notice.process) return detail;
  const Process& process = profile[notice.process];
  return sformat("Process {} ({}){}{}", process.pid, process.name, detail.empty() ? "." : ": ",
                 detail);
}

Warning warning_for(const report::Profile& profile, const std::string& cause_id,
                    std::span<const Notice> notices) {
  constexpr std::size_t max_details = 4;
  Warning warning{cause_id, doctor::find_cause(cause_id)};
  for (const Notice& notice : notices.first(std::min(notices.size(), max_details)))
    warning.details.push_back(describe_notice(profile, notice));
  if (notices.size() > max_details) {
    warning.details.push_back(
        sformat("The report's `{}` table has {} more.",
                cause_id == cause::not_counted ? CountedLaunch::table : Notice::table,
                format_count(notices.size() - max_details)));
  }
  return warning;
}

}  // namespace

std::vector<std::string> Warning::lines() const {
  std::vector<std::string> all = details;
  if (cause != nullptr) {
    all.emplace(all.begin(), cause->summary);
    all.emplace_back(cause->fix);
  }
  return all;
}

std::vector<Warning> warnings_of(const report::Profile& profile) {
  std::map<std::string, std::vector<Notice>> by_cause;
  std::optional<analysis::Failures> failures;
  for (const Notice& notice : profile.all<Notice>()) {
    // Its fix is to wait for the GPU, which is no help after a fault or in a hang.
    if (notice.cause == cause::work_unfinished) {
      if (!failures) failures = analysis::find_failures(profile);
      if (failures->explains_unfinished_work(notice.process)) continue;
    }
    by_cause[notice.cause].push_back(notice);
  }
  for (const Notice& notice : analysis::counting_notices(profile))
    by_cause[notice.cause].push_back(notice);
  std::vector<Warning> warnings;
  warnings.reserve(by_cause.size());
  for (const auto& [id, notices] : by_cause) warnings.push_back(warning_for(profile, id, notices));
  return warnings;
}

}  // namespace warpmeter::wording
