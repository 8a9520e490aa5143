#include "view/notices.h"

#include <algorithm>
#include <map>

#include "analysis/counted.h"
#include "base/format.h"
#include "base/text.h"
#include "base/units.h"
#include "doctor/causes.h"

namespace warpmeter::view {
namespace {

constexpr std::size_t most_details = 4;

void write_indented(const Terminal& out, std::string_view text) {
  for (const std::string& line : wrap(printable(text), out.width - 2)) out.line("  " + line);
}

std::string describe(const report::Profile& profile, const Notice& notice) {
  std::string detail = notice.detail;
  if (detail.empty() && notice.count) detail = count_of(*notice.count, "record") + ".";
  if (!notice.process) return detail;
  const Process& process = profile[notice.process];
  return sformat("Process {} ({}){}{}", process.pid, process.name, detail.empty() ? "." : ": ",
                 detail);
}

}  // namespace

void write_notices(const Terminal& out, const report::Profile& profile) {
  std::map<std::string, std::vector<Notice>> by_cause;
  profile.each<Notice>([&](const Notice& notice) { by_cause[notice.cause].push_back(notice); });
  for (const Notice& notice : analysis::counting_notices(profile))
    by_cause[notice.cause].push_back(notice);
  for (const auto& [id, notices] : by_cause) {
    out.line();
    out.line(out.styled(Style::warning, "Warning: " + printable(id)));
    const doctor::Cause* cause = doctor::find_cause(id);
    if (cause != nullptr) write_indented(out, cause->summary);
    for (std::size_t at = 0; at < std::min(notices.size(), most_details); ++at) {
      write_indented(out, describe(profile, notices[at]));
    }
    if (notices.size() > most_details) {
      write_indented(out, sformat("And {} more, in the report's `{}` table.",
                                  format_count(notices.size() - most_details),
                                  id == cause::not_counted ? CountedLaunch::table : Notice::table));
    }
    if (cause != nullptr) write_indented(out, cause->fix);
  }
}

}  // namespace warpmeter::view
