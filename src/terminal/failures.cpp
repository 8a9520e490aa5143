#include "terminal/failures.h"

#include <ranges>

#include "base/format.h"
#include "terminal/markdown.h"

namespace warpmeter::terminal {

void write_failures(const Terminal& out, const std::vector<wording::FailureText>& failures) {
  for (const wording::FailureText& failure : failures) {
    out.line("\n" + out.styled(Style::error, failure.title));
    write_wrapped(out, "  ", failure.summary, Style::strong);
    for (const std::string& detail : failure.details) write_wrapped(out, "  ", detail);
    write_wrapped(out, "  ", failure.next_step, Style::good);
  }
}

std::string failures_as_markdown(const std::vector<wording::FailureText>& failures,
                                 std::size_t max_details) {
  std::string text;
  for (const wording::FailureText& failure : failures) {
    text += sformat("\n**{}**: {}\n\n", failure.title, markdown::prose(failure.summary));
    const std::size_t shown = std::min(failure.details.size(), max_details);
    for (const std::string& detail : failure.details | std::views::take(shown))
      text += sformat("- {}\n", markdown::prose(detail));
    if (shown < failure.details.size())
      text += sformat("- and {} more\n", failure.details.size() - shown);
    if (!failure.next_step.empty()) text += sformat("- {}\n", markdown::prose(failure.next_step));
  }
  return text;
}

}  // namespace warpmeter::terminal
